"""Learners that make their own choices on inner folds of the training rows, and their blend."""
