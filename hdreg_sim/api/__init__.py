"""The functions that `import hdreg_sim` offers."""
