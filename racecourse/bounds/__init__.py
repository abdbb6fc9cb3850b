"""The error bound: an estimate of how low the error could go, after Anderson and Bjarnadóttir."""
