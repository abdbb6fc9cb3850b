"""From scores to standings and verdicts, for runs and for results from elsewhere."""
