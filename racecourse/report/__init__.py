"""The analysis of a run, and the page, tables and figures made from it."""
