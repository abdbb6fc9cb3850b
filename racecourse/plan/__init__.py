"""Planning: what a study needs, what the store has of it, and how the rest is packed in tasks."""
