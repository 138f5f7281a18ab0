# Example 2.2 of Saavedra's notes. OLS's slope variances are exactly 0.0900 and 0.0865.
question: How much does shrinkage gain over least squares when two predictors are nearly the same?
defaults:
  - dgp: collinear
  - estimators: main
  - metrics: estimation
replicates: 2000
