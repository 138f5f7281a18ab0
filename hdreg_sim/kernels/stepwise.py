"""Searches that move one term at a time. A term is a set of columns that move together.

`terms` is (start, columns, needs): term t has columns[start[t]:start[t + 1]], and each row (a, b)
of `needs` says that term a may be in the model only with term b. `chosen` (terms,) is 1
for a term in the model, and `moves` (2, terms) has what moving each one would change.
"""

import math
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import helper, kernel, stage
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.subset_model import (
    ALIASED,
    Model,
    add,
    drop,
    new_model,
    reset,
    residual,
    survey,
)
from hdreg_sim.kernels.vectors import add_scaled, dot, set_scaled

FORWARD, BACKWARD, BOTH = range(3)
CHANGE, DF = range(2)  # rows of `moves`
EXACT = 1e-24  # an RSS below this share of the total is rounding error
TIE = 1e-12  # values that differ by less than this share are equal
MARGIN = 1e-13  # a smaller share of the total sum of squares is no improvement
LEAST_MERIT = 1e-10  # a move must be worth more than rounding error, or a walk could cycle
LEAST_RSS = 1e-300  # keeps ratios of RSS defined when y is constant
LEAVING, ENTERING = 1, 0  # along the first axis of `critical`
NONE = -1


@helper
def _joint(model: Model, k: int, entering: bool, columns: Array, basis: Array) -> tuple[float, int]:
    """The change in RSS, and in df, from moving several columns at once.

    `basis` (columns, rows) is scratch, for their orthonormal directions.
    """
    W, V, _, inside, length, _ = model
    first, n = (k, len(W) - k) if entering else (0, k)
    change, df = 0.0, 0
    for j in columns:
        if inside[j] == entering:
            continue
        v = at(basis, df)
        for i in range(n):
            v[i] = W[first + i, j] if entering else V[i, j]
        for earlier in range(df):
            add_scaled(v, -dot(at(basis, earlier), v, n), at(basis, earlier), n)
        square = dot(v, v, n)
        if square > (ALIASED * length[j] ** 2 if entering else 0.0):
            set_scaled(v, square**-0.5, v, n)
            along = 0.0
            for i in range(n):
                along += v[i] * W[first + i, -1]
            change += along**2
            df += 1
    return change, df


@helper
def _assess(
    model: Model, k: int, entering: bool, terms: Any, chosen: Array, moves: Array, scratch: Any
) -> None:
    """Each term's change in RSS and in df. A term that cannot make the move gets df 0."""
    start, columns, needs = terms
    sums, basis = scratch
    length = model[4]
    survey(model, k, entering, at(sums, 0), at(sums, 1))
    for t in range(len(chosen)):
        change, df = 0.0, 0
        j = columns[start[t]]
        if chosen[t] != entering:
            if start[t + 1] - start[t] > 1:
                change, df = _joint(model, k, entering, columns[start[t] : start[t + 1]], basis)
            elif sums[0, j] > (ALIASED * length[j] ** 2 if entering else 0.0):
                change, df = sums[1, j] ** 2 / sums[0, j], 1
        moves[CHANGE, t], moves[DF, t] = change, df
    for pair in range(len(needs)):
        outer, inner = needs[pair, 0], needs[pair, 1]
        if entering and not chosen[inner]:
            moves[DF, outer] = 0
        elif not entering and chosen[outer]:
            moves[DF, inner] = 0


@helper
def _move(model: Model, k: int, t: int, terms: Any, chosen: Array) -> int:
    """Put term t in, or take it out. Returns the new k."""
    start, columns, _ = terms
    chosen[t] = not chosen[t]
    before = k
    for i in range(start[t], start[t + 1]):
        k = add(model, k, columns[i]) if chosen[t] else drop(model, k, columns[i])
    if k == before:
        chosen[t] = 0
    elif k < before and len(chosen) < len(columns):  # a column may have lost its alias
        for other in range(len(chosen)):
            if chosen[other]:
                for i in range(start[other], start[other + 1]):
                    k = add(model, k, columns[i])
    return k


@helper
def _begin(model: Model, full: bool, terms: Any, chosen: Array) -> tuple[int, int]:
    """The empty or the full model. Returns its numbers of columns and of terms."""
    k = size = 0
    for t in range(len(chosen)):
        chosen[t] = 0
    if full:
        for t in range(len(chosen)):
            k = _move(model, k, t, terms, chosen)
            if chosen[t]:
                size += 1
    return k, size


@helper
def _best(moves: Array, entering: bool) -> int:
    """The term that gains most, or loses least, for each df. The first wins a tie."""
    best, value = NONE, 0.0
    for t in range(moves.shape[1]):
        if moves[DF, t]:
            mean = moves[CHANGE, t] / moves[DF, t] * (1.0 if entering else -1.0)
            if best == NONE or mean > value + TIE * abs(value):
                best, value = t, mean
    return best


