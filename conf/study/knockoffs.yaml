# After Barber and Candès (2015), scaled down from n = 3000 and p = 1000. Their amplitude is 3.5.
question: Does knockoff+ hold the false discovery rate at 20%, with more power than Benjamini-Hochberg?
replicates: 300
dgp:
  n: 900
  p: 300
  beta:
    kind: first
    s: 30
    value: ${calc:'${vars.amplitude} / sqrt(${dgp.n})'}
    places: random
    signs: random
    redraw: true
estimators:
  knockoff_plus: {method: knockoff, kind: fixed, fdr: 0.2}
  knockoff: {kind: fixed, fdr: 0.2, offset: 0}
  bh: {method: ols, adjust: bh, interval: {level: 0.8}}
metrics: [true_positive_rate, fdr]
sweep:
  vars.amplitude: [2.8, 3.5, 4.2]
labels: {knockoff_plus: Knockoff+, bh: Benjamini-Hochberg, true_positive_rate: Power, vars.amplitude: Amplitude}
figures:
  power: {x: vars.amplitude, y: [fdr, true_positive_rate], columns: metric}
