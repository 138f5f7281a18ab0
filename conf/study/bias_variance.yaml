# The slides' picture of bias and variance against complexity, measured.
question: How do bias and variance trade off along each method's path?
defaults:
  - dgp: sparse
replicates: 1000
dgp: {n: 60}
estimators:
  ridge: {tune: path}
  lasso: {tune: path}
  pcr: {tune: path}
  forward: {tune: path}
metrics: [bias, variance, mse]
