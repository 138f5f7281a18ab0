import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import ElasticNet, Lasso, Ridge
from support import INPUTS, ORACLES, SPARSE, close, fitting_methods, overall, sample

import hdreg_sim as hd
from hdreg_sim.fitting.rules import RULES
from hdreg_sim.fitting.search import Scores

METHODS = fitting_methods()
X, y = sample(40, 8)
Z, centred = (X - X.mean(0)) / X.std(0), y - y.mean()


@pytest.mark.parametrize("rule", [r for r in RULES if RULES[r].score and "oracle_" not in r])
@pytest.mark.parametrize("method", [m for m in METHODS if m != "ols"])
def test_every_rule_serves_every_method(method, rule):
    extra = {"validation": sample(40, 8, seed=1), "mean": 1 + X[:, :3] @ [2, -1, 1]}
    if method == "pls" and RULES[rule].needs_df:
        with pytest.raises(hd.InputError, match="degrees of freedom"):
            hd.fit(X, y, method, tune=rule)
        return
    fit = hd.fit(X, y, method, tune=rule, **extra)
    assert np.mean((fit.predict(X) - extra["mean"]) ** 2) < 0.5 * extra["mean"].var()
    if rule in ("validation", "oracle", "naive"):
        rows, target = {
            "validation": extra["validation"],
            "oracle": (X, extra["mean"]),
            "naive": (X, y),
        }[rule]
        errors = ((target[:, None] - fit.path.intercept - rows @ fit.path.coef.T) ** 2).mean(0)
        close(fit.path.score, errors)
        close(np.mean((target - fit.predict(rows)) ** 2), errors.min())


def test_the_holdout_share_is_one_fold():
    fit = hd.fit(np.arange(10.0), 2.0 ** np.arange(10), "pcr", tune="holdout", holdout=0.1)
    values = 2.0 ** np.arange(10)
    assert np.isclose((values - (values.sum() - values) / 9) ** 2, fit.path.score[0]).any()


def test_the_conversions_to_scikit_learn():
    exact = {"tol": 1e-14, "max_iter": 10**6}
    for ours, theirs in (
        ({"method": "ridge", "lam": 7}, Ridge(alpha=7)),
        ({"method": "lasso", "lam": 7}, Lasso(alpha=7 / 80, **exact)),
        (
            {"method": "elastic_net", "lam": 7, "alpha": 0.3},
            ElasticNet(alpha=7 * 1.7 / 80, l1_ratio=0.3 / 1.7, **exact),
        ),
        (
            {"method": "elastic_net", "l1": 2.1, "l2": 4.9},
            ElasticNet(alpha=7 * 1.7 / 80, l1_ratio=0.3 / 1.7, **exact),
        ),
    ):
        close(hd.fit(X, y, **ours).coef * X.std(0), theirs.fit(Z, y).coef_)


def test_the_elastic_net_over_alpha_and_rescaled():
    fits = [hd.fit(X, y, "elastic_net", alpha=alpha) for alpha in (0, 0.5, 1)]
    best = min(fits, key=lambda fit: fit.path.score.min())
    both = hd.fit(X, y, "elastic_net", alpha=[0, 0.5, 1])
    assert (both.alpha, both.lam) == (best.alpha, best.lam)
    close(fits[0].coef, hd.fit(X, y, "ridge").coef)
    close(fits[2].coef, hd.fit(X, y, "lasso").coef)
    naive = hd.fit(X, y, "elastic_net", l1=20, l2=10)
    close(hd.fit(X, y, "elastic_net", l1=20, l2=10, rescale=True).coef, 1.25 * naive.coef)
    A = Z[:, naive.coef != 0]
    close(naive.df, np.trace(A @ np.linalg.solve(A.T @ A + 10 * np.eye(A.shape[1]), A.T)))


@pytest.mark.parametrize("method", ["ridge", "lasso", "lar", "elastic_net"])
def test_points_given_as_df_or_fraction(method):
    norm = np.abs(hd.fit(X, y, method, fraction=0.4).coef * X.std(0)).sum()
    close(norm, 0.4 * np.abs(hd.fit(X, y).coef * X.std(0)).sum())
    found = hd.fit(X, y, method, df=3)
    mix = {"alpha": found.alpha} if found.alpha else {}
    assert found.df <= 3 + 1e-9 < hd.fit(X, y, method, lam=found.lam * (1 - 1e-6), **mix).df


