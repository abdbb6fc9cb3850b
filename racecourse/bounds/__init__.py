"""The lower bound on any model's error, after Anderson and Bjarnadóttir."""
