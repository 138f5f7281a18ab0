"""Each design, slope pattern and noise has the moments that it states."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.linalg import block_diag, toeplitz
from support import close

from hdreg_sim.dgp.catalogue import DESIGNS, NOISES
from hdreg_sim.engine.simulation import Simulation
from hdreg_sim.fitting.splits import fold_labels
from hdreg_sim.study.definition import load_study

EQUAL = 0.4 * np.eye(2) + 0.6
GIVEN = [[2, 1, 0], [1, 3, -1], [0, -1, 1]]
LOADINGS = np.array([[0.6, 0.3], [0.5, -0.5], [0, 0.9]])
# Each design with its covariance, where that has a formula of its own.
CASES = [
    ("gaussian", np.eye(5)),
    ({"kind": "uniform", "low": -1, "high": 5}, 3 * np.eye(5)),
    ({"kind": "near_copy", "sd": 0.5}, 1 + np.diag([0, 0.25, 0.25])),
    ({"kind": "ar1", "rho": -0.7}, toeplitz((-0.7) ** np.arange(5))),
    ({"kind": "ar1", "rho": 0.5, "df": 9}, toeplitz(0.5 ** np.arange(5))),
    ({"kind": "treatment", "share": 0.8}, np.array([[5, 2], [2, 1]])),
    ({"kind": "t", "df": 8}, np.eye(3)),
    ({"kind": "equicorrelated", "rho": -0.2}, 1.2 * np.eye(5) - 0.2),
    ({"kind": "blocks", "rho": 0.6, "size": 2}, block_diag(EQUAL, EQUAL, 1)),
    ({"kind": "blocks", "rho": 0.6, "size": 2, "count": 1}, block_diag(EQUAL, np.eye(3))),
    ({"kind": "factors", "k": 1, "share": 0.6}, 0.4 * np.eye(4) + 0.6),
    (
        {"kind": "factors", "loadings": LOADINGS},
        LOADINGS @ LOADINGS.T + np.diag(1 - (LOADINGS**2).sum(1)),
    ),
    ({"kind": "covariance", "matrix": GIVEN}, np.array(GIVEN)),
    ({"kind": "spectrum", "values": [3, 1]}, np.array([[2, 1], [1, 2]])),
    ({"kind": "spectrum", "power": 1, "rotate": False}, np.diag([18, 9, 6]) / 11),
    (
        {"kind": "ar1", "rho": -0.7, "margin": "binary"},
        np.arcsin(toeplitz((-0.7) ** np.arange(5))) / 2 / np.pi,
    ),
    ({"kind": "gaussian", "margin": 3}, block_diag(*[np.eye(2) / 3 - 1 / 9] * 2)),
    (
        {"kind": "blocks", "rho": 0.6, "size": 2, "margin": {"kind": "lognormal", "sd": 0.25}},
        np.exp(1 / 16) * np.expm1(1 / 16 * block_diag(EQUAL, EQUAL, 1)),
    ),
    ({"kind": "covariance", "matrix": GIVEN, "margin": {"kind": "binary", "share": 0.2}}, None),
    ({"kind": "covariance", "matrix": GIVEN, "margin": 4}, None),
    ({"kind": "matrix", "values": GIVEN, "resample": True}, np.cov(np.transpose(GIVEN), bias=True)),
    (
        {"kind": "one_way", "sizes": [1, 2, 5], "resample": True},
        np.array([[12, -10], [-10, 15]]) / 64,
    ),
    ({"kind": "two_way", "levels": [2, 3]}, None),
    ({"kind": "ancova", "shift": 2}, None),
    ({"kind": "data", "file": "prostate", "resample": True}, None),
]


def process(**dgp):
    return load_study({"dgp": {"beta": 1, **dgp}, "estimators": ["ols"]}).scenarios[0].process


def test_every_design_has_a_case():
    assert {case if isinstance(case, str) else case["kind"] for case, _ in CASES} == set(DESIGNS)


@pytest.mark.parametrize(("design", "covariance"), CASES, ids=lambda v: str(v)[:25])
def test_designs_have_their_stated_moments(design, covariance):
    made = process(
        n=600,
        design=design,
        noise={"snr": 2},
        **({} if covariance is None else {"p": len(covariance)}),
    )
    stated = made.design.times_covariance(np.eye(made.p))
    if covariance is not None:
        close(stated, covariance, 1e-12)
    sd = np.sqrt(np.diag(stated))
    for samples in (made.draw(range(200)), made.draw(range(200), "test")):
        X = samples.X.reshape(-1, made.p)
        assert np.abs((X.mean(0) - made.design.mean(made.p)) / sd).max() < 0.015
        close(np.cov(X.T) / np.outer(sd, sd), stated / np.outer(sd, sd), 0.025)
        assert samples.mean.var() / (samples.y - samples.mean).var() == pytest.approx(2, rel=0.03)


@pytest.mark.parametrize(
    ("noise", "law"),
    [
        ({"kind": "gaussian"}, stats.norm()),
        ({"kind": "t", "df": 6}, stats.t(6, scale=np.sqrt(4 / 6))),
        ({"kind": "laplace"}, stats.laplace(scale=0.5**0.5)),
        ({"kind": "skewed", "skewness": -1}, stats.pearson3(-1)),
        ({"kind": "contaminated"}, None),
        ({"kind": "heteroscedastic"}, None),
        ({"kind": "ar1", "rho": -0.3}, None),
        ({"kind": "residuals", "values": [1, 2, 9]}, None),
    ],
)
def test_noise_has_its_variance_and_shape(noise, law):
    assert noise["kind"] in NOISES
    samples = process(n=500, p=3, noise={**noise, "r2": 0.75}).draw(range(400))
    errors = (samples.y - samples.mean).ravel()  # the signal's variance is 3, so theirs is 1
    assert abs(errors.mean()) < 0.01 and errors.var() == pytest.approx(1, rel=0.05)
    if law:
        assert stats.kstest(errors, law.cdf).pvalue > 1e-3
    if noise["kind"] == "heteroscedastic":
        assert np.polyfit(samples.X[..., 0].ravel(), np.log(np.abs(errors)), 1)[0] == pytest.approx(
            0.5, abs=0.02
        )


@pytest.mark.parametrize("margin", [{"kind": "binary", "share": 0.3}, "lognormal", 3, 4])
@pytest.mark.parametrize(
    "design", ["ar1", "equicorrelated", "blocks", "factors", "near_copy", "treatment", "spectrum"]
)
def test_a_margin_s_covariance_is_that_of_the_written_out_design(design, margin):
    latent = process(n=2, p=7, design=design).covariance()
    whole = process(n=2, design={"kind": "covariance", "matrix": latent, "margin": margin})
    made = process(n=2, p=whole.p, design={"kind": design, "margin": margin})
    close(made.covariance(), whole.covariance(), 1e-12)


@given(st.floats(0.02, 0.98), st.floats(-0.99, 0.99))
def test_a_binary_margin_against_integration(share, rho):
    design = {"kind": "ar1", "rho": rho, "margin": {"kind": "binary", "share": share}}
    cut = stats.norm.isf(share)
    both = integrate.quad(lambda r: np.exp(-(cut**2) / (1 + r)) / np.sqrt(1 - r**2), 0, rho)[0]
    close(process(n=2, p=2, design=design).covariance()[0], [share * (1 - share), both / 2 / np.pi])


def test_factor_levels_are_terms():
    made = process(n=50, p=4, design={"kind": "ar1", "margin": 3})
    assert made.design.names(4) == ("x1_2", "x1_3", "x2_2", "x2_3")
    assert made.design.terms(4)[0] == {"x1": [0, 1], "x2": [2, 3]}
    assert set(made.draw(range(1)).X[0, :, :2].sum(1)) == {0, 1}


def test_the_scales_of_t_contaminated_and_autocorrelated_noise():
    def errors(**noise):
        samples = process(n=500, p=1, noise=noise).draw(range(400))
        return samples.y - samples.mean, samples.truth.sigma2[0]

    for df, variance in ((1, np.nan), (2, np.nan), (6, 13.5)):
        drawn, sigma2 = errors(kind="t", df=df, scale=3)
        assert stats.kstest(drawn.ravel(), stats.t(df, scale=3).cdf).pvalue > 1e-3
        assert sigma2 == pytest.approx(variance, nan_ok=True)
    drawn, sigma2 = errors(kind="contaminated", sd=2, share=0.1, scale=5, adds=True)
    law = stats.norm(scale=[[2], [10]])
    assert stats.kstest(drawn.ravel(), lambda x: [0.9, 0.1] @ law.cdf(x)).pvalue > 1e-3
    close(sigma2, 13.6)
    drawn, _ = errors(kind="ar1", rho=0.8, sd=2)
    close(np.cov(drawn.reshape(-1, 4).T), 4 * toeplitz(0.8 ** np.arange(4)), 0.02)
    assert drawn[:, 0].std() == pytest.approx(2, rel=0.1)


def test_slope_patterns():
    def slopes(p, **beta):
        return process(n=5, p=p, beta=beta).coefficients()[0, 1:]

    assert list(np.flatnonzero(slopes(100, kind="spread")) + 1) == [1, 26, 50, 75, 100]
    assert list(slopes(4, kind="first", s=2)) == [1, 1, 0, 0]
    assert list(slopes(4, kind="linear", s=3)) == [10, 5.25, 0.5, 0]
    assert list(slopes(4, kind="decay", s=2)) == [1, 1, 0.5, 0.25]
    assert slopes(20_000, kind="normal", sd=3).std() == pytest.approx(3, rel=0.02)
    redrawn = (
        process(n=5, p=3, beta={"kind": "normal", "s": 2, "redraw": True}).truth(range(5000)).coef
    )
    close(redrawn.std(0), [0, 1, 1, 0], 0.04)


def test_a_fixed_design_keeps_x_and_redraws_the_noise():
    samples = process(n=9, p=2, fixed_design=True).draw(range(2))
    assert np.array_equal(*samples.X) and not np.array_equal(*samples.y)


def test_structured_covariances_never_form_a_square_matrix():
    for kind in ("ar1", "equicorrelated", "blocks", "factors", "near_copy"):
        assert (
            process(n=2, p=300_000, design=kind, noise={"snr": 1}).draw(range(1)).truth.signal[0]
            > 300_000
        )
    for kind in ("gaussian", "ar1", "blocks"):
        made = process(n=2, p=300_000, design={"kind": kind, "margin": 3}, noise={"snr": 1})
        assert made.draw(range(1)).truth.signal[0] > 30_000


@given(st.integers(0, 400), st.integers(1, 300), st.sampled_from([3, 70, 900]))
def test_a_replicate_does_not_depend_on_its_block(start, count, n):
    made = process(
        n=n,
        p=2,
        design={"kind": "factors", "df": 5},
        beta={"kind": "normal", "redraw": True},
        noise={"kind": "contaminated", "snr": 1},
    )
    last = range(start + count - 1, start + count)
    assert np.array_equal(made.draw(range(start, start + count)).y[-1], made.draw(last).y[0])


def test_the_random_streams_are_pinned():
    """If this fails, published studies no longer reproduce."""
    scenario = load_study("collinear").scenarios[0]
    samples = scenario.process.draw(range(1999, 2000))
    assert samples.X[0, 0].tolist() == pytest.approx(
        [-0.1084134215351406, -0.2092070463846319], rel=1e-14
    )
    assert samples.y[0, -1] == pytest.approx(3.4024874044393676, rel=1e-14)
    folds = fold_labels(Simulation(scenario, range(1999, 2000)).block, 10)
    assert folds[0, :8].tolist() == [0, 7, 5, 6, 3, 6, 8, 5]