@pytest.mark.parametrize("method", ["ridge", "lasso", "elastic_net", "pcr", "pls", "forward"])
def test_automatic_grids_span_null_to_least_squares(method):
    path = hd.fit(1e5 * X, 1e-3 * y, method, standardize=False).path
    ols = hd.fit(1e5 * X, 1e-3 * y).coef
    assert np.abs(path.coef[0]).max() <= 1e-3 * np.abs(ols).max()
    close(path.coef[-1], ols, 0.01)


def partial_p(data, response, model, column):
    columns = sorted({*model, column})
    return hd.linear_model(data[:, columns], response).coefficients.p[1 + columns.index(column)]


@pytest.mark.parametrize("seed", range(6))
def test_partial_f_tests_stop_where_t_tests_say(seed):
    data, response = sample(30, 8, seed, rho=0.8)
    for rule, level in (("f_test", lambda i: 0.2), ("fdr", lambda i: 0.2 * i / 8)):
        model = []
        while len(model) < 8:
            p, column = min(
                (partial_p(data, response, model, j), j) for j in range(8) if j not in model
            )
            if p >= level(len(model) + 1):
                break
            model.append(column)
        assert hd.fit(
            data,
            response,
            "forward",
            tune=rule,
            **({"fdr": 0.2} if rule == "fdr" else {"enter": 0.2}),
        ).moves == [f"+x{j + 1}" for j in model]
        model = list(range(8))
        while model and (worst := max((partial_p(data, response, model, j), j) for j in model))[
            0
        ] > level(len(model)):
            model.remove(worst[1])
        assert (
            list(
                np.flatnonzero(
                    hd.fit(
                        data,
                        response,
                        "backward",
                        tune=rule,
                        **({"fdr": 0.2} if rule == "fdr" else {"remove": 0.2}),
                    ).coef
                )
            )
            == model
        )
    model = list(
        np.flatnonzero(
            hd.fit(data, response, "stepwise", tune="t_test", enter=0.1, remove=0.15).coef
        )
    )
    assert all(
        partial_p(data, response, model, j) <= 0.15
        if j in model
        else partial_p(data, response, model, j) >= 0.1
        for j in range(8)
    )


@pytest.mark.parametrize("method", ["forward", "backward", "stepwise"])
def test_factors_move_whole_and_interactions_need_main_effects(method):
    frame = pd.read_csv(ORACLES / "factors.csv")
    frame["y"] += 30 * ((frame.A == "a2") & (frame.B == "b3"))
    for A, B, x, crossed in (
        np.split(coef != 0, [2, 5, 6])
        for coef in hd.fit(frame, "y ~ A * B + x", method, tune="cv").path.coef
    ):
        assert all(part.all() or not part.any() for part in (A, B, x, crossed))
        assert not crossed.any() or (A.all() and B.all())


def test_a_search_that_is_cut_short_says_so():
    with pytest.warns(UserWarning, match="not proven best"):
        assert hd.fit(*sample(60, 30), "best_subset", k=8, work_limit=1e4).status == "unfinished"
    with pytest.warns(UserWarning, match="max_steps"):
        assert hd.fit(X, y, "stagewise", lam=1, max_steps=5).status == "unfinished"


def test_each_oracle_is_the_best_by_its_own_loss_and_says_which():
    rules = {"in_sample_loss": "oracle", "loss": "oracle_risk", "distance": "oracle_mse"}
    grid = {"method": "lasso", "lam": np.geomspace(400, 1, 30), "columns": range(1, 71)}
    estimators = {rule: {**grid, "tune": rule} for rule in (*rules.values(), "cv", "path")}
    dgp = {"n": 40, "p": 80, "design": "ar1", "beta": 1, "noise": {"snr": 5}}
    results = hd.run({**SPARSE, "dgp": dgp, "estimators": estimators, "replicates": 10})
    fits = results.replicates()
    fits["distance"] = ((fits[[f"x{j + 1}" for j in range(80)]] - 1) ** 2).sum(axis=1)
    least = fits.query("estimator == 'path'").groupby("replicate")[list(rules)].min()
    for loss, rule in rules.items():
        close(fits[fits.estimator == rule][loss], least[loss])
    assert "in-sample loss" in overall(results, "oracle", "mse").note
    assert "in-sample loss" in " ".join(repr(results).split())


