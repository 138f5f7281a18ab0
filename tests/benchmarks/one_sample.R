# Seconds for a method's peer on a saved sample: doubles by column, with the response last.
# Prints Inf if there is none.
#   Rscript one_sample.R METHOD FILE N P
words <- commandArgs(trailingOnly = TRUE)
n <- as.integer(words[3])
p <- as.integer(words[4])
saved <- matrix(readBin(words[2], "double", n * (p + 1)), n)
components <- function(regress) function(x, y) {
  regress(y ~ x, ncomp = min(20, ncol(x)), scale = TRUE, validation = "CV")
}
# The usual recipe. It fits its pilot once, while ours is fitted again in every fold.
with_pilot <- function(...) function(x, y) {
  pilot <- coef(glmnet::cv.glmnet(x, y, alpha = 0), s = "lambda.min")[-1]
  glmnet::cv.glmnet(sweep(x, 2, pilot, "*"), y, standardize = FALSE, ...)
}
by_lars <- function(type) if (requireNamespace("lars", quietly = TRUE)) function(x, y) {
  lars::cv.lars(x, y, type = type, plot.it = FALSE, use.Gram = ncol(x) <= 2 * nrow(x))
}
# The searches alone, in ten folds and the whole sample, with no predictions.
by_leaps <- function(method, most) function(x, y) for (fold in 0:10) {
  rows <- seq_along(y) %% 10 != fold
  size <- min(most, ncol(x), nrow(x) %/% 2)
  leaps::regsubsets(x[rows, ], y[rows], nvmax = size, method = method, really.big = TRUE,
                    warn.dep = FALSE)
}
fit <- switch(words[1],
  ols = if (n > p + 1) function(x, y) .lm.fit(cbind(1, x), y),
  lasso_loo = function(x, y) glmnet::cv.glmnet(x, y, nfolds = nrow(x), grouped = FALSE),
  garrote = with_pilot(lower.limits = 0),
  lar = by_lars("lar"),
  stagewise = by_lars("forward.stagewise"),
  # Sun and Zhang's iteration, on one path.
  scaled_lasso = function(x, y) {
    path <- glmnet::glmnet(x, y, lambda.min.ratio = 0.02)
    sigma <- sd(y)
    for (i in 1:10) {
      sigma <- sqrt(mean((y - predict(path, x, s = sigma * sqrt(log(ncol(x)) / nrow(x))))^2))
    }
  },
  forward = by_leaps("forward", 20),
  backward = by_leaps("backward", 20),
  swap = by_leaps("seqrep", 20),
  best_subset = by_leaps("exhaustive", 3),
  stepwise = function(x, y) {
    data <- data.frame(x, y)
    step(lm(y ~ 1, data), reformulate(head(names(data), -1)), trace = 0)
  },
  lasso = glmnet::cv.glmnet,
  elastic_net = function(x, y) glmnet::cv.glmnet(x, y, alpha = 0.5),
  ridge = function(x, y) glmnet::cv.glmnet(x, y, alpha = 0),
  relaxed_lasso = function(x, y) glmnet::cv.glmnet(x, y, relax = TRUE),
  adaptive_lasso = with_pilot(),
  group_lasso = if (requireNamespace("grpreg", quietly = TRUE)) {
    function(x, y) grpreg::cv.grpreg(x, y, group = (seq_len(ncol(x)) - 1) %/% 4)
  },
  pcr = {library(pls, warn.conflicts = FALSE); components(pcr)},
  pls = {library(pls, warn.conflicts = FALSE); components(plsr)}
)
once <- function(x, y) {
  force(x)
  begun <- Sys.time()
  suppressWarnings(fit(x, y))
  as.numeric(difftime(Sys.time(), begun, units = "secs"))
}
if (is.null(fit)) {
  cat("Inf\n")
  quit()
}
invisible(once(saved[1:20, 1:5], saved[1:20, p + 1]))  # loads the code
times <- once(saved[, seq_len(p)], saved[, p + 1])
if (times < 0.2) times <- replicate(3, once(saved[, seq_len(p)], saved[, p + 1]))
cat(min(times), "\n")
