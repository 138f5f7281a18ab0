"""Plug-ins for the design, the slopes, the noise, the whole process and the metrics."""

import numpy as np
import pytest
from external_support import DGP, SLOPES, run, write
from support import agrees, close, overall, row

import hdreg_sim as hd
from hdreg_sim.report.ademp import methods_section
from hdreg_sim.report.labels import Labels

CODE = """
def coins(rng, n, p, chance=0.5):
    return rng.random((n, p)) < chance

def coin_moments(p, chance):
    return {"mean": chance, "covariance": chance * (1 - chance) * np.eye(p)}

def slopes(rng, p, sd=1):
    return rng.normal(0, sd, p)

def signs(rng, n):
    return rng.choice([-1, 1], n)

def wide(rng, n, sd):
    return sd * signs(rng, n)

def echo(rng, n, X, mean):
    return X[:, 2] - mean

def mismeasured(rng, n, error_sd=1.0, noise="unused"):
    x = rng.normal(size=(n, 1))
    X = x + error_sd * rng.normal(size=(n, 1))
    return {"X": X, "y": 2 * x[:, 0] + rng.normal(size=n), "beta": [2]}

def linear(rng, n, ratio=0.1, redraw=False, bend=0):
    p = int(n * ratio)
    beta, X = rng.normal(size=p) if redraw else np.ones(p), rng.normal(size=(n, p))
    mean = 3 + X @ beta + bend * (X[:, 0] ** 2 - 1)
    y = mean + 2 * rng.normal(size=n)
    return {"X": X, "y": y, "beta": beta, "intercept": 3, "mean": mean, "sigma": 2}

def spoilt(rng, n, change):
    return {**linear(rng, n), **change}

def old_style(estimate, truth):
    return ((estimate - truth) ** 2).sum()

def risk_again(fit, truth):
    error = fit["coef"] - truth["beta"]
    return (fit.intercept - truth.intercept) ** 2 + error @ truth.covariance @ error

def covers(b, beta, fit):
    return np.mean((fit.lower[1:] <= beta) & (beta <= fit.upper[1:]))

def count(fit):
    return fit.selected.sum()

def misspelt(fit):
    return fit.lowr

def reversed_(truth, estimate):
    return 0

def seeds_itself(rng, n):
    return linear(np.random.default_rng(1), n)

def n_first(n, rng):
    return linear(rng, n)

def straight(rng, n, ratio=0.1):
    return linear(rng, n, ratio)

def vector(b, beta):
    return b
"""


@pytest.fixture(autouse=True)
def code(in_a_scratch_folder):
    write(CODE)


COINS = {"_target_": "own.coins", "chance": 0.3}


@pytest.mark.parametrize("moments", ["own.coin_moments", {"mean": 0.3, "covariance": 0.21}])
def test_declared_moments_give_the_exact_risk_and_change_no_draw(moments):
    design = {**COINS, "moments": moments}
    fits = run(["ols"], dgp={**DGP, "design": design}, metrics=["risk"]).replicates()
    error = fits[SLOPES].to_numpy() - DGP["beta"]
    close(fits.loss, (fits.intercept - 1 + 0.3 * error.sum(1)) ** 2 + 0.21 * (error**2).sum(1))
    undeclared = run(["ols"], dgp={**DGP, "design": COINS}).replicates()
    assert fits[SLOPES].equals(undeclared[SLOPES])
    dgp = {**DGP, "design": design, "noise": {"snr": 2}}
    results = run(["ols"], dgp=dgp, noise_variance=True, replicates=400)
    agrees(overall(results, "ols", "bias", term="sigma2"), 0)
    close(hd.replay(results.folder, 1).simulation.samples.truth.sigma2, 0.21 * 5 / 2)


