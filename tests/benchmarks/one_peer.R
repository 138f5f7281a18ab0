# Seconds for one fit of a peer, on AR(1) columns with five slopes of 1 and a signal-to-noise ratio
# of 1. Prints NaN if its package is missing.
#   Rscript one_peer.R PEER N P RHO
words <- commandArgs(trailingOnly = TRUE)
n <- as.integer(words[2])
p <- as.integer(words[3])
rho <- as.numeric(words[4])
peers <- list(
  nodewise = function(x, y) for (j in seq_len(p)) glmnet::glmnet(x[, -j], x[, j], lambda = 0.1),
  nodewise_100 = function(x, y) for (j in 1:100) glmnet::glmnet(x[, -j], x[, j], lambda = 0.06),
  # The selections alone of 50 splits.
  splits = function(x, y) for (i in 1:50) {
    half <- sample(n, n %/% 2)
    glmnet::cv.glmnet(x[half, ], y[half])
  },
  stabs = function(x, y) {
    stabs::stabsel(x, y, fitfun = stabs::glmnet.lasso, q = 20, cutoff = 0.75, papply = lapply)
  },
  knockoff = function(x, y) {
    equi <- function(x) knockoff::create.fixed(x, method = "equi")
    statistic <- knockoff::stat.glmnet_lambdasmax
    knockoff::knockoff.filter(x, y, knockoffs = equi, statistic = statistic)
  }
)
package <- if (words[1] %in% c("nodewise", "nodewise_100", "splits")) "glmnet" else words[1]
if (!requireNamespace(package, quietly = TRUE)) {
  cat("NaN\n")
  quit()
}
set.seed(1)
once <- function() {
  x <- matrix(rnorm(n * p), n, p, dimnames = list(NULL, paste0("x", seq_len(p))))
  for (j in seq_len(p)[-1]) x[, j] <- rho * x[, j - 1] + sqrt(1 - rho^2) * x[, j]
  y <- rowSums(x[, 1:5]) + rnorm(n, sd = sqrt(sum(toeplitz(rho^(0:4)))))
  begun <- Sys.time()
  suppressWarnings(peers[[words[1]]](x, y))
  as.numeric(difftime(Sys.time(), begun, units = "secs"))
}
times <- once()
if (times < 2) {  # the first call also loads code, so it counts only where that is negligible
  times <- once()
  while (sum(times) < 1) times <- c(times, once())
}
cat(mean(times), "\n")
