"""Plan the missing blocks, run them on joblib, and store them."""