@kernel
def subsets_by_size(
    direction: int, Z: Array, z: Array, length: Array, terms: Any,
    coef: Array, df: Array, reached: Array,
) -> None:  # fmt: skip
    """A model for each number of terms from 0 to `reached`, into coef (items, sizes, p).

    The two-way search drops a term whenever that beats the best smaller model so far.
    """
    items, rows, p = Z.shape
    count = len(terms[0]) - 1
    most = coef.shape[1] - 1
    model = new_model(rows, p)
    chosen, moves = np.empty(count, np.int64), np.empty((2, count))
    scratch = (np.empty((2, p)), np.empty((p - count + 1, rows)))
    record = np.empty(count + 1)
    for b in range(items):
        reset(model, Z[b], z[b], length[b])
        k, size = _begin(model, direction == BACKWARD, terms, chosen)
        margin = MARGIN * dot(at(z, b), at(z, b), rows)
        for s in range(count + 1):
            record[s] = math.inf
        reached[b] = 0
        while True:
            rss = residual(model, k)
            if rss < record[size] and size <= most:
                record[size] = rss
                df[b, size] = k
                reached[b] = max(reached[b], size)
                survey(model, k, False, at(scratch[0], 0), at(at(coef, b), size * p))
            t = NONE
            if direction != FORWARD and size:
                _assess(model, k, False, terms, chosen, moves, scratch)
                t = _best(moves, False)
                if direction == BOTH and rss + moves[CHANGE, t] >= record[size - 1] - margin:
                    t = NONE
            if t == NONE and direction != BACKWARD and size < most:
                _assess(model, k, True, terms, chosen, moves, scratch)
                t = _best(moves, True)
            if t == NONE:
                break
            before = k
            k = _move(model, k, t, terms, chosen)
            if k == before and direction != BACKWARD:
                break
            size += 1 if chosen[t] else -1


@stage
def _worth(
    entering: bool, low: float, high: float, d: int, larger: int, size: int, rule: Any
) -> float:
    """What a move of d columns gains. The larger model has `larger` columns, and the RSS `low`.

    The smaller model's RSS is `high`, and the present one has `size` terms.
    """
    n, room, cost, sigma2, critical = rule
    if len(critical):
        f = (high - low) / d / (low / (room - larger))
        terms = size + 1 if entering else size
        spare = max(larger - terms, 0)
        worth = f / critical[ENTERING if entering else LEAVING, larger, spare, d - 1] - 1.0
    elif sigma2 > 0:
        worth = (high - low) / sigma2 - cost * d
    else:
        worth = n * math.log(high / low) - cost * d
    return worth if entering else -worth


@stage
def _worthiest(
    moves: Array, entering: bool, k: int, size: int, rss: float, floor: float, rule: Any,
    best: int, merit: float,
) -> tuple[int, float]:  # fmt: skip
    """The term whose move is worth most, and its worth, if that beats `best` and its `merit`."""
    room = rule[1]
    for t in range(moves.shape[1]):
        change, d = moves[CHANGE, t], int(moves[DF, t])
        larger = k + d if entering else k
        if d == 0 or larger >= room:
            continue
        if entering:
            low, high = max(rss - change, floor), rss
        else:
            low, high = rss, max(rss + change - floor, floor)
        worth = _worth(entering, low, high, d, larger, size, rule)
        if worth > merit * (1 + TIE):
            best, merit = t, worth
    return best, merit


@kernel
def stepwise_walk(
    direction: int, full: bool, Z: Array, z: Array, length: Array, rest: Array, terms: Any,
    n: int, room: int, cost: float, sigma2: float, critical: Array, most: int,
    coef: Array, df: Array, reached: Array, steps: Array,
) -> None:  # fmt: skip
    """Make the best move until none pays; the residual df are `room` less the model's columns.

    Without `critical`, a move must lower n log RSS (or RSS / sigma2) + cost * columns. With it,
    the F statistic must pass critical[leaving, columns, columns - terms, df - 1], taken at the
    larger model. `steps` gets each move as +-(term + 1); its length caps the walk.

    Z is (items, rows, p), z (items, rows), `length` and `coef` (items, p), `steps` (items, moves),
    and `rest`, `df` and `reached` (items,).
    """
    items, rows, p = Z.shape
    count = len(terms[0]) - 1
    model = new_model(rows, p)
    chosen, moves = np.empty(count, np.int64), np.empty((2, count))
    scratch = (np.empty((2, p)), np.empty((p - count + 1, rows)))
    rule = (n, room, cost, sigma2, critical)
    for b in range(items):
        reset(model, Z[b], z[b], length[b])
        k, size = _begin(model, full, terms, chosen)
        floor = EXACT * (dot(at(z, b), at(z, b), rows) + rest[b]) + LEAST_RSS
        for step in range(steps.shape[1]):
            rss = max(residual(model, k) + rest[b], floor)
            best, merit = NONE, LEAST_MERIT
            for entering in (False, True):
                if entering:
                    removal_due = len(critical) > 0 and best != NONE  # tests remove before they add
                    allowed = direction != BACKWARD and size < most and not removal_due
                else:
                    allowed = direction != FORWARD
                if allowed:
                    _assess(model, k, entering, terms, chosen, moves, scratch)
                    best, merit = _worthiest(
                        moves, entering, k, size, rss, floor, rule, best, merit
                    )
            if best == NONE:
                break
            k = _move(model, k, best, terms, chosen)
            size += 1 if chosen[best] else -1
            steps[b, step] = best + 1 if chosen[best] else -best - 1
        df[b] = k
        reached[b] = size
        survey(model, k, False, at(scratch[0], 0), at(coef, b))