@pytest.mark.parametrize(
    ("moments", "words"),
    [
        ({"covariance": 1}, "give {mean"),
        ({"mean": [0, 0], "covariance": 1}, "'mean' must be a finite number, or 4"),
        ({"mean": 0, "covariance": np.triu(np.ones((4, 4)))}, "not symmetric"),
        ({"mean": 0, "covariance": 1 - np.eye(4)}, "negative variance"),
    ],
)
def test_impossible_moments_are_refused(moments, words):
    with pytest.raises(hd.InputError, match=words):
        run(["ols"], dgp={**DGP, "design": {**COINS, "moments": moments}})


def test_slopes_are_drawn_once_or_in_each_replicate():
    def fitted(**more):
        dgp = {
            "n": 9,
            "p": 4,
            "beta": {"_target_": "own.slopes", "sd": 5, **more},
            "noise": {"sd": 0},
        }
        results = run(["ols"], dgp=dgp, replicates=200)
        assert overall(results, "ols", "mse").value < 1e-20
        return results.replicates()[SLOPES].to_numpy()

    assert fitted().std(0).max() < 1e-10
    assert abs(fitted(redraw=True).std() - 5) < 0.5


def errors(noise, **settings):
    results = run(["ols"], dgp={**DGP, "noise": noise}, replicates=1, **settings)
    again = hd.replay(results.folder, 1)
    return again.X, again.y, again.y - 1 - again.X @ DGP["beta"]


def test_noise_is_scaled_or_taken_as_it_is():
    close(abs(errors({"_target_": "own.signs", "snr": 7 / 4}, metrics=["pve"])[2]), 2)
    close(abs(errors({"_target_": "own.wide", "sd": 3})[2]), 3)
    X, y, _ = errors({"_target_": "own.echo"})
    close(y, X[:, 2])
    for settings in ({"metrics": ["pve"]}, {"noise_variance": True}):
        with pytest.raises(hd.InputError, match="needs the noise's true variance"):
            errors({"_target_": "own.signs"}, **settings)


def test_no_closed_form_rests_on_a_plug_in_s_noise():
    dgp = {**DGP, "noise": {"_target_": "own.signs", "sd": 1}}
    assert run(["ols"], dgp=dgp).summary.exact.isna().all()


def test_measurement_error_attenuates_the_slope():
    dgp = {"_target_": "own.mismeasured", "n": 200}
    sweep = {"dgp.error_sd": [0.5, 1], "dgp.noise": ["word"]}
    results = run(["ols"], dgp=dgp, sweep=sweep, replicates=300, test_rows=2)
    for sd in (0.5, 1):
        found = row(results.summary, dgp_error_sd=sd, term="x1", metric="bias")
        agrees(found, 2 / (1 + sd**2) - 2)
    text = " ".join(
        " ".join(lines) for lines in methods_section(results, Labels(is_readable=False)).values()
    )
    assert "_target_ = own.mismeasured" in text and "X beta + noise" not in text
    assert hd.load(results.folder).summary.equals(results.summary)


@pytest.mark.parametrize("redraw", [False, True])
def test_a_generator_s_risk_is_that_of_least_squares(redraw):
    """Its p depends on n, so the test rows must come from calls with the same n."""
    dgp = {"_target_": "own.linear", "n": 40, "redraw": redraw}
    results = run(
        ["ols"], dgp=dgp, metrics=["risk", "pve", "coverage"], replicates=400, test_rows=99
    )
    agrees(overall(results, "ols", "risk"), 4 * (1 / 40 + (1 + 1 / 40) * 4 / (40 - 4 - 2)))
    agrees(overall(results, "ols", "coverage"), 0.95)


def test_a_mean_that_is_not_linear_counts_in_the_risk():
    dgp = {"_target_": "own.linear", "n": 2000, "ratio": 0.001, "bend": 3}
    found = overall(run(["ols"], dgp=dgp, metrics=["risk"], replicates=40), "ols", "risk")
    agrees(found, 18)  # 9 var(x^2), and a little for estimating
    unknown = run(["ols"], dgp={**dgp, "redraw": True}, metrics=["risk"], replicates=2)
    assert np.isnan(overall(unknown, "ols", "risk").value)


