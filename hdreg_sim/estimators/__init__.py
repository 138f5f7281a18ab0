"""Methods, tuning rules and intervals, on blocks of samples. Knows no files or workers."""
