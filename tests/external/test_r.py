"""Plug-ins in R."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from external_support import DGP, SLOPES, run, same_summary, write
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support import agrees, cli, close, has_r, overall, sample, study_file

import hdreg_sim as hd
from hdreg_sim.external.r_code import RCode
from hdreg_sim.external.r_values import Encoder, decode

needs_r = pytest.mark.skipif(not has_r(), reason="needs R")
CODE = """
source(local = TRUE, file = file.path("lib", "helper.R"))
AT_LOAD <- runif(1)
coef.mine <- function(object) object$b
by_method <- function(X, y) lapply(list(structure(list(b = rep(2, 4)), class = "mine")), coef)[[1]]
deep <- function(X, y) solve(matrix(0, 2, 2))

by_lm <- function(X, y) {
  fit <- lm(y ~ X)
  list(coef = coef(fit), se = sqrt(diag(vcov(fit))), se_df = df.residual(fit))
}
by_confint <- function(X, y, level) {
  fit <- lm(y ~ X)
  limits <- confint(fit, level = level)
  list(intercept = coef(fit)[1], coef = coef(fit)[-1], lower = limits[, 1], upper = limits[, 2])
}
ridge_path <- function(X, y, lambda) {
  sd <- sqrt(colMeans(scale(X, scale = FALSE)^2))
  Z <- scale(X, scale = sd)
  one <- function(l) solve(crossprod(Z) + nrow(X) * l * diag(ncol(X)), crossprod(Z, y)) / sd
  B <- t(sapply(lambda, one))
  list(coef = B, intercept = mean(y) - B %*% colMeans(X))
}
random <- function(X, y) {
  on.exit(RNGkind("Wichmann-Hill"))
  rows <- sample(nrow(X), 20)
  coef(lm(y[rows] ~ X[rows, ])) * SHRINK + rnorm(1) + AT_LOAD
}
moody <- function(X, y) {
  cat("no newline")
  if (y[1] > 4) stop("too large: ñ")
  if (y[2] > 4) warning("careful")
  if (y[3] > 5) quit(status = 3)
  c(if (y[4] > 4) NA else 0, 0, 0, 0)
}
whole_model <- function(X, y) lm(y ~ X)
knowing <- function(X, y, truth, folds, with.dots) {
  list(coef = truth$beta, selected = truth$beta > 1, between = truth$covariance[1, 2],
       count = max(folds) + is.integer(folds), dotted = with.dots$inner[2])
}
same <- function(value) value
described <- function(value) paste(class(value)[1], length(value))

