# Zou and Hastie (2005), example 1.
n: 20
design: {kind: ar1, rho: 0.5}
beta: [3, 1.5, 0, 0, 2, 0, 0, 0]
noise: {sd: 3}
