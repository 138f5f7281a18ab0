"""Metrics, Monte Carlo errors, closed forms and comparisons, from stored fits."""
