# Cieślik's warning about tests after stepwise selection. x1 has a small effect; x20 has none.
# A column that is left out gets the interval [0, 0]. With "power" for a null slope, read "type I error".
question: Can t intervals and tests be trusted after stepwise selection has used the same data, and what helps?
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
  # The remedies. The first two are judged against the selected model's own slopes, where the
  # column is selected.
  split: {method: stepwise, tune: aic, start: full, interval: split}
  selective: {method: lasso, lam: 15, interval: {kind: selective, sigma: 1}}
  debiased_lasso: {}
metrics: [coverage, power, model_se, selection_rate]
table: {terms: [x1, x20], metrics: [coverage, power, se_ratio]}
labels: {full_model: Full model, after_aic: After AIC, after_f_tests: After F tests, split: 'AIC, on split rows', selective: 'Lasso, selective'}
figures:
  zip: {kind: zip, term: x1, xlim: [-1.5, 1.5]}
