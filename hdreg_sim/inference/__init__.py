"""Procedures that add errors, limits, p-values or a selected set to a fit. One file each."""
