# After Reid, Tibshirani and Friedman (2016). The lasso and SCAD estimate it by RSS / (n - df).
question: How do estimates of the noise's variance drift as the signal gets denser?
replicates: 200
dgp:
  n: 100
  p: 200
  design: {kind: equicorrelated}
  beta: {kind: laplace, places: random, redraw: true}
estimators:
  lasso: {}
  scaled_lasso: {}
  scad: {}
  oracle: {method: ols, columns: support}
noise_variance: true
metrics: [relative_bias]
sweep:
  dgp.noise.snr: [1, 5]
  dgp.design.rho: [0, 0.6]
  dgp.beta.s: [2, 5, 10, 25, 60]
labels: {oracle: Oracle}
table: {terms: [sigma2]}
figures:
  drift: {x: dgp.beta.s, y: relative_bias, term: sigma2, rows: dgp.noise.snr, columns: dgp.design.rho}
