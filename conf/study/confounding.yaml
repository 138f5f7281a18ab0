# A SYNTHETIC stand-in for example 2.3 of Saavedra's notes, whose bone-density records are not public.
# x1 stands for parathormone and x2 for age, both standardised, with the reported n and correlation.
# The slopes and the noise are invented, to give t statistics like those of table 2.3.
question: In synthetic data, does leaving out age bias the effect of a hormone, and does ridge sharpen it?
replicates: 2000
dgp:
  n: 1097
  design: {kind: equicorrelated, rho: 0.25}
  beta: [-0.045, -0.225]
  noise: {sd: 1}
estimators:
  unadjusted: {method: ols, columns: [x1], interval: {level: 0.9}}
  adjusted: {method: ols, interval: {level: 0.9}}
  ridge: {interval: {kind: bootstrap_notes, level: 0.9, resamples: 399}}
metrics: [bias, variance, mse, coverage, width, power]
table: {terms: [x1], metrics: [bias, mse, coverage, width, power]}
