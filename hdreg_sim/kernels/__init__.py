"""numba loops over plain arrays. Each entry point works through a batch, item by item."""
