"""A number with its noun, for messages and reports."""


def count(n: int, noun: str, plural: str = "") -> str:
    """Spell "1 dataset" or "1,000 datasets"."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"
