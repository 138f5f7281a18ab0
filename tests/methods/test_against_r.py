"""Every block of the reference values."""

import numpy as np
import pandas as pd
import pytest
from support import ORACLES, close, oracle

import hdreg_sim as hd

ALL = ["tall", "collinear", "squareish", "wide", "factors"]
WITH_DF = [name for name in ALL if name != "wide"]
every_data_set = pytest.mark.parametrize("name", ALL)


def same_path(X, path, block, tolerance=1e-8, order=slice(None)):
    close(path.coef[order] * X.std(0), np.array(block["coef"]) * X.std(0), tolerance)
    close(path.intercept[order], block["intercept"], tolerance)


def same_lm(model, block):
    table = model.coefficients
    for ours, theirs in {
        "estimate": "coef",
        "se": "se",
        "t": "t",
        "p": "p",
        "lower": "ci95_lower",
        "upper": "ci95_upper",
    }.items():
        np.testing.assert_allclose(table[ours], block[theirs], rtol=1e-7)
    for key in model.statistics.keys() - {"n", "rank"}:
        assert model.statistics[key] == pytest.approx(block[key], rel=1e-8)
    close(model.leverage, block["hat"])
    close(np.sqrt(np.diag(model.covariance)), block["se"])


@pytest.mark.parametrize("name", WITH_DF)
def test_lm(name):
    X, y, r = oracle(name)
    model = hd.linear_model(X, y)
    same_lm(model, r["lm"])
    close(model.vif, r["lm"]["vif"])
    close(hd.fit(X, y, "lasso").interval.lower, r["lm"]["ci95_lower"])


def test_formulas_anova_and_nested_tests():
    frame, r = pd.read_csv(ORACLES / "factors.csv"), oracle("factors")[2]
    models = {name: hd.linear_model(frame, block["formula"]) for name, block in r["models"].items()}
    for name, block in r["models"].items():
        same_lm(models[name], block)
        for kind in (1, 2, 3):
            table, expected = models[name].anova(kind), block[f"anova_type{kind}"]
            assert list(table.term[:-1]) == [
                t.replace("(Intercept)", "intercept") for t in expected["terms"][:-1]
            ]
            for column in ("df", "ss", "f", "p"):
                np.testing.assert_allclose(
                    table[column], np.array(expected[column], float), rtol=1e-7
                )
        if "gvif" in block:
            close(models[name].gvif.vif, block["gvif"]["gvif"])
    for test in r["nested_f"]:
        found = models[test["large"]].against(models[test["small"]])
        assert found == pytest.approx({key: test[key] for key in found}, rel=1e-8)
    without_formula = hd.linear_model(frame, response="y").anova(3)
    close(without_formula.ss, r["models"]["additive"]["anova_type3"]["ss"])


@every_data_set
def test_ridge(name):
    X, y, r = oracle(name)
    block, backwards = r["ridge"], slice(None, None, -1)
    fit = hd.fit(X, y, "ridge", lam=block["lambda"], tune="gcv_notes")
    same_path(X, fit.path, block, order=backwards)
    close(fit.path.df[backwards], block["df"])
    close(fit.path.score[backwards] / len(y), block["gcv"])
    assert fit.lam == block["lambda_gcv"]
    tuned = hd.fit(X, y, "ridge", lam=block["cv"]["lambda"], folds=r["foldid"])
    close(tuned.path.score[backwards], block["cv"]["mse"])
    for rule in ("hkb", "lw") if name != "wide" else ():
        close(hd.fit(X, y, "ridge", tune=rule).lam, block[rule])


@every_data_set
@pytest.mark.parametrize("kind", ["lasso", "enet", "enet_plain"])
def test_glmnet(name, kind):
    X, y, r = oracle(name)
    block = r[kind]
    lam = np.add(block["l1"], block["l2"])
    method = (
        {"method": "lasso"}
        if kind == "lasso"
        else {"method": "elastic_net", "alpha": block["l1"][0] / lam[0]}
    )
    fit = hd.fit(X, y, lam=lam, folds=r["foldid"], **method)
    same_path(X, fit.path, block)
    assert list(np.count_nonzero(fit.path.coef, axis=1)) == block["n_nonzero"]
    if kind == "enet":
        # glmnet's default divides l2 by the sd of y in each fold, so give each fold its own.
        folds, errors = np.array(r["foldid"]), np.empty((len(y), len(lam)))
        for held in (folds == fold for fold in set(folds)):
            share = (~held).mean()
            l1, l2 = (
                share * np.array(block["l1"]),
                share * np.array(block["l2"]) * y.std() / y[~held].std(),
            )
            path = hd.fit(
                X[~held],
                y[~held],
                "elastic_net",
                lam=l1 + l2,
                alpha=l1[0] / (l1 + l2)[0],
                tune="naive",
            ).path
            errors[held] = (y[held, None] - path.intercept - X[held] @ path.coef.T) ** 2
        close(errors.mean(0), block["cv"]["cvm"])
        return
    close(fit.path.score, block["cv"]["cvm"])
    close(fit.path.score_se, block["cv"]["cvsd"])
    for rule, key in (("cv", "lambda_min"), ("cv_1se", "lambda_1se")):
        chosen = hd.fit(X, y, lam=lam, folds=r["foldid"], tune=rule, **method).lam
        assert chosen == lam[block["lambda"].index(block["cv"][key])]


