# Section 2.1.4 of Saavedra's notes.
question: How near do practical rules for choosing ridge's penalty come to the oracle?
replicates: 2000
dgp:
  n: 50
  p: 25
  design: {kind: ar1, rho: 0.7}
  beta: {kind: constant, value: 0.3}
  noise: {snr: 1}
estimators:
  oracle: {method: ridge, tune: oracle}
  naive: {method: ridge, tune: naive}
  holdout: {method: ridge, tune: holdout}
  k_fold: {method: ridge, tune: cv}
  gcv: {method: ridge, tune: gcv}
metrics: [in_sample_risk, mse, df]
