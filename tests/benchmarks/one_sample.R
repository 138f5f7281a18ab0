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
fit <- switch(words[1],
  lasso = glmnet::cv.glmnet,
  elastic_net = function(x, y) glmnet::cv.glmnet(x, y, alpha = 0.5),
  ridge = function(x, y) glmnet::cv.glmnet(x, y, alpha = 0),
  relaxed_lasso = function(x, y) glmnet::cv.glmnet(x, y, relax = TRUE),
  # The usual recipe. It fits its pilot once, while ours is fitted again in every fold.
  adaptive_lasso = function(x, y) {
    pilot <- coef(glmnet::cv.glmnet(x, y, alpha = 0), s = "lambda.min")[-1]
    glmnet::cv.glmnet(x, y, penalty.factor = 1 / abs(pilot))
  },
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
