"""Random and arranged slopes, and whatever must follow each replicate's own truth."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import close, overall

import hdreg_sim as hd
from hdreg_sim.study.definition import load_study


def process(p, **beta):
    return (
        load_study({"dgp": {"n": 5, "p": p, "beta": beta}}, ["estimators=[ols]"])
        .scenarios[0]
        .process
    )


def slopes(p, **beta):
    return process(p, **beta).coefficients()[0, 1:]


def redrawn(p, count, **beta):
    return process(p, redraw=True, **beta).truth(range(count)).coef[:, 1:]


def test_arranged_slopes():
    assert list(slopes(5, kind="linear", s=3, value=3, last=1, places="spread")) == [3, 0, 2, 0, 1]
    assert list(slopes(4, kind="spread", s=2, places="first")) == [1, 1, 0, 0]
    assert list(slopes(4, kind="decay", s=2, places="spread")) == [1, 0.5, 0.25, 1]
    assert list(slopes(4, kind="list", values=[0, -2, 0, 1], signs="alternating")) == [0, 2, 0, -1]
    assert list(slopes(4, kind="power", power=2, s=2, lead=[7])) == [7, 1, 0.25, 0]
    close(slopes(3, kind="list", values=[3, -4], norm=10, signs="Positive", lead=-1), [-1, 6, 8])


@pytest.mark.parametrize(
    ("beta", "law"),
    [
        ({"kind": "uniform", "low": -1, "high": 3}, stats.uniform(-1, 4)),
        ({"kind": "laplace", "sd": 2}, stats.laplace(scale=2**0.5)),
        ({"kind": "normal", "least": 3, "signs": "positive"}, stats.halfnorm(3)),
        ({"kind": "uniform", "signs": "random"}, stats.uniform(-1, 2)),
    ],
)
def test_random_slopes_have_their_law(beta, law):
    drawn = redrawn(10, 5000, s=4, places="random", **beta)
    assert ((drawn != 0).sum(1) == 4).all()
    assert stats.kstest(drawn[drawn != 0], law.cdf).pvalue > 1e-3
    assert stats.chisquare((drawn != 0).sum(0)).pvalue > 1e-3
    assert np.array_equal(
        drawn[4321],
        process(10, s=4, places="random", redraw=True, **beta).truth(range(4321, 4322)).coef[0, 1:],
    )


@given(
    st.sampled_from(
        ["first", "spread", "linear", "decay", "power", "normal", "uniform", "laplace"]
    ),
    st.sampled_from(["first", "spread", "random"]),
    st.sampled_from(["positive", "alternating", "random"]),
    st.integers(1, 9),
    st.integers(0, 9),
)
def test_arranging_keeps_the_sizes(kind, places, signs, s, more):
    plain = slopes(s + more, kind=kind, s=s)
    arranged = slopes(s + more, kind=kind, s=s, places=places, signs=signs, norm=2)
    close(np.linalg.norm(arranged), 2)
    assert np.count_nonzero(arranged) == np.count_nonzero(plain)
    if kind not in ("normal", "uniform", "laplace"):
        close(np.sort(np.abs(arranged)), np.sort(np.abs(plain)) * 2 / np.linalg.norm(plain))


MOVING = {
    "n": 30,
    "p": 8,
    "design": {"kind": "ar1", "rho": 0.7},
    "beta": {"kind": "uniform", "low": 1, "high": 2, "s": 3, "places": "random", "redraw": True},
    "noise": {"snr": 3},
}


def test_the_support_the_snr_and_the_metrics_follow_each_replicate():
    study = {
        "dgp": MOVING,
        "estimators": {
            "oracle": {"method": "ols", "columns": "support"},
            "kept": {"method": "lasso", "keep": "support", "lam": 1e6},
            "lasso": {},
        },
        "metrics": ["mse", "exact_recovery", "coverage"],
        "replicates": 300,
        "report": False,
    }
    results = hd.run(study)
    names = [f"x{j}" for j in range(1, 9)]
    fits = results.replicates(estimator="oracle")
    truth = fits[[f"truth[{name}]" for name in names]].to_numpy()
    assert len({tuple(own) for own in truth != 0}) > 40
    covariance = 0.7 ** np.abs(np.subtract.outer(range(8), range(8)))
    close(fits.sigma2, (truth @ covariance * truth).sum(1) / 3)
    one, active = hd.replay(results.folder, 17), truth[16] != 0
    expected = np.linalg.lstsq(np.insert(one.X[:, active], 0, 1, axis=1), one.y)[0]
    close(fits[names].to_numpy()[16, active], expected[1:])
    close(results.replicates(estimator="kept")[names], fits[names])
    assert overall(results, "oracle", "exact_recovery").value == 1
    assert overall(results, "oracle", "coverage", term="active").value == pytest.approx(
        0.95, abs=0.03
    )
    singly = hd.run(study, ["block_size=1", "n_jobs=1"])
    assert singly.summary.equals(results.summary)


def test_a_plug_in_s_slopes_can_be_arranged_unless_it_takes_the_key_itself():
    Path("own.py").write_text(
        "def two(rng, p):\n    return [3, 4] + [0] * (p - 2)\n"
        "def normed(rng, p, norm):\n    return [norm] * p\n"
    )
    close(slopes(3, _target_="own.two", places="spread", norm=1), [0.6, 0, 0.8])
    close(slopes(2, _target_="own.normed", norm=5), [5, 5])


def test_a_new_kind_that_cannot_redraw_has_the_samples_that_it_had_alone():
    study = {
        "dgp": {"n": 9, "p": 5, "beta": {"kind": "normal", "redraw": True}},
        "estimators": "ols",
    }
    changed = load_study(study, ["dgp.beta.kind=first"]).scenarios[0]
    assert (
        changed.key
        == load_study({**study, "dgp": {"n": 9, "p": 5, "beta": "first"}}).scenarios[0].key
    )


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["dgp.beta.places=first", "dgp.beta.kind=first", "dgp.beta.redraw=true"], "is random"),
        (["dgp.beta.places=last"], "'first', 'spread' or 'random'"),
        (["dgp.beta.low=2"], "must be below"),
        (["dgp.beta.lead=[1,1,1,1,1,1]"], "s = 3 is more"),
        (["dgp.beta={kind:first,value:0,norm:1}"], "cannot be scaled"),
        (["tests={true:[support]}"], "fixed"),
        (["estimators={a:{method:ridge,tune:path,columns:support}}"], "fixed"),
        (["dgp.noise={kind:t,df:2}"], "give scale, not snr"),
        (["dgp.design.margin=4"], "multiple"),
        (["dgp.design={margin:binary,df:5}"], "only one of margin and df"),
        (["dgp.design.margin=binry"], "Did you mean 'binary'"),
    ],
)
def test_what_cannot_be_drawn_is_refused(overrides, words):
    with pytest.raises(hd.InputError, match=words):
        load_study({"dgp": MOVING, "estimators": ["ols"]}, overrides)
