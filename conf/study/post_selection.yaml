# Cieślik's warning about tests after stepwise selection. x1 has a small effect; x20 has none.
# A column that is left out gets the interval [0, 0]. With "power" for a null slope, read "type I error".
question: Can t intervals and tests be trusted after stepwise selection has used the same data?
replicates: 4000
dgp:
  n: 50
  p: 20
  design: {kind: ar1, rho: 0.5}
  beta: {kind: first, s: 3, value: 0.3}
estimators:
  full_model: {method: ols}
  after_aic: {method: stepwise, tune: aic, start: full, interval: naive_t}
  after_f_tests: {method: stepwise, tune: f_test, interval: naive_t}
metrics: [coverage, power, model_se, selection_rate]
table: {terms: [x1, x20], metrics: [coverage, power, se_ratio]}
