# The notes print test errors of 0.474 (PCR) and 0.456 (PLS), from test rows standardised on their
# own statistics. With the training rows' statistics they are 0.448 and 0.428.
question: Table 3.1 of Saavedra's notes, from the tuning that it implies (chosen on the test rows).
file: prostate
response: lpsa
train_column: train
units: standardized
estimators:
  ols: {}
  best_subset: {tune: bic}
  elastic_net: {lam: 15.210577231626202, alpha: 1}
  pcr: {k: 7}
  pls: {k: 3}
