"""Awkward designs."""

import numpy as np
from hypothesis import strategies as st


def standardised(X):
    sd = np.where(np.ptp(X, axis=0) > 0, X.std(0), 1)
    return (X - X.mean(0)) / sd, sd


@st.composite
def awkward(draw, most=40):
    """Small designs that are discrete, tied, duplicated or nearly collinear."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, p = draw(st.integers(3, 20)), draw(st.integers(1, most))
    X = {
        "normal": lambda: rng.normal(size=(n, p)),
        "signs": lambda: rng.choice([-1.0, 1.0], (n, p)),
        "rare": lambda: 1.0 * (rng.random((n, p)) < 0.2),
        "copies": lambda: (
            rng.normal(size=(n, 3))[:, rng.integers(3, size=p)] * rng.choice([-1, 2], p)
        ),
        "low rank": lambda: 1.0 * rng.integers(-2, 3, (n, 3)) @ rng.integers(-1, 2, (3, p)),
        "near copies": lambda: rng.normal(size=(n, 1)) + 0.01 * rng.normal(size=(n, p)),
        "repeated rows": lambda: rng.normal(size=(4, p))[rng.integers(4, size=n)],
    }[
        draw(
            st.sampled_from(
                ["normal", "signs", "rare", "copies", "low rank", "near copies", "repeated rows"]
            )
        )
    ]()
    noise = [0, rng.integers(3, size=n), rng.normal(size=n), 1000 * rng.normal(size=n)][
        draw(st.integers(0, 3))
    ]
    return X, X[:, :3].sum(1) + noise
