# Examples 1.1 and 2.1 and table 2.1 of Saavedra's notes, whose errors are 2,000 times these.
# Their figures fit a noise variance of 0.2. The MSE is (0.4 + 13 lam^2) / (1 + lam)^2.
question: Does a little ridge shrinkage beat least squares even in an orthogonal design?
replicates: 2000
dgp:
  design: {kind: matrix, values: [[1, 0], [0, 1], [0, 0]]}
  beta: [2, 3]
  noise: {sd: 0.4472135954999579}
estimators:
  lam_0: &raw {method: ridge, lam: 0, intercept: false, standardize: false}
  lam_0.01: {<<: *raw, lam: 0.01}
  lam_0.03: {<<: *raw, lam: 0.03}
  lam_0.05: {<<: *raw, lam: 0.05}
  lam_0.07: {<<: *raw, lam: 0.07}
  lam_0.2: {<<: *raw, lam: 0.2}
metrics: [bias, variance, mse, df]
