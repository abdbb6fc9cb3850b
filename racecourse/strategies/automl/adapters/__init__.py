"""A script for each tool. Each runs in its tool's environment, so none imports racecourse."""
