"""Values that need no simulation."""
