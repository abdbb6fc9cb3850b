"""What ties a table's rows together, so that a random split would test a model on what it knows."""
