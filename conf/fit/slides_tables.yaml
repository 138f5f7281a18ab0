# The first table is ols.csv. The slides standardise over all 97 rows, and do not centre the
# training rows again for ridge, PCR and PLS. We do, which moves those slopes by up to 0.011.
question: The two tables of Cieślik's slides, after The Elements of Statistical Learning.
file: prostate
response: lpsa
train_column: train
scale: all_rows
estimators:
  ols: {}
  best_subset: {k: 2}
  ridge: {df: 5, standardize: false}
  lasso: {fraction: 0.375}
  pcr: {k: 7, standardize: false}
  pls: {k: 2, standardize: false}
