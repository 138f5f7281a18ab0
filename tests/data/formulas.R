# Writes formulas.json: a data set, and R's model matrix and response for each formula.
# Run it in this folder with: Rscript formulas.R
library(splines)
set.seed(1)
n <- 24
d <- data.frame(
  y = round(rnorm(n, 20, 3), 1), x = round(runif(n, 5, 15), 1), z = round(runif(n, 1, 9), 1),
  w = round(rnorm(n), 2), A = rep(c("a", "b", "c"), 8), B = rep(c("u", "v"), each = 12),
  dose = rep(c(0.5, 0.125, 2, 10), 6), flag = rep(c(TRUE, FALSE, FALSE, TRUE), 6),
  leaf.length = round(runif(n, 1, 4), 1), yield = round(runif(n, 1, 4), 1),
  `body mass` = round(runif(n, 50, 90)), V.1 = round(runif(n, 1, 2), 2), check.names = FALSE
)

# The same columns as in R.
same <- c(
  "y ~ x", "y ~ x + z", "y ~ .", "y ~ . - A", "y ~ . - A - x + log(x)", "y ~ x - 1", "y ~ 0 + x",
  "y ~ x + 0", "y ~ -1 + x", "y ~ x + -1", "y ~ 1 + x", "y ~ x - 1 + 1", "y ~ x - 0", "y ~ x + x",
  "y ~ x + z - z", "y ~ x - z", "y ~ A", "y ~ A - 1", "y ~ A + B - 1", "y ~ A * B", "y ~ A * x",
  "y ~ A:x", "y ~ x + A:x", "y ~ A:B - 1", "y ~ x:z", "y ~ x * z * w", "y ~ x * z * w - x:z:w",
  "y ~ A * B * x", "y ~ (x + z + w)^2", "y ~ (x + z + A)**2 - x:z", "y ~ (x * z)^2",
  "y ~ (x + z):w", "y ~ (x + z) * A", "y ~ A/x", "y ~ A/B", "y ~ A/B/x", "y ~ (A + B)/x",
  "y ~ A/(x + z)", "y ~ x %in% A", "y ~ A + B %in% A", "y ~ x %in% (z + w)", "y ~ w * x %in% z",
  "y ~ (x + z) %in% A", "y ~ flag", "y ~ flag * x",
  "y - x ~ z", "y + x ~ z", "y / x ~ z", "y * x ~ z", "-y ~ z", "y^2 ~ z", "1 / y ~ z",
  "(y - x) / x ~ z", "log(y) - log(x) ~ z", "y - x ~ x + z", "I(y - x) ~ x", "y - x ~ .",
  "y - 1 ~ x", "log(y) ~ .", "sqrt(y) ~ x", "scale(y) ~ x", "y > 20 ~ x", "100 * y ~ x",
  "leaf.length - V.1 ~ x", "`body mass` ~ x",
  "y ~ I((x > 10) + (z > 5))", "y ~ I((x > 10) - (z > 5))", "y ~ I((x > 10) * z)",
  "y ~ I(-(x > 10))", "y ~ I(x > 10)", "y ~ I(x > 10) - 1", "y ~ I(x > 10):z", "y ~ I(x > 10) * z",
  "y ~ I(x > 10 & z > 5)", "y ~ I(x > 10 | z > 5 & w > 0)", "y ~ I(!(x > 10))", "y ~ I(!x > 10)",
  "y ~ I(x > 10 & flag)", "y ~ I(flag * x)", "y ~ I(flag == TRUE)", "y ~ I(A == 'b')",
  "y ~ I(A != \"b\")", "y ~ I((A == 'b') + (B == 'v'))", "y ~ I(dose == 2)", "y ~ I(dose == '2')",
  "y ~ I(x^2)", "y ~ I(x^2 + z)", "y ~ I(-x^2)", "y ~ I(2^-z)", "y ~ I(x * z / 2)", "y ~ I(x^0.5)",
  "y ~ I(1e-2 * x)", "y ~ I(pi * x)", "y ~ sin(2 * pi * x / 12) + cos(2 * pi * x / 12)",
  "y ~ log(x)", "y ~ log(x, 10)", "y ~ log(x, base = 2)", "y ~ log(x, z + 1)", "y ~ exp(w)",
  "y ~ log10(x) + log2(z) + log1p(dose)", "y ~ abs(w) + sign(w)", "y ~ floor(x) + ceiling(z)",
  "y ~ round(x) + round(w, 1)", "y ~ tan(w) + atan(x) + tanh(z)", "y ~ pmax(x - 10, 0)",
  "y ~ pmin(x, z)", "y ~ ifelse(x > 10, z, 0)", "y ~ ifelse(x > 10, 'hi', 'lo')",
  "y ~ as.numeric(x > 10)", "y ~ poly(x, 2)", "y ~ poly(x, degree = 3)",
  "y ~ poly(x, 2, raw = TRUE)", "y ~ poly(x, 3, raw = T)", "y ~ poly(log(x), 2) * B",
  "y ~ scale(x)", "y ~ scale(x, scale = FALSE)", "y ~ scale(x, center = FALSE)",
  "y ~ scale(x, 10, 2)", "y ~ bs(x, df = 5)", "y ~ bs(x, knots = c(9, 11), degree = 2)",
  "y ~ factor(dose)", "y ~ as.factor(dose) * x", "y ~ dose + factor(dose):x",
  "y ~ factor(A, levels = c('c', 'a', 'b'))", "y ~ factor(dose, c(10, 2, 0.5, 0.125))",
  "y ~ factor(x > 10)", "y ~ C(factor(A), contr.sum)", "y ~ C(factor(A), contr.helmert)",
  "y ~ C(factor(dose), contr.poly)", "y ~ leaf.length + log(V.1)", "y ~ log(yield)",
  "y ~ `body mass` + I(`body mass`^2)"
)

