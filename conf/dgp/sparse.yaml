# Five slopes of 1 among mildly correlated columns, as in Hastie, Tibshirani and Tibshirani (2020).
n: 100
p: 30
design: {kind: ar1, rho: 0.35}
beta: {kind: first, s: 5}
noise: {kind: gaussian, snr: 1}
