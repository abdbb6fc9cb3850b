"""The winner of a race, kept: fitted again, with intervals, and explained."""
