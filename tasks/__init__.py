"""Prefect tasks: each takes a small spec, calls the library and writes to the store."""
