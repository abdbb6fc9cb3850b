"""One fit in a child process tree, under limits on time, memory and cores."""
