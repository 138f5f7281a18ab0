# Section 1.5 of Saavedra's notes: independent uniform columns, and every slope 1.
n: 100
p: 60
design: {kind: uniform}
beta: {kind: constant, value: 1}
noise: {kind: gaussian, sd: 1}
