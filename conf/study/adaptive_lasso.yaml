# After Zou (2006). In the second design x4 has no effect, but is so correlated with the other three
# that the lasso cannot leave it out: their regression slopes for it add up to 3.1, which is above 1.
question: Does the adaptive lasso's path hold the true model where the lasso's does not?
replicates: 1000
estimators:
  lasso: &path {tune: path, points: 300}
  adaptive_lasso: {<<: *path, pilot: ols}
  power_2: {<<: *path, method: adaptive_lasso, pilot: ols, power: 2}
metrics: [path_recovery]
dgp: {noise: {sd: 3}}
cases:
  - vars.design: benign
    dgp.design: {kind: ar1, rho: 0.5}
    dgp.beta: [3, 1.5, 0, 0, 2, 0, 0, 0]
  - vars.design: too correlated
    dgp.design:
      kind: covariance
      matrix: [[1, -0.39, -0.39, 0.23], [-0.39, 1, -0.39, 0.23], [-0.39, -0.39, 1, 0.23], [0.23, 0.23, 0.23, 1]]
    dgp.beta: [5.6, 5.6, 5.6, 0]
sweep:
  dgp.n: [30, 60, 120, 300, 1000]
labels: {vars.design: Design, power_2: 'Adaptive lasso, power 2', path_recovery: Paths that hold the true model}
table: {rows: [vars.design, dgp.n], columns: [estimator]}
figures:
  recovery: {x: dgp.n, y: path_recovery, columns: vars.design}
