"""Statistics of a race, as pure functions on arrays and frames."""
