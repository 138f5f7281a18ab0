# The notes chose these penalties on the test rows, so the test errors are optimistic.
# Their elastic net is the lasso again: alpha was left at 1.
question: Table 2.4 of Saavedra's notes, from the penalties that it implies (chosen on the test rows).
file: prostate
response: lpsa
train_column: train
units: standardized
estimators:
  ols: {}
  best_subset: {tune: bic}
  ridge: {lam: 12.454064033451223}
  lasso: {lam: 15.210577231626202}
  elastic_net: {lam: 15.210577231626202, alpha: 1}
