# After Fan and Li (2001), example 4.1. As there, no intercept is fitted.
question: Does SCAD approach the oracle as the noise falls, and does the lasso do well in noise?
defaults:
  - dgp: zou_hastie_1
replicates: 1000
estimators:
  ols: {intercept: false}
  ridge: &tuned {intercept: false, folds: 5}
  lasso: *tuned
  garrote: *tuned
  scad: *tuned
  best_subset: {intercept: false, tune: bic}
  oracle: {method: ols, intercept: false, columns: support}
metrics: [risk, true_positives, false_positives]
cases:
  - {dgp.n: 40, dgp.noise.sd: 3}
  - {dgp.n: 40, dgp.noise.sd: 1}
  - {dgp.n: 60, dgp.noise.sd: 1}
labels: {oracle: Oracle, dgp.noise.sd: $\sigma$, risk_median_ratio: Median relative model error}
table: {metrics: [risk_median_ratio, true_positives, false_positives], digits: 3}
figures:
  model_error: {kind: bars, y: risk_median_ratio}
