"""Keeping a model's passwords and keys out of all that is stored or shown."""
