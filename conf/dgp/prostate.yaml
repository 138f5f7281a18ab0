# The prostate rows, with the least-squares fit as the truth and its residuals as the noise.
design: {kind: data, file: prostate}
beta: {kind: fitted, estimator: ols}
noise: {kind: residuals}
