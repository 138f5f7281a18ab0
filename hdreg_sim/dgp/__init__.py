"""Data-generating processes: a design, coefficients and noise. Knows no estimator."""