def test_a_generator_is_the_same_on_any_workers():
    settings = {"dgp": {"_target_": "own.linear", "n": 30}, "metrics": ["mse", "risk"]}
    estimators = {"ridge": {"tune": "validation"}}
    one = run(estimators, **settings)
    two = run(estimators, **settings, backend="loky", n_jobs=2, block_size=3)
    assert (one.folder / "summary.csv").read_bytes() == (two.folder / "summary.csv").read_bytes()
    with pytest.raises(hd.RunError, match="no second sample"):
        run(estimators, dgp={**settings["dgp"], "redraw": True})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"beta": None}, "no 'beta'"),
        ({"beta": [1]}, "'beta' must be 4 numbers"),
        ({"y": [1, 2]}, "'y' must be 40 numbers"),
        ({"sd": 1}, "unknown key 'sd'"),
        ({"sigma": -1}, "negative"),
        ({"intercept": "one"}, "'intercept' must be numbers"),
    ],
)
def test_a_generator_s_wrong_form_is_named(change, words):
    with pytest.raises(hd.RunError, match=f"own.spoilt failed: .*{words}.*It must return"):
        run(["ols"], dgp={"_target_": "own.spoilt", "n": 40, "change": change})


def test_a_generator_can_replace_a_study_s_process():
    overrides = ["dgp._target_=own.linear", "replicates=2", "report=false", "backend=sequential"]
    entry = hd.run("collinear", overrides).plan[0]
    assert (entry.n, entry.p) == (30, 3)
    with pytest.raises(hd.InputError, match="a generator needs 'n'"):
        run(["ols"], dgp={"_target_": "own.linear"})
    with pytest.raises(hd.InputError, match="return 'sigma' from the generator"):
        run(["ols"], dgp={"_target_": "own.mismeasured", "n": 9}, metrics=["pve"])


def test_metrics_see_the_record_and_the_truth():
    same = {"old_style": "mse", "risk_again": "risk", "covers": "coverage", "count": "size"}
    metrics = [*same.values(), *({"_target_": f"own.{name}"} for name in same)]
    results = run({"lasso": {"interval": "naive_t"}}, metrics=metrics)
    for theirs, ours in same.items():
        close(*(overall(results, "lasso", name)[["value", "mcse"]] for name in (theirs, ours)))


def test_a_metric_s_faults_are_named():
    with pytest.raises(hd.RunError, match=r"own\.vector failed: it must return one number"):
        run(["ols"], metrics=[{"_target_": "own.vector"}])
    with pytest.raises(hd.RunError, match="there is no 'lowr'; there are coef"):
        run(["lasso"], metrics=[{"_target_": "own.misspelt"}])
    with pytest.raises(hd.InputError, match="has nothing for 'estimate'"):
        run(["lasso"], metrics=[{"_target_": "own.reversed_"}])


def test_a_metric_is_empty_where_a_fit_lacks_what_it_reads():
    estimators = {
        "ols": {},
        "lasso": {},
        "near": {"_target_": "sklearn.neighbors.KNeighborsRegressor"},
    }
    results = run(estimators, metrics=[{"_target_": f"own.{name}"} for name in ("covers", "count")])
    values = results.summary.pivot(index="estimator", columns="metric", values="value")
    assert values.loc[["ols", "lasso", "near"], ["covers", "count"]].isna().to_numpy().tolist() == [
        [False, False], [True, False], [True, True],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "words"), [("seeds_itself", "must not set a seed"), ("n_first", "generator first")]
)
def test_a_generator_s_usual_slips_are_refused(name, words):
    with pytest.raises(hd.InputError, match=words):
        run(["ols"], dgp={"_target_": f"own.{name}", "n": 20})


def test_another_generator_keeps_the_arguments_that_it_has():
    dgp = {"_target_": "own.linear", "n": 20, "ratio": 0.2, "bend": 1}
    sweep = {"dgp._target_": ["own.linear", "own.straight"]}
    assert [entry.p for entry in run(["ols"], dgp=dgp, sweep=sweep).plan] == [4, 4]
