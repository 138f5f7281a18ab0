# Zou and Hastie (2005), example 4: three groups of five near-copies, here scaled to unit variance.
n: 50
p: 40
design: {kind: blocks, size: 5, count: 3, rho: 0.990099}
beta: {kind: first, s: 15, value: 3}
noise: {sd: 15}
