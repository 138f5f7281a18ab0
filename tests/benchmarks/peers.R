# The benchmark workloads as a bare R loop. Prints seconds per replicate.
#   Rscript peers.R study WORKLOAD REPLICATES CORES METHODS...   draws and fits, with mclapply
#   Rscript peers.R fits  WORKLOAD REPLICATES 1 METHODS...       fits alone, a line for each method
suppressPackageStartupMessages({
  library(glmnet)
  library(pls)
  library(leaps)
})
words <- commandArgs(trailingOnly = TRUE)
count <- as.integer(words[3])
wanted <- words[-(1:4)]

sparse <- function(n, p, s = 5) {
  x <- matrix(rnorm(n * p), n, p)
  for (j in seq_len(p)[-1]) x[, j] <- 0.35 * x[, j - 1] + sqrt(1 - 0.35^2) * x[, j]
  list(x = x, y = rowSums(x[, 1:s]) + rnorm(n, sd = sqrt(sum(toeplitz(0.35^(1:s - 1))))))
}
draw <- switch(words[2],
  collinear = function() {
    x <- rnorm(30) + cbind(0, rnorm(30, sd = 0.2))
    list(x = x, y = 3 + rowSums(x) + rnorm(30, sd = 0.3))
  },
  p_near_n = function() {
    x <- matrix(runif(100 * 90), 100, 90)
    list(x = x, y = rowSums(x) + rnorm(100))
  },
  tall = function() sparse(500, 100),
  wide = function() sparse(100, 1000),
  subset = function() sparse(100, 30),
  genomic = function() sparse(200, 20000, 10),
  large = function() sparse(1000, 5000, 10),
  square = function() sparse(1000, 1000, 10)
)

net <- function(d, alpha) coef(cv.glmnet(d$x, d$y, alpha = alpha), s = "lambda.min")
components <- function(d, regress) {
  model <- regress(y ~ x, data = d, ncomp = min(20, ncol(d$x)), scale = TRUE, validation = "CV")
  coef(model, ncomp = which.min(model$validation$PRESS))
}
by_bic <- function(d, how) {
  found <- regsubsets(d$x, d$y, nvmax = ncol(d$x), method = how, really.big = TRUE)
  coef(found, which.min(summary(found)$bic))
}
fitters <- list(
  ols = function(d) .lm.fit(cbind(1, d$x), d$y)$coefficients,
  ridge = function(d) net(d, 0),
  lasso = function(d) net(d, 1),
  elastic_net = function(d) net(d, 0.5),
  pcr = function(d) components(d, pcr),
  pls = function(d) components(d, plsr),
  forward = function(d) by_bic(d, "forward"),
  best_subset = function(d) by_bic(d, "exhaustive")
)[wanted]

each <- function(work) {
  begun <- Sys.time()
  force(work)
  as.numeric(difftime(Sys.time(), begun, units = "secs")) / count
}
set.seed(1)
for (i in 1:2) for (fit in fitters) fit(sparse(50, 10))  # loads the code
if (words[1] == "study") {
  replicate_once <- function(i) {
    d <- draw()
    lapply(fitters, function(fit) fit(d))
  }
  cat(each(parallel::mclapply(seq_len(count), replicate_once, mc.cores = as.integer(words[4]))), "\n")
} else {
  samples <- replicate(count, draw(), simplify = FALSE)
  for (name in wanted) {
    passes <- if (name == "ols") 50 else 1
    cat(name, each(for (i in seq_len(passes)) for (d in samples) fitters[[name]](d)) / passes, "\n")
  }
}
