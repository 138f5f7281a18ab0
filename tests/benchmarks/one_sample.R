# Seconds for cv.glmnet on a saved sample: doubles by column, with the response last.
#   Rscript one_sample.R FILE N P ALPHA
words <- commandArgs(trailingOnly = TRUE)
n <- as.integer(words[2])
p <- as.integer(words[3])
saved <- matrix(readBin(words[1], "double", n * (p + 1)), n)
x <- saved[, seq_len(p)]
y <- saved[, p + 1]
once <- function(x, y) {
  begun <- Sys.time()
  suppressWarnings(glmnet::cv.glmnet(x, y, alpha = as.numeric(words[4])))
  as.numeric(difftime(Sys.time(), begun, units = "secs"))
}
invisible(once(x[1:20, 1:5], y[1:20]))  # loads the code
cat(min(replicate(if (n * p < 1e5) 3 else 1, once(x, y))), "\n")
