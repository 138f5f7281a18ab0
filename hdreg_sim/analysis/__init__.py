"""The analysis of one real data set."""
