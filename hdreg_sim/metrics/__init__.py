"""Performance measures with their Monte Carlo errors, from stored fits."""
