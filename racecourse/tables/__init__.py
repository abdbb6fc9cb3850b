"""From a file, a URL or a frame to a table of typed columns."""
