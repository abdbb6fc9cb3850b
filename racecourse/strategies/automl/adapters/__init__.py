"""A script for each tool. Each runs in its tool's environment, with a copy of what it imports."""
