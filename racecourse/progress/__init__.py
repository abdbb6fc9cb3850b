"""How a run tells whoever started it what it is doing."""
