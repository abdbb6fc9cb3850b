"""Small things that every layer uses: digests, folders, base classes and wording."""
