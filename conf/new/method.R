# Your method. Editing more than the comments refits it, and nothing else.

# Least squares, without the slopes whose t statistic is below `cut`.
#
# X is an n x p matrix, in the original units and with no column of ones. R's generator is seeded
# for each replicate. Add an argument named `level`, `folds` or `truth` to be given the intervals'
# level, the study's fold of each row, or the true `beta`, `intercept`, `sigma` and `covariance`.
fit <- function(X, y, cut) {
  model <- lm(y ~ X)
  b <- coef(model)[-1]
  se <- sqrt(diag(vcov(model)))[-1]
  kept <- abs(b) >= cut * se
  slopes <- ifelse(kept, b, 0)
  list(
    coef = slopes,
    intercept = mean(y) - sum(colMeans(X) * slopes),
    # The rest is optional. `lower`, `upper`, `p_value` and `selected` are understood too.
    se = se,
    se_df = df.residual(model),
    dropped = sum(!kept)  # any other number becomes a metric
  )
}
