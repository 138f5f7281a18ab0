"""Random halves of a sample's rows, and fits to them."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimator
from hdreg_sim.fitting.implied import selected
from hdreg_sim.fitting.setup import Setup

BATCH_NUMBERS = 2**19  # of the halves that are fitted at once
PATH_ROWS = 100  # a tuned fit takes as much memory as so many more rows would
FEWEST = 6  # rows or groups: a half then has a slope, an intercept and a residual
Cut = Callable[[], Block]  # the rows are copied only if they are wanted


def halves(block: Block, purpose: str, count: int) -> Iterator[tuple[Array, Cut, Cut]]:
    """`count` splits of each sample, in batches: whose they are, one half, and the other.

    The rows of a group stay together, so those halves differ in size and come one at a time.
    """
    setup = block.setup
    step = max(1, BATCH_NUMBERS // ((setup.n + PATH_ROWS) * setup.p))
    if setup.groups:
        step = 1
    units = np.tile(np.arange(setup.units), (count, 1))
    together = max(1, step // count)
    for first in range(0, len(block), together):
        samples = np.arange(first, min(first + together, len(block)))
        rngs = (block.streams.generator(purpose, block.replicates[i]) for i in samples.tolist())
        chosen = np.vstack([rng.permuted(units, axis=1) < setup.units // 2 for rng in rngs])
        if setup.groups:
            chosen = chosen[:, setup.groups]
        owners = np.repeat(samples, count)
        for start in range(0, len(owners), step):
            own, mask = owners[start : start + step], chosen[start : start + step]
            one, other = (np.nonzero(side)[1].reshape(len(own), -1) for side in (mask, ~mask))
            yield own, partial(block.with_rows, one, own), partial(block.with_rows, other, own)


def _on_half(estimator: Estimator, half: Setup) -> Estimator:
    """Labels of folds are those of the whole sample, so a half is dealt as many at random."""
    folds = getattr(estimator, "folds", None)
    if isinstance(folds, tuple):
        estimator = estimator.model_copy(update={"folds": max(folds) + 1})
    return estimator.for_rows(np.arange(half.n), half)


def check_half(setup: Setup, selector: Estimator | None = None) -> Setup:
    """Refuse what cannot work on half the rows. Returns the setup of such a half."""
    if setup.units < FEWEST:
        raise InputError(f"splitting needs at least {FEWEST} rows, or groups of rows")
    in_half = np.array(setup.groups or range(setup.n)) < setup.units // 2
    half = setup.with_rows(np.flatnonzero(in_half))
    if selector:
        try:
            _on_half(selector, half).check(half)
        except InputError as error:
            raise InputError(f"on half the rows, {error}") from None
    return half


def selected_on(selector: Estimator, half: Block, n: int) -> tuple[Array, Array]:
    """Each half's selected columns (halves, p), and whether its fit succeeded.

    As in a fold, a given penalty is multiplied by the half's share of the n rows.
    """
    half = half.as_part_of(n)
    record = _on_half(selector, half.setup).fit(half).record
    chosen = selected(record)
    succeeded = record.usable & np.isfinite(chosen).all(1)
    return (chosen == 1) & succeeded[:, None], succeeded
