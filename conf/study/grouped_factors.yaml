# After Yuan and Lin (2006), model I: fifteen correlated factors of three levels, three of them active.
question: Does the group lasso beat the lasso when the predictors are factors?
replicates: 400
dgp:
  p: 30
  design: {kind: ar1, rho: 0.5, margin: 3}
  beta: {kind: constant, value: 0, lead: [1.8, -1.2, 0, 0, 1, 0.5, 0, 0, 1, 1]}
  noise: {snr: 1.8}
estimators: [ols, lasso, group_lasso, forward]
metrics: [risk, size]
baseline: lasso
sweep:
  dgp.n: [50, 100, 200, 400]
table: {metrics: [risk, risk_ratio, size]}
figures:
  against_lasso: {x: dgp.n, y: risk_ratio, estimators: [lasso, group_lasso, forward], log: x}
