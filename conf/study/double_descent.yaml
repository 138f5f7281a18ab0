# After Dobriban and Wager (2018), and Hastie, Montanari, Rosset and Tibshirani (2022).
# The slopes are N(0, a^2 / p), so the best ridge penalty is p / a^2. At p = n - 1 the error of
# least squares has no mean.
question: Does the error of least squares peak at p = n, and does ridge remove the peak?
replicates: 200
dgp:
  n: 100
  p: ${calc:'round(${vars.ratio} * ${dgp.n})'}
  beta:
    kind: normal
    sd: ${calc:'${vars.a} / sqrt(${dgp.p})'}
    redraw: true
estimators:
  ols: {}
  ridge: {lam: "${calc:'${dgp.p} / ${vars.a}^2'}"}
  ridge_cv: {method: ridge}
metrics: [relative_test_error]
sweep:
  vars.a: [1, 3]
  vars.ratio: [0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.99, 1.1, 1.25, 1.5, 2, 3, 5, 10]
labels:
  ols: Least squares (minimum norm)
  ridge: Ridge, $\lambda = p/a^2$
  ridge_cv: Ridge, cross-validated
  vars.ratio: $p/n$
  vars.a: $a$
  relative_test_error: Test error
figures:
  descent: {x: vars.ratio, y: relative_test_error, columns: vars.a, log: xy}
