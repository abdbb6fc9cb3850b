"""Fit strategies in many trials and score them."""

#: Part of every key. Raise it with any change to what a trial gives, whatever the strategy: to its
#: rows, encoding or seeds, or to a metric's formula. The tests' golden scores guard it.
SCORING_VERSION = 1
