# Section 1.5 of Saavedra's notes; their experiment is estimators=[ols] replicates=10000.
# The variance of an OLS slope is near 12 / (n - p - 2).
question: How fast does least squares deteriorate as p nears n, and what helps?
defaults:
  - dgp: uniform
  - estimators: main
  - metrics: estimation
replicates: 1000
sweep:
  dgp.p: [5, 60, 90]
