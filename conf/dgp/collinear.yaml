# Example 2.2 of Saavedra's notes: x2 is x1 plus a little noise, so their correlation is 0.98.
n: 30
p: 2
intercept: 3
design: {kind: near_copy, sd: 0.2}
beta: [1, 1]
noise: {kind: gaussian, sd: 0.3}
