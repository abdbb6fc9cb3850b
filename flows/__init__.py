"""Prefect flows: race, aggregate and nightly."""
