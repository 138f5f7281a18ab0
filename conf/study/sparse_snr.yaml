# Hastie, Tibshirani and Tibshirani (2020): all four settings, with type 2 slopes and rho = 0.35.
# "subset" is the exact best subset for p = 10. For p = 100 and 1000 an exact search of 50 sizes
# cannot finish, so the heuristic swap search stands in; its method is in the tables.
question: At which signal-to-noise ratios does subset selection beat the lasso? (Swap search stands in for best subset when p > 10.)
replicates: 50
dgp:
  design: {kind: ar1, rho: 0.35}
  beta: {kind: first}
estimators:
  lasso: {tune: validation, intercept: false}
  relaxed_lasso: {tune: validation, intercept: false, gamma: [1, 0.889, 0.778, 0.667, 0.556, 0.444, 0.333, 0.222, 0.111, 0]}
  forward: {tune: validation, intercept: false, max_size: 50}
  subset: {method: swap, tune: validation, intercept: false, max_size: 50}
metrics: [relative_test_error, pve, size, f1, relative_risk]
cases:
  - {dgp.n: 100, dgp.p: 10, dgp.beta.s: 5, estimators.subset.method: best_subset}
  - {dgp.n: 500, dgp.p: 100, dgp.beta.s: 5}
  - {dgp.n: 50, dgp.p: 1000, dgp.beta.s: 5}
  - {dgp.n: 100, dgp.p: 1000, dgp.beta.s: 10}
figures:
  by_snr: {x: dgp.noise.snr, y: relative_test_error, free_y: true}
labels: {subset: Subset, estimators.subset.method: Search}
sweep:
  dgp.noise.snr: [0.05, 0.085, 0.145, 0.247, 0.42, 0.715, 1.22, 2.07, 3.52, 6]
