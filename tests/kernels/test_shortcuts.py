"""Paths look at few columns, and reuse factors. Every point must still be optimal."""

import numpy as np
import pytest

from hdreg_sim.fitting.training import reduce
from hdreg_sim.kernels.elastic_net import elastic_net
from hdreg_sim.kernels.homotopy import LAR, LASSO, POSITIVE, STAGEWISE
from hdreg_sim.kernels.reduction import NO_FOLD
from hdreg_sim.methods.following import follow


def reduced(X, y, keeps_bits=False):
    return reduce(
        X[None], y[None], np.zeros((1, len(X)), np.int64), np.array([NO_FOLD]),
        standardize=False, intercept=True, keeps_bits=keeps_bits,
    )  # fmt: skip


def net(sets, weights, l1, l2):
    slopes, finished = np.zeros((1, sets.p, l1.shape[1])), np.empty(1, bool)
    elastic_net(
        sets.Z, sets.z, sets.gram, sets.xy, sets.length, weights, l1, l2, slopes, finished,
        sets.keeps_bits,
    )  # fmt: skip
    assert finished[0]
    return slopes[0]


def problem(seed, keeps_bits=False):
    """Columns of unequal lengths, some of them copies, constant, or useful only in a pair."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(5, 45))
    p = int(n * rng.choice([1.2, 3, 12])) + 12
    X = rng.normal(size=(n, p)) + rng.choice([0, 0, 2]) * rng.normal(size=(n, 1))
    X[:, 9] = X[:, 8] + 0.1 * rng.normal(size=n)
    y = X[:, :5].sum(1) + 20 * (X[:, 9] - X[:, 8]) + rng.choice([0, 1, 10]) * rng.normal(size=n)
    X *= np.exp(rng.choice([0, 1]) * rng.normal(size=p))
    X[:, 7], X[:, 11] = X[:, 3], 1.0
    sets = reduced(X, y, keeps_bits)
    shares = np.geomspace(0.99, rng.choice([1e-2, 1e-5]), rng.choice([2, 7, 60]))
    return sets, 2 * np.abs(sets.xy).max() * shares[None]


def breach(sets, slopes, l1, l2=0.0):
    """The most by which the optimality conditions fail, as a share of the largest |x'y|."""
    Z, z = sets.Z[0], sets.z[0]
    pull = 2 * (Z.T @ (z[:, None] - Z @ slopes) - l2 * slopes) / l1
    excess = np.where(slopes == 0, np.abs(pull) - 1, np.abs(pull - np.sign(slopes)))
    return (excess * l1 / 2).max() / np.abs(sets.xy).max()


@pytest.mark.parametrize("first", [0, 100])
def test_the_lasso_and_the_elastic_net_are_optimal(first):
    for seed in range(first, first + 100):
        sets, lam = problem(seed)
        found = follow(sets, LASSO, lam)
        assert found.finished[0] and breach(sets, found.slopes[0], lam) < 1e-9, seed
        rng = np.random.default_rng(seed)
        weights, l2 = rng.uniform(0.3, 1, sets.xy.shape), lam * rng.choice([0.01, 1, 30])
        assert breach(sets, net(sets, weights, lam, l2), weights.T * lam, l2) < 1e-9, seed


@pytest.mark.parametrize("shape", [(400, 60), (150, 120), (70, 300)])
@pytest.mark.parametrize("spread", [0, 3])
@pytest.mark.parametrize("ratio", [1e-4, 0.1])
def test_a_factor_that_is_kept_over_several_penalties_costs_no_digits(shape, spread, ratio):
    rng = np.random.default_rng(spread)
    X = rng.normal(size=shape)
    y = X[:, :5].sum(1) + rng.normal(size=len(X))
    X *= 10 ** rng.uniform(0, spread, shape[1])
    sets = reduced(X, y)
    l1 = 2 * np.abs(sets.xy).max() * np.geomspace(0.99, 1e-5, 100)[None]
    slopes = net(sets, np.ones(sets.xy.shape), l1, ratio * l1)
    assert breach(sets, slopes, l1, ratio * l1) < 1e-9
    for b, penalty in zip(slopes.T, l1[0]):
        Z, signs = sets.Z[0][:, b != 0], np.sign(b[b != 0])
        system = Z.T @ Z + ratio * penalty * np.eye(len(signs))
        expected = np.linalg.solve(system, Z.T @ sets.z[0] - penalty / 2 * signs)
        assert np.abs(b[b != 0] - expected).max() < 1e-8 * np.abs(expected).max()


@pytest.mark.parametrize("kind", [LAR, STAGEWISE, POSITIVE])
def test_their_relatives_fit_as_with_every_column_watched(kind):
    for seed in range(60):
        (sets, lam), (plain, _) = problem(seed), problem(seed, keeps_bits=True)
        found, expected = (sets.Z[0] @ follow(own, kind, lam).slopes[0] for own in (sets, plain))
        assert np.allclose(found, expected, rtol=0, atol=1e-8 * np.abs(sets.z).max()), seed
