# The figures of docs/inference.md. `split` and `selective` are judged against the selected model's
# own slopes, and the others against the true ones.
question: Which 95% intervals cover, and how wide are they?
replicates: 400
dgp:
  n: 100
  design: {kind: ar1, rho: 0.5}
  beta: {kind: first, s: 3, value: 0.5}
estimators:
  ols: {}
  hc3: {method: ols, interval: sandwich}
  pairs: {method: ols, interval: {kind: bootstrap_pairs, resamples: 399}}
  wild: {method: ols, interval: bootstrap_wild}
  naive: {method: lasso, interval: naive_t}
  split: {method: lasso_1se, interval: split}
  selective: {method: lasso, lam: 50, interval: {kind: selective, sigma: 1}}
  selective_cv: {method: lasso, interval: selective}
  debiased: {method: debiased_lasso}
  textbook: {method: debiased_lasso, df_adjust: false, nodewise: {lam0: 0.22}}
  double: {method: double_selection, targets: [x1]}
metrics: [coverage, width]
cases:
  - {dgp.p: 10}
  - {dgp.p: 10, dgp.beta.s: 1, dgp.noise: {kind: heteroscedastic, strength: 1}}
  - dgp.p: 200
    estimators: &wide [naive, split, selective, selective_cv, debiased, textbook, double]
  - {dgp.p: 200, dgp.beta.s: 15, dgp.design: {kind: equicorrelated, rho: 0.8}, estimators: *wide}
  - {dgp.p: 200, dgp.beta.s: 100, estimators: *wide}
figures:
  active_slopes: {x: estimator, y: coverage, term: active}
