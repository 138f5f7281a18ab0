"""Users' tables and formulas, and the prostate data."""
