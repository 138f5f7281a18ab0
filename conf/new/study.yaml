# Run this file with `hdreg-sim FILE`. `hdreg-sim list` shows every kind, method, rule and metric,
# and `hdreg-sim list lasso` one method's settings.
question: Which estimator recovers a sparse signal best, as the noise falls?
replicates: 500
seed: 1

dgp:                                # y = intercept + X beta + noise
  n: 100
  p: 30
  intercept: 0
  fixed_design: false               # true: one X for each scenario, and only the noise is redrawn
  design: {kind: ar1, rho: 0.35}
  beta: {kind: first, s: 5}         # or a list of p numbers
  noise: {kind: gaussian, snr: 1}   # or sd, or r2

estimators:                         # label: settings. The method defaults to the label.
  ols: {}
  ridge: {}                         # tuned by 10-fold cross-validation over an automatic grid
  lasso: {}
  fixed: {method: lasso, lam: 50}   # a number fixes the penalty; a list is the grid
  forward: {tune: bic}

metrics: [bias, variance, mse, risk, size]

sweep:                              # every combination is a scenario
  dgp.noise.snr: [0.25, 1, 4]
labels: {fixed: 'Lasso, $\lambda = 50$'}
figures:                            # each is written as PNG, PDF and CSV
  by_snr: {x: dgp.noise.snr, y: risk, log: xy, width: 6.5}
# cases:                            # settings that move together; crossed with the sweep
#   - {dgp.n: 100, dgp.p: 30}
#   - {dgp.n: 50, dgp.p: 200}