@pytest.mark.parametrize("factor", [1e-3, 1e-30, 1e20])
def test_the_default_elastic_net_is_free_of_the_units_of_y(factor):
    data = pd.read_csv(INPUTS / "prices.csv")
    design, dollars = data.drop(columns="y"), data.y
    usual, other = (hd.fit(design, dollars * f, "elastic_net_1se") for f in (1, factor))
    close(other.coef, factor * usual.coef)
    values = usual.path.values
    close(values["l1"] / values["l2"], np.full(100, 2 * dollars.std(ddof=0)))
    assert hd.fit(design, dollars, "elastic_net", lam=5).alpha == 0.5


@pytest.mark.parametrize("method", ["lasso", "lar", "relaxed_lasso", "elastic_net"])
def test_an_automatic_grid_goes_on_while_its_end_could_win(method):
    data = pd.read_csv(INPUTS / "spectra.csv")
    fit = hd.fit(data, "y", method)
    lam = fit.path.values["lam"]
    long = hd.fit(
        data,
        "y",
        method,
        lam=lam.max() * np.geomspace(1, 1e-6, 298),
        **({"alpha": fit.alpha} if fit.alpha else {}),
    )
    assert fit.path.score.min() < 1.001 * long.path.score.min() < 0.05
    assert not any("edge" in note for note in fit.notes)


def test_a_grid_that_went_on_does_not_depend_on_the_block():
    dgp = {"n": 20, "p": 40, "beta": {"kind": "first", "s": 2}, "noise": {"sd": 0.3}}
    interval = {"kind": "bootstrap_percentile", "resamples": 19}
    estimators = {"lasso": {"interval": interval}, "elastic_net_1se": {}, "relaxed_lasso": {}}
    study = {**SPARSE, "dgp": dgp, "estimators": estimators, "replicates": 12}
    together, singly = (hd.run(study, [f"block_size={size}"]) for size in (12, 1))
    assert together.replicates().equals(singly.replicates())
    lengths = {
        len(hd.fit((one := hd.replay(singly.folder, r + 1)).X, one.y, "lasso").path.df)
        for r in range(12)
    }
    assert len(lengths) > 1


def test_only_an_edge_that_cuts_the_search_short_is_warned_of():
    def warns(response, method, **settings):
        fit = hd.fit(X, response, method, **settings)
        assert fit.edge
        return any("edge" in note for note in fit.notes)

    noise = y - hd.fit(X, y).predict(X)
    assert not any(warns(noise, method) for method in ("lasso", "ridge"))
    assert not any(warns(y, method, tune="naive") for method in ("lasso", "ridge"))
    assert warns(y, "ridge", lam=[1e3, 1e4]) and warns(noise, "ridge", lam=[1, 2])


@pytest.mark.parametrize("rule", ["cv", "loo", "holdout", "bic", "gcv"])
@pytest.mark.parametrize("method", ["mcp", "scad"])
def test_rounding_does_not_choose_within_a_flat_stretch(method, rule):
    """Over a range of penalties, these methods all give least squares on the same columns."""
    rng = np.random.default_rng(0)
    for _ in range(10):
        X = rng.normal(size=(30, 5))
        y = X[:, :2] @ [4, 4] + rng.normal(size=30)
        lam = hd.fit(X, y, method, tune=rule).tuning["lam"]
        reordered = hd.fit(X[:, ::-1], y, method, tune=rule).tuning["lam"]
        rescaled = hd.fit(X, 3 * y, method, tune=rule).tuning["lam"] / 3
        close([reordered, rescaled], [lam, lam])


def test_the_first_of_tied_scores_is_best():
    rows = {
        (2, 1 + 1e-15, 1, 3): 1,
        (2, 1 + 1e-9, 1, 3): 2,
        (2, -1, -1 - 1e-15, 3): 1,
        (2, 1e-300, 0, 0): 2,
        (np.inf, np.inf, np.inf, np.inf): 0,
    }
    assert Scores(np.array(list(rows))).best().tolist() == list(rows.values())
