"""Values whose squares underflow, and designs wide enough to need memory of their own."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support import close, fitting_methods, sample

import hdreg_sim as hd
from hdreg_sim.fitting.training import reduce

METHODS = fitting_methods()
CASES = [(m, s) for m in METHODS for s in ((40, 6), (12, 14)) if m != "backward" or s[0] > s[1]]


@pytest.mark.parametrize(("method", "shape"), CASES, ids=str)
def test_the_units_of_a_tiny_column_do_not_matter(method, shape):
    X, y = sample(*shape)
    X[:, -1] = 3
    units = np.resize([1e-170, 1, 1e-300, 1e-158, 1e-120, 1e-200], shape[1])
    plain, tiny = hd.fit(X, y, method), hd.fit(X * units, y, method)
    assert tiny.status == "ok"
    close(tiny.coef * units, plain.coef, 1e-10)
    close(tiny.intercept, plain.intercept, 1e-10)
    if plain.interval:
        close(tiny.interval.se[1:] * units, plain.interval.se[1:], 1e-10)


@pytest.mark.parametrize("shape", [(40, 6), (12, 30)], ids=str)
def test_tiny_x_and_y_together(shape):
    X, y = sample(*shape)
    close(1e-110 * hd.fit(1e-170 * X, 1e-60 * y).coef, hd.fit(X, y).coef, 1e-10)
    with pytest.raises(hd.InputError, match="y varies by less than"):  # its squares would be 0
        hd.fit(1e-170 * X, 1e-170 * y)


@pytest.mark.parametrize("shape", [(12, 3), (12, 30)], ids=str)
def test_a_column_that_is_tiny_in_one_training_set_only(shape):
    X, y = sample(*shape)
    column = X[1:, 0].copy()
    X[1:, 0] *= 1e-170
    labels = np.arange(12) % 3
    sets = reduce(X[None], y[None], labels[None], np.arange(3), standardize=True, intercept=True)
    kept = column[labels[1:] != 0]
    close(sets.scale[0, 0], 1e-170 * kept.std(), 1e-14)
    close(sets.xy[0, 0], (kept - kept.mean()) / kept.std() @ y[labels != 0], 1e-12)
    close(sets.X_test[0, 0, 0], X[0, 0] / (1e-170 * kept.std()), 1e-14)


def test_no_kernel_uses_memory_that_it_has_freed():
    """glibc gives large blocks back to the system at once, so such a use would be a crash."""
    script = """
import numpy as np, hdreg_sim as hd
rng = np.random.default_rng(0)
X = rng.normal(size=(8, 40_000))
assert hd.fit(X, X[:, 7] - X[:, 9], "swap", k=2).status == "ok"
"""
    environment = {**os.environ, "MALLOC_MMAP_THRESHOLD_": "65536"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
