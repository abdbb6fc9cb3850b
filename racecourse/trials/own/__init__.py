"""Adapting a user's own model to a trial: its inputs, classes, metric, folds and weights."""
