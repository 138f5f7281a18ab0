# Sections 1.3 and 1.4 of Saavedra's notes. The rival is least squares on every other row, which is
# linear and unbiased too. RSS / n (sigma2_ml) is too low by 4/20 of the variance; sigma2 is not.
question: Is least squares the best linear unbiased estimator whatever the shape of the noise?
replicates: 10000
dgp:
  n: 20
  fixed_design: true
  beta: [1, 2, 3]
  noise: {sd: 1}
common_random_numbers: true  # one design for all kinds of noise
estimators:
  ols: {}
  alternate_rows: {_target_: hdreg_sim.estimators.examples.alternate_rows}
noise_variance: true
metrics: [bias, variance, mse]
table: {terms: [all, sigma2, sigma2_ml], metrics: [bias, variance]}
sweep:
  dgp.noise.kind: [gaussian, t, laplace, skewed]
