# Run this file with `hdreg-sim FILE`. The method is in METHOD_FILE, beside it.
question: Does thresholding least squares beat the lasso, and do its intervals cover?
replicates: 100
seed: 1

dgp:                                # y = intercept + X beta + noise
  n: 100
  p: 10
  design: {kind: ar1, rho: 0.35}
  beta: {kind: first, s: 3}
  noise: {kind: gaussian, snr: 1}

estimators:
  ols: {}
  lasso: {}
  fixed:                            # the keys beside _target_ are the function's arguments
    _target_: "METHOD_TARGET"
    cut: 2
  tuned:                            # tuned on the same folds as the lasso
    _target_: "METHOD_TARGET"
    tune_over: {cut: [4, 3, 2, 1, 0]}   # from the simplest model to the most complex
    tune: cv

metrics: [mse, risk, size, coverage]

sweep:                              # every combination is a scenario
  dgp.noise.snr: [0.25, 4]
