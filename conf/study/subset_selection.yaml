# Figure 3.6 of The Elements of Statistical Learning, which has 50 replicates.
question: How do the subset searches and stagewise regression compare at each size?
replicates: 200
dgp:
  n: 300
  p: 31
  design: {kind: equicorrelated, rho: 0.85}
  beta: {kind: normal, s: 10, sd: 0.6324555320336759, redraw: true}  # variance 0.4
  noise: {sd: 2.5}
estimators:
  best_subset: {tune: path}
  forward: {tune: path}
  backward: {tune: path}
  stagewise: {tune: path}
metrics: [mse]
