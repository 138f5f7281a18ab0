# Sections 1.2.3 to 1.2.5 of Saavedra's notes. With every slope 0 the rejection rate is the size.
question: Does the F test of a factor hold its size in the classical layouts, and what is its power?
replicates: 10000
dgp:
  n: 36
  intercept: 10
  beta: {kind: first, s: 2}  # the effects of A's second and third levels
estimators: [ols]
tests: {factor_A: [A]}
metrics: [power]
table: {terms: [factor_A], rows: [dgp.design], columns: [dgp.beta.value]}
sweep:
  dgp.design:
    - {kind: one_way}
    - {kind: one_way, sizes: [4, 8, 24]}
    - {kind: two_way, levels: [3, 2]}  # with the interaction, this tests A at B's first level
    - {kind: ancova, shift: 1}
  dgp.beta.value: [0, 0.5, 1, 1.5]