@every_data_set
@pytest.mark.parametrize("gamma", [0, 0.5])
def test_relaxed_lasso(name, gamma):
    X, y, r = oracle(name)
    path = hd.fit(X, y, "relaxed_lasso", lam=r["relaxed"]["l1"], gamma=gamma).path
    same_path(X, path, r["relaxed"][f"gamma_{gamma}"])


@every_data_set
@pytest.mark.parametrize("method", ["lar", "lasso", "stagewise"])
def test_lars(name, method):
    X, y, r = oracle(name)
    block = r["lars"][method]
    kept = (np.array(block["l1"]) > 1e-6 * block["l1"][0]) | (
        name != "wide" or method != "stagewise"
    )
    expected = {key: np.array(block[key])[kept] for key in ("l1", "coef", "intercept", "rss")}
    fit = hd.fit(
        X,
        y,
        method,
        lam=expected["l1"],
        tune="naive",
        **({"step": 0} if method == "stagewise" else {}),
    )
    same_path(X, fit.path, expected)
    close(fit.path.rss, expected["rss"])
    close([fit.knots[np.abs(fit.knots - knot).argmin()] for knot in expected["l1"]], expected["l1"])
    if method == "lar":
        close(hd.fit(X, y, "lar", k=2).coef * X.std(0), block["coef"][2] * X.std(0))


def test_stagewise_nears_its_limit_as_the_step_shrinks():
    X, y, r = oracle("tall")
    block = r["lars"]["stagewise"]
    path = hd.fit(X, y, "stagewise", lam=block["l1"], step=2e-4, tune="naive").path
    same_path(X, path, block, 1e-3)


@every_data_set
def test_leaps(name):
    X, y, r = oracle(name)
    for search, block in r["leaps"].items():
        method, n = search.replace("exhaustive", "best_subset"), len(y)
        paths = {
            rule: hd.fit(X, y, method, k=block["size"], tune=rule).path
            for rule in ("bic", "adj_r2", "cp")[: 2 + (name != "wide")]
        }
        same_path(X, paths["bic"], block)
        tss = n * y.var()
        close(paths["bic"].rss, block["rss"])
        close(1 - paths["bic"].rss / tss, block["r2"])
        close(paths["bic"].score - n * np.log(tss / n), block["bic"])
        close(1 - paths["adj_r2"].score / (tss / (n - 1)), block["adj_r2"])
        if name != "wide":
            close(paths["cp"].score, block["cp"])
        assert [
            [r["columns"][j] for j in np.flatnonzero(coef)] for coef in paths["bic"].coef
        ] == block["sets"]


@every_data_set
@pytest.mark.parametrize("rule", ["aic", "bic"])
def test_step(name, rule):
    frame = pd.read_csv(ORACLES / f"{name}.csv")
    model = {"formula": "y ~ A * B + x"} if name == "factors" else {"response": "y"}
    for run in oracle(name)[2]["step"][rule].values():
        settings = {"direction": run["direction"], "start": run["start"].replace("null", "empty")}
        if name == "wide":  # R was cut off after 8 moves
            settings["max_size"] = len(run["terms"])
        fit = hd.fit(frame, method="stepwise", tune=rule, **settings, **model)
        assert fit.moves == run["moves"]
        ours = dict(zip((n.replace("[T.", "").replace("]", "") for n in fit.names), fit.coef))
        np.testing.assert_allclose(
            [fit.intercept, *(ours[n] for n in run["names"][1:])], run["coef"], rtol=1e-7
        )
        n = len(frame)
        close(n * np.log(fit.path.rss[0] / n) + run["k"] * (fit.df + 1), run["criterion"][-1])


@every_data_set
@pytest.mark.parametrize("method", ["pcr", "pls"])
def test_pls_package(name, method):
    X, y, r = oracle(name)
    block = r[method]
    fit = hd.fit(X, y, method, k=block["ncomp"], folds=r["foldid"])
    same_path(X, fit.path, block)
    count = len(block["cv"]["ncomp"])
    close(np.sqrt(fit.path.score[: count - 1]), block["cv"]["rmsep"][1:])
    found = hd.components(X, y, method, k=block["ncomp"], folds=r["foldid"])
    close(100 * found.x_share, block["x_variance_pct"])
    close(100 * found.y_share, block["y_variance_pct"])
    close(found.rmsep[:count], block["cv"]["rmsep"])
    close(found.adjusted_rmsep[:count], block["cv"]["adj_rmsep"])
    if method == "pls":
        close(found.weights[:3], block["weights"])
        close(found.loadings[:3], block["loadings"])


@every_data_set
def test_prcomp(name):
    X, _, r = oracle(name)
    block, found = r["prcomp"], hd.principal_components(X)
    rank, count = len(found.sd), len(block["components"])
    close(found.center, block["center"])
    close(found.scale, block["scale"])
    close(found.sd, block["sdev"][:rank])
    close(found.share, block["proportion"][:rank])
    close(found.directions[:count], block["components"][:rank])
    close(found.scores(X[:3])[:, :count], np.array(block["scores_first_rows"])[:, :rank])
    close(found.communalities(rank), np.ones(X.shape[1]))
