# The four examples of Zou and Hastie (2005), tuned on a validation sample of n rows. Their l2 is
# for unit-length columns, so ours is n times theirs: the grid covers 0.01 to 100 on their scale.
question: Does the elastic net predict better than the lasso when predictors are correlated?
replicates: 500
estimators:
  lasso: {tune: validation}
  elastic_net: {tune: validation, rescale: true, l2: [0, 0.3, 3, 30, 300, 3000]}
  ridge: {tune: validation}
metrics: [median_risk, risk, size]
table: {metrics: [median_risk, risk, size]}
labels: {dgp: Example, zou_hastie_1: 1, zou_hastie_2: 2, zou_hastie_3: 3, zou_hastie_4: 4}
sweep:
  dgp: [zou_hastie_1, zou_hastie_2, zou_hastie_3, zou_hastie_4]
