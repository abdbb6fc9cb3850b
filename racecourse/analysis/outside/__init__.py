"""Results from anywhere: reading their table, and running the tests and the report on it."""