rows <- function(n, p) matrix(runif(n * p), n)
slopes <- function(rng, p) seq_len(p)
errors <- function(n) rexp(n) - 1
generate <- function(n, b) {
  X <- matrix(rnorm(n * 2), n)
  list(X = X, y = X %*% b + rnorm(n), beta = b, sigma = 1)
}
squared <- function(fit, truth) sum((fit$coef - truth$beta)^2)
"""


@pytest.fixture(autouse=True)
def code(in_a_scratch_folder):
    write(CODE, "own.R")
    Path("lib").mkdir()
    write("SHRINK <- 0.5\n", "lib/helper.R")


def own(name, **settings):
    return {"_target_": f"own.R::{name}", **settings}


@needs_r
def test_lm_gives_the_summary_of_least_squares():
    estimators = {"ols": {}, "lm": own("by_lm"), "confint": own("by_confint")}
    results = run(estimators, metrics=["bias", "mse", "risk", "coverage", "width", "power"])
    same_summary(results, "lm", "ols")
    same_summary(results, "confint", "ols")


@needs_r
def test_our_tuning_of_a_whole_path():
    theirs = own("ridge_path", tune_over={"lambda": [1, 0.1, 0.01]}, whole_path=True)
    same_summary(run({"ridge": {"lam": [40, 4, 0.4]}, "theirs": theirs}), "theirs", "ridge")


@pytest.mark.skipif(not has_r("glmnet"), reason="needs R and glmnet")
def test_cv_glmnet_on_our_folds_is_our_lasso():
    write(
        """fit <- function(X, y, folds, lambda) {
          fit <- glmnet::cv.glmnet(X, y, foldid = folds, lambda = lambda, thresh = 1e-20)
          coef(fit, s = "lambda.min")
        }""",
        "net.R",
    )
    grid = [1, 0.3, 0.1, 0.03, 0.01]
    estimators = {
        "lasso": {"lam": [80 * g for g in grid]},
        "net": {"_target_": "net.R::fit", "lambda": grid},
    }
    same_summary(run(estimators), "net", "lasso", 1e-7)


@needs_r
def test_a_random_method_gives_the_same_bytes_on_one_worker_and_on_two():
    study = study_file(dgp=DGP, estimators={"mine": own("random")}, replicates=60)
    cli(study, "n_jobs=1", "--out", "one")
    cli(study, "n_jobs=2", "block_size=7", "--out", "two")
    assert Path("one/summary.csv").read_bytes() == Path("two/summary.csv").read_bytes()
    assert overall(hd.load("one"), "mine", "mse").mcse > 0.1


@needs_r
def test_warnings_errors_and_crashes_are_recorded(capfd):
    results = run({"mine": own("moody")}, replicates=60)
    fits = results.replicates()
    for r, (status, message) in enumerate(zip(fits.status, fits.message.fillna(""))):
        y = hd.replay(results.folder, r + 1).y
        if y[0] > 4:
            assert (status, message) == ("error", "RError: too large: ñ")
        elif y[2] > 5:
            assert (status, message) == ("error", "RError: R ended, with code 3")
        elif y[3] > 4:
            assert status == "not_finite"
        else:
            assert message == ("RWarning: careful" if y[1] > 4 else "")
    assert fits.message.nunique() == 4
    printed = capfd.readouterr()
    assert "no newline" in printed.err and not printed.out
    with pytest.raises(hd.RunError, match="object of class lm; return numbers"):
        run({"mine": own("whole_model")})


@needs_r
def test_methods_are_dispatched_and_an_error_has_its_place():
    close(run({"mine": own("by_method")}).replicates()[SLOPES], 2)
    with pytest.raises(hd.RunError, match=r"singular.*\(in solve.default\(matrix"):
        run({"mine": own("deep")})


@needs_r
def test_it_is_given_what_it_asks_for():
    results = run({"mine": own("knowing", **{"with.dots": {"inner": [5, 6]}})}, metrics=["size"])
    fits = results.replicates()
    close(fits[[*SLOPES, "between", "count", "dotted"]], [[2, 1, 0, 0, 0.5, 11, 6]] * 20)
    assert overall(results, "mine", "size").value == 1


@needs_r
def test_the_source_is_watched_kept_and_moves_with_the_folder():
    def slopes():
        return run({"mine": own("random")}, out="o", replicates=3)

    before = slopes().replicates()
    write("# a remark\r\nSHRINK  <-  0.5 # another\r\n", "lib/helper.R")
    slopes()
    assert len(list(Path("o/replicates").glob("*.parquet"))) == 1
    write("SHRINK <- 0.50000000000000011\n", "lib/helper.R")
    after = slopes().replicates()
    assert len(list(Path("o/replicates").glob("*.parquet"))) == 2
    close(after[SLOPES], before[SLOPES])
    shutil.rmtree("lib")
    os.remove("own.R")
    os.makedirs("far/away")
    shutil.move("o", "far/away")
    assert hd.run("far/away/o/config.yaml").replicates().equals(after)


@needs_r
def test_a_file_outside_the_study_s_folder_is_kept_inside_the_results():
    write("fit <- function(X, y) colMeans(X)\n", "far.R")
    study_file("lib/study.yaml", estimators={"mine": {"_target_": "../far.R::fit"}}, replicates=2)
    first = hd.run("lib/study.yaml", ["backend=sequential"], out="o")
    os.remove("far.R")
    assert [path.parts[:2] for path in Path().rglob("far.R")] == [("o", "sources")]
    assert hd.run("o/config.yaml").summary.equals(first.summary)


@needs_r
def test_parts_generators_and_metrics():
    parts = {"n": 30, "p": 3, "design": own("rows"), "beta": own("slopes"), "noise": own("errors")}
    for dgp in (parts, own("generate", n=30, b=[1, -1])):
        results = run(["ols"], dgp=dgp, metrics=["bias", "mse", own("squared")], test_rows=5)
        close(overall(results, "ols", "squared").value, overall(results, "ols", "mse").value)
        agrees(overall(results, "ols", "bias", term="x2"), 0)
    assert hd.fit(*sample(20, 2), _target_="own.R::by_lm").interval.kind == "own"


def function(name):
    return RCode(target=f"own.R::{name}").locate(Path.cwd()).load()


@needs_r
def test_numbers_and_text_come_back_as_they_went():
    same = function("same")

    @given(
        arrays(float, array_shapes(max_dims=3)),
        st.text(st.characters(codec="utf-8", min_codepoint=1)),
    )
    def check(numbers, text):
        found = same({"numbers": numbers, "text": text})
        np.testing.assert_array_equal(found["numbers"], numbers)
        assert found["text"] == [text]

    check()
    described = function("described")
    values = [3, [1, 2.5], [True], [[1, 2], [3, 4]], ["a", "b"], [1, "a"], None, '"); quit() #']
    assert [described(value=value)[0] for value in values] == [
        "numeric 1", "numeric 2", "logical 1", "matrix 4", "character 2", "list 2", "NULL 0",
        "character 1",
    ]  # fmt: skip


def test_a_read_only_matrix_is_sent_once():
    matrix, encoder = np.arange(6.0).reshape(2, 3), Encoder()
    close(decode(io.BytesIO(encoder.encode(matrix))), matrix)
    matrix.flags.writeable = False
    assert len(encoder.encode(matrix)) > matrix.nbytes > len(encoder.encode(matrix))


@needs_r
@pytest.mark.parametrize(
    ("text", "settings", "words"),
    [
        (None, {}, "cannot read .*bad.R"),
        ("fit <- function(X, y) {\n  1 +\n}", {}, "bad.R:3:1: unexpected '}'"),
        ("base::source('lib/helper.R')", {}, "with a plain source"),
        ("source(file.path('lib', 'none.R'))", {}, "cannot read .*none.R"),
        ("fit <- 1", {}, "defines no function 'fit'"),
        ("library(no.such.package)", {}, "no package called"),
        ("fit <- function(X, y, gamma) 0", {"gama": 3}, "Did you mean 'gamma'"),
    ],
)
def test_what_cannot_load_is_refused(text, settings, words):
    if text:
        write(text, "bad.R")
    with pytest.raises(hd.InputError, match=words):
        run({"mine": {"_target_": "bad.R::fit", **settings}})


def test_without_r_the_study_is_refused_before_any_work():
    without = {k: v for k, v in os.environ.items() if k != "R_HOME"} | {"PATH": ""}
    done = cli(study_file(estimators={"mine": own("by_lm")}), code=2, env=without)
    assert "Install R" in done.stderr
    assert not Path("outputs").exists()


@pytest.mark.parametrize("flag", ["--plugin", pytest.param("--r", marks=needs_r)])
def test_new_writes_a_study_that_runs(flag):
    cli("new", "here/2 ñ", flag)
    assert len(list(Path("here").iterdir())) == 2
    results = hd.run("here/2 ñ.yaml", ["replicates=3", "report=false", "backend=sequential"])
    assert set(results.replicates().status) == {"ok"}
    os.remove("here/2 ñ.yaml")
    assert "exists already" in cli("new", "here/2 ñ", flag, code=2).stderr
    assert len(list(Path("here").iterdir())) == 1
