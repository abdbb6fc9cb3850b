"""Tables, built-in suites, encodings and splits."""
