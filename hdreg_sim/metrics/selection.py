"""Which slopes are not zero, against which truly are not."""

from collections.abc import Iterator

import numpy as np

from hdreg_sim.metrics.draws import Array, Chunk, Draws, Measure


def _selected(draws: Draws, chunk: Chunk) -> Array:
    """1 or 0, and NaN for an estimator without coefficients."""
    return np.abs(np.sign(chunk.estimate[:, draws.slopes]))


def _true_size(draws: Draws, chunk: Chunk) -> Array:
    return (chunk.truth[:, draws.slopes] != 0).sum(1, keepdims=True)


def size(draws: Draws, chunk: Chunk) -> Array:
    """The number of slopes that are not zero."""
    return _selected(draws, chunk).sum(1, keepdims=True)


def true_positives(draws: Draws, chunk: Chunk) -> Array:
    """The number of selected columns whose true slope is not zero."""
    return (_selected(draws, chunk) * (chunk.truth[:, draws.slopes] != 0)).sum(1, keepdims=True)


def false_positives(draws: Draws, chunk: Chunk) -> Array:
    """The number of selected columns whose true slope is zero."""
    return size(draws, chunk) - true_positives(draws, chunk)


def fdr(draws: Draws, chunk: Chunk) -> Array:
    """The false discovery rate: the share of false positives, 0 if nothing is selected."""
    return false_positives(draws, chunk) / np.maximum(size(draws, chunk), 1)


def f1(draws: Draws, chunk: Chunk) -> Array:
    """The harmonic mean of precision and recall; 1 if both sets are empty."""
    both = size(draws, chunk) + _true_size(draws, chunk)
    return np.where(both == 0, 1.0, 2 * true_positives(draws, chunk) / np.maximum(both, 1))


def exact_recovery(draws: Draws, chunk: Chunk) -> Array:
    """How often the selected set is the true one."""
    return np.floor(f1(draws, chunk))


def selection_rate(draws: Draws) -> Iterator[Measure]:
    """How often each column is selected."""
    rates = draws.mean(lambda chunk: _selected(draws, chunk))
    yield Measure("selection_rate", draws.terms[draws.slopes], *rates)
