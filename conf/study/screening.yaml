# After Fan and Lv (2008), simulation I. They keep n / log n = 37 columns; wider screens are tried too.
question: Does screening keep the true model, and is SCAD after it near the oracle?
replicates: 200
vars: {kept: 37}
dgp:
  n: 200
  p: 1000
  beta:
    kind: normal
    s: 8
    least: ${calc:'4 * log(${dgp.n}) / sqrt(${dgp.n})'}
    places: random
    redraw: true
  noise: {sd: 1.5}
estimators:
  screen: {method: ridge, lam: 1, screen: "${vars.kept}"}
  screen_scad: {method: scad, screen: "${vars.kept}"}
  scad: {}
  lasso: {}
  oracle: {method: ols, columns: support}
metrics: [median_error, contains_truth, size]
sweep:
  vars.kept: [37, 100, 199]
labels: {screen: Screening alone, screen_scad: 'Screening, then SCAD', oracle: Oracle, vars.kept: Columns kept}
figures:
  errors: {kind: box, y: mse, estimators: [screen_scad, scad, lasso, oracle]}