# R has a redundant column, or other columns for the same model.
span <- c("y ~ A:B", "y ~ x + A:B")

# R takes these. They are refused, with a message that holds the text on the right.
refused <- c(
  "y ~ x + offset(z)" = "y - z ~ x", "y ~ (x - 1)^2" = "I((x - 1)^2)", "y ~ (x - z)^2" = "I(",
  "y ~ (x + 1)^2" = "I(", "y ~ (x + z - 1)" = "end with - 1", "y ~ (0 + x) * z" = "end with - 1",
  "y ~ x * 1" = "I(", "y ~ (x > 10)" = "I(", "y ~ x + (1 | z)" = "I(", "y ~ z + x - -z" = "I(",
  "y ~ I(x %% 2)" = "(x % 2)", "y ~ I(x %/% 2)" = "(x // 2)",
  "y ~ I(A %in% c('a', 'b'))" = "== with |", "y ~ relevel(factor(A), 'b')" = "--reference",
  "y ~ ordered(A)" = "C(x, contr.poly)", "y ~ ns(x, 3)" = "bs(x, df=3)",
  "y ~ cut(x, 3)" = "C((x > 1) + (x > 2))", "y ~ I(x - mean(x))" = "center()",
  "y ~ I(x / max(x))" = "scale()", "y ~ lag(x)" = "not available",
  "cbind(y, z) ~ x" = "not available", "y ~ x + y" = "both sides", "y ~ 1" = "no column left"
)

numbers <- function(v) paste0("[", paste(sprintf("%.15g", v), collapse = ","), "]")
quoted <- function(text) encodeString(text, quote = '"')
entry <- function(text, expect, advice = "") {
  frame <- model.frame(as.formula(text), d)
  X <- suppressWarnings(model.matrix(terms(frame), frame))
  columns <- if (expect == "refused") character() else apply(X, 2, numbers)
  response <- if (expect == "refused") numeric() else as.numeric(model.response(frame))
  sprintf(
    '{"formula": %s, "expect": "%s", "advice": %s, "y": %s, "columns": [%s]}',
    quoted(text), expect, quoted(advice), numbers(response), paste(columns, collapse = ",")
  )
}
entries <- c(
  sapply(same, entry, "same"), sapply(span, entry, "span"),
  mapply(entry, names(refused), "refused", refused)
)
csv <- paste(capture.output(write.csv(d, row.names = FALSE)), collapse = "\n")
writeLines(
  sprintf('{"made_by": %s,\n"csv": %s,\n"formulas": [\n%s\n]}',
          quoted(R.version.string), quoted(csv), paste(entries, collapse = ",\n")),
  "formulas.json"
)
