"""Plan the missing blocks, and run them on workers."""
