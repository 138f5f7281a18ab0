"""Which columns are selected, against which truly have a slope."""

from collections.abc import Iterator

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.fields import SELECTED
from hdreg_sim.metrics.draws import Chunk, Draws
from hdreg_sim.metrics.metric import HIGHER_IS_BETTER, LOWER_IS_BETTER, Measure, mean_metric, metric

SELECTS = (SELECTED,)


def _size(chunk: Chunk) -> Array:
    return chunk[SELECTED].sum(1, keepdims=True)


def _hits(draws: Draws, chunk: Chunk) -> Array:
    return (chunk[SELECTED] * draws.truly_active(chunk)).sum(1, keepdims=True)


def _f1(draws: Draws, chunk: Chunk) -> Array:
    both = _size(chunk) + draws.truly_active(chunk).sum(1, keepdims=True)
    return np.where(both == 0, 1.0, 2 * _hits(draws, chunk) / np.maximum(both, 1))


@mean_metric(needs=SELECTS, count=True)
def size(draws: Draws, chunk: Chunk) -> Array:
    """The number of selected columns."""
    return _size(chunk)


@mean_metric(needs=SELECTS, better=HIGHER_IS_BETTER, count=True)
def true_positives(draws: Draws, chunk: Chunk) -> Array:
    """The number of selected columns whose true slope is not zero."""
    return _hits(draws, chunk)


@mean_metric(needs=SELECTS, better=LOWER_IS_BETTER, count=True)
def false_positives(draws: Draws, chunk: Chunk) -> Array:
    """The number of selected columns whose true slope is zero."""
    return _size(chunk) - _hits(draws, chunk)


@mean_metric(needs=SELECTS, better=HIGHER_IS_BETTER, rate=True, among="that have a true slope")
def true_positive_rate(draws: Draws, chunk: Chunk) -> Array:
    """The share of the truly non-zero slopes that are selected."""
    return _hits(draws, chunk) / draws.truly_active(chunk).sum(1, keepdims=True)


@mean_metric(needs=SELECTS, better=HIGHER_IS_BETTER, rate=True, among="that select something")
def precision(draws: Draws, chunk: Chunk) -> Array:
    """The share of the selected columns whose true slope is not zero."""
    return _hits(draws, chunk) / _size(chunk)


@mean_metric(needs=SELECTS, better=HIGHER_IS_BETTER, rate=True)
def contains_truth(draws: Draws, chunk: Chunk) -> Array:
    """How often every truly non-zero slope is selected."""
    missed = draws.truly_active(chunk).sum(1, keepdims=True) - _hits(draws, chunk)
    return 1 - np.minimum(missed, 1)


@mean_metric(needs=SELECTS, better=LOWER_IS_BETTER, rate=True)
def fdr(draws: Draws, chunk: Chunk) -> Array:
    """The false discovery rate: the share of false positives, 0 if nothing is selected."""
    return (_size(chunk) - _hits(draws, chunk)) / np.maximum(_size(chunk), 1)


@mean_metric(needs=SELECTS, better=LOWER_IS_BETTER, rate=True)
def fwer(draws: Draws, chunk: Chunk) -> Array:
    """The family-wise error rate: how often there is any false positive."""
    return np.minimum(_size(chunk) - _hits(draws, chunk), 1)


@mean_metric(needs=SELECTS, better=HIGHER_IS_BETTER, rate=True)
def f1(draws: Draws, chunk: Chunk) -> Array:
    """The harmonic mean of precision and recall; 1 if both sets are empty."""
    return _f1(draws, chunk)


@mean_metric(needs=SELECTS, better=HIGHER_IS_BETTER, rate=True)
def exact_recovery(draws: Draws, chunk: Chunk) -> Array:
    """How often the selected set is the true one."""
    score = _f1(draws, chunk)
    return np.where(np.isnan(score), np.nan, score == 1)


@metric(
    needs=SELECTS, rate=True, by_truth=True, if_inactive="the false positive rate", by_column=True
)
def selection_rate(draws: Draws) -> Iterator[Measure]:
    """How often each column is selected."""
    yield Measure("selection_rate", draws.terms[draws.slopes], draws.mean_of(SELECTED))
    yield Measure("selection_rate", *draws.by_truth(lambda chunk: chunk[SELECTED]))
