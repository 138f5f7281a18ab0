# After Belloni, Chernozhukov and Hansen (2014). x1 is the treatment. The controls explain the share
# vars.r2 of it, and of what it leaves of y: slopes 1 / j^2 on them have the variance 1.4694.
# One less the coverage is the size of a 5% test of the true effect.
question: Is a test of a treatment's effect valid after selecting its controls once, or twice?
replicates: 1000
dgp:
  n: 100
  p: 201
  design: {kind: treatment, rho: 0.5, share: "${vars.r2}"}
  beta:
    kind: power
    lead: [0.5]
    power: 2
    value: ${calc:'sqrt(${vars.r2} / (1 - ${vars.r2}) / 1.4694)'}
estimators:
  single: {method: lasso_1se, keep: [x1], interval: naive_t}
  double_selection: {targets: [x1]}
metrics: [coverage, width]
sweep:
  vars.r2: [0.2, 0.4, 0.6, 0.8]
labels: {single: Single selection, vars.r2: $R^2$, x1: the effect}
table: {terms: [x1]}
figures:
  coverage: {x: vars.r2, y: coverage, term: x1}
