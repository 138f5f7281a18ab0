# Table 2.2 of Saavedra's notes, as a coverage study. Slopes (1, 1) flatter ridge, since they lie
# along the direction that it shrinks least. lam = 3 is about what the table implies.
question: Do the bootstrap intervals around ridge hold their 95% level?
defaults:
  - dgp: collinear
replicates: 2000
estimators:
  ols_t: {method: ols}
  ols_basic: {method: ols, interval: bootstrap_notes}
  ridge_cv_basic: {method: ridge, interval: bootstrap_notes}
  ridge_cv_percentile: {method: ridge, interval: &percentile {kind: bootstrap_percentile, residuals: raw}}
  ridge_3_basic: {method: ridge, lam: 3, interval: bootstrap_notes}
  ridge_3_percentile: {method: ridge, lam: 3, interval: *percentile}
metrics: [coverage, width]
table: {terms: [x1]}
sweep:
  dgp.beta: [[1, 1], [1.5, 0.5], [2, 0]]
