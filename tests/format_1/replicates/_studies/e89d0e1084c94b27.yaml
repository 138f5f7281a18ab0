name: collinear
replicates: 6
seed: 1
dgp:
  n: 30
  p: 2
  intercept: 3
  design: {kind: near_copy, sd: 0.2}
  beta: [1, 1]
  noise: {kind: gaussian, sd: 0.3}
estimators:
  ols: {}
  lasso: {}
metrics: [bias, mse, coverage]
question: How much does shrinkage gain over least squares when two predictors are nearly the same?
report: false
sweep:
  dgp.n: [20, 30]
