"""What users ask for: a `Study`, the options that make one, and the built-in studies."""
