# After Dezeure, Bühlmann, Meier and Meinshausen (2015), with one fixed X for each scenario.
# "plain" makes no adjustment for the pilot's df, and has the usual nodewise penalty.
question: With p = 5n, do the debiased lasso's intervals cover, and is multi-split conservative?
replicates: 100
dgp:
  n: 100
  p: 500
  fixed_design: true
  beta: {kind: uniform, low: 0, high: 2}
estimators:
  plain: {method: debiased_lasso, df_adjust: false, nodewise: {lam0: 0.26}, adjust: holm}
  debiased_lasso: {adjust: holm}
  multi_split: {}
metrics: [coverage, fwer, true_positive_rate]
cases:
  - {dgp.design.kind: ar1, dgp.design.rho: 0.9}
  - {dgp.design.kind: equicorrelated, dgp.design.rho: 0.8}
sweep:
  dgp.beta.s: [3, 15]
labels: {plain: Plain debiased lasso, debiased_lasso: Adjusted debiased lasso, multi_split: Multi-split}
figures:
  coverage: {x: dgp.beta.s, y: coverage, rows: term}
  tests: {x: dgp.beta.s, y: [fwer, true_positive_rate]}
