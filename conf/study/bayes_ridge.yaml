# Section 2.1.3 of Saavedra's notes. Here sigma = 2 and tau = 0.5, so lam should be 16.
question: If the slopes come from ridge's prior, is lam = sigma^2 / tau^2 best, and do credible intervals cover?
replicates: 4000
dgp:
  n: 40
  p: 20
  design: {kind: ar1, rho: 0.5}
  beta: {kind: normal, sd: 0.5, redraw: true}
  noise: {sd: 2}
estimators:
  lam_1: &bayes {method: ridge, lam: 1, sigma: 2, standardize: false, interval: credible}
  lam_4: {<<: *bayes, lam: 4}
  lam_16: {<<: *bayes, lam: 16}
  lam_64: {<<: *bayes, lam: 64}
  lam_256: {<<: *bayes, lam: 256}
metrics: [mse, coverage, width]
