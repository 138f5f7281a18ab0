# Zou and Hastie (2005), example 3.
n: 100
design: {kind: equicorrelated, rho: 0.5}
beta: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]
noise: {sd: 15}
