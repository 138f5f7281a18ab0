"""Every estimator by name, whichever part defines it."""
