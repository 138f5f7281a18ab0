"""Eigenvalues by our own kernel, and their mending, against matrices with a known SVD."""

import numpy as np
import pytest

import hdreg_sim as hd
from hdreg_sim.fitting.decompositions import eigen, eigen_along, mended


def with_singular_values(singular, p, seed=0):
    rng = np.random.default_rng(seed)
    U = np.linalg.qr(rng.normal(size=(len(singular),) * 2))[0]
    V = np.linalg.qr(rng.normal(size=(p, len(singular))))[0]
    return (U * singular) @ V.T


@pytest.mark.parametrize("m", [1, 2, 3, 7, 8, 9, 16, 33, 90])
def test_each_item_gets_its_own_eigenvalues_whatever_its_company(m):
    spectra = [np.ones(m), np.geomspace(1, 1e-8, m), np.zeros(m), np.arange(m) // 3 * 1e60]
    spectra += [np.random.default_rng(m).random(m) for _ in range(3)]
    A = np.array([Z @ Z.T for Z in (with_singular_values(own, m) for own in spectra)])
    z = np.random.default_rng(0).normal(size=(len(A), m))
    d, along, U = eigen_along(A, z, np.eye(m))
    for i, singular in enumerate(spectra):
        error = 1e-13 * singular.max() ** 2 + 1e-300
        assert np.allclose(d[i], np.sort(singular)[::-1] ** 2, rtol=0, atol=error)
        assert np.allclose((U[i] * d[i]) @ U[i].T, A[i], rtol=0, atol=error)
        assert np.allclose(U[i].T @ U[i], np.eye(m), rtol=0, atol=1e-13)
        assert np.allclose(along[i], z[i] @ U[i], rtol=0, atol=1e-13)
        alone = eigen_along(A[i : i + 1], z[i : i + 1], np.eye(m))
        assert np.array_equal(alone[0][0], d[i]) and np.array_equal(alone[2][0], U[i])


@pytest.mark.parametrize("least", [1e-4, 1e-8, 1e-11])
@pytest.mark.parametrize(("rows", "p"), [(60, 60), (70, 200), (210, 220)])
def test_mended_eigenvalues_have_the_digits_of_an_svd(rows, p, least):
    singular = np.geomspace(1, least, rows)
    Z = with_singular_values(singular, p)
    (d,), (U,) = eigen((Z @ Z.T)[None], keeps_bits=False)
    d, U, axes = mended(Z, np.linalg.norm(Z, axis=0), d, U, keeps_bits=False)
    assert np.allclose(np.sqrt(d), singular, rtol=1e-9, atol=1e-15)
    V = axes / np.sqrt(d)
    assert np.allclose(V.T @ V, np.eye(rows), rtol=0, atol=1e-8 + 1e-15 / least)
    assert np.allclose(U @ axes.T, Z, rtol=0, atol=1e-11)


@pytest.mark.parametrize("lam", [1e-9, 1e-3])
def test_ridge_on_a_nearly_singular_design_is_least_squares_on_added_rows(lam):
    X = with_singular_values(np.geomspace(1, 1e-7, 80), 120)
    y = np.random.default_rng(1).normal(size=80)
    Z = (X - X.mean(0)) / X.std(0)
    added = np.vstack([Z, np.sqrt(lam) * np.eye(120)])
    expected = np.linalg.lstsq(added, np.append(y - y.mean(), np.zeros(120)))[0]
    found = hd.fit(X, y, "ridge", lam=lam).coef * X.std(0)
    assert np.abs(found - expected).max() < 1e-8 * np.abs(expected).max()


@pytest.mark.parametrize("copies", [0, 5])
def test_pls_scores_wide_folds_as_refits_would(copies):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(23, 120)) + rng.normal(size=(23, 1))
    X[:copies] = X[copies : 2 * copies]
    y, labels, sizes = X[:, :3].sum(1) + rng.normal(size=23), np.arange(23) % 4, range(7)
    errors = np.zeros(len(sizes))
    for held in (labels == fold for fold in range(4)):
        for k in sizes:
            predicted = hd.fit(X[~held], y[~held], "pls", k=k).predict(X[held])
            errors[k] += ((y[held] - predicted) ** 2).sum() / 23
    found = hd.fit(X, y, "pls", k=list(sizes), folds=labels)
    assert np.allclose(found.path.score, errors, rtol=1e-10, atol=0)
