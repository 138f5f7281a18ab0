# After Su, Bogdan and Candès (2017), figure 1.
question: Do false discoveries come early on the lasso's path, even with strong independent signals?
replicates: 100
dgp:
  n: 1010
  p: 1000
  beta: {kind: first, s: 200, value: 4}
estimators:
  lasso: {tune: path, points: 200}
metrics: [fdp_at_power, path_recovery, true_positive_rate, fdr]
labels: {true_positive_rate: True positive proportion, fdr: False discovery proportion}
figures:
  trade_off: {x: true_positive_rate, y: fdr, ylim: [0, 0.5]}
