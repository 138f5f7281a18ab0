name: full
replicates: 12
seed: 1
report: false
backend: threading
dgp:
  n: 9
  beta: [1, 0]
estimators:
  ols: {}
  lasso: {folds: 3}
  boot:
    method: ridge
    lam: 1
    interval: {kind: bootstrap_basic, resamples: 19}
  along:
    method: ridge
    tune: path
    lam: [10, 1]
  mine: {_target_: mine.halved}
contrasts:
  gap: [1, -1]
tests:
  both: [x1, x2]
metrics: [mse, risk, coverage, power, tuning]
