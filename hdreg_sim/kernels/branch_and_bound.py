"""The best subset of every size, exactly.

A node has some columns fixed, and holds the cross-products of its candidates and y given those.
It orders the candidates from the least useful up. Child i fixes candidate i and keeps those before
it, so the RSS of the first i + 1 together bounds everything under that child. Taking the least
useful first keeps those bounds high.

Below, a node has c candidates, and its cross-products S (q, q) have y in row and column c, where
q = p + 1. `best` (sizes,) is the least RSS so far, and `support` (sizes, p) has its columns.
"""

import math

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import helper, kernel, stage
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_rows, set_scaled

ALIASED = 1e-12  # cross-products cannot resolve a smaller squared share of a column's length
MARGIN = 1e-14  # a smaller share of the total sum of squares is no improvement
TIED = 1e-15  # two gains within this share of each other differ only by rounding
OVERHEAD = 16  # the work of a node besides its factorisation, in operations for each entry of S
# Columns of `nodes` (depths, 4): c, the next child, the largest size that may still improve, and
# the column that the present child has fixed.
COUNT, NEXT, LARGEST, FIXED = range(4)


@stage
def _least_useful(order: Array, first: int, c: int, squares: Pointer, products: Pointer) -> int:
    """The place, from `first` on, of an aliased candidate, or else of the one that gains least."""
    place, least, runner_up = first, math.inf, math.inf
    for other in range(first, c):
        j = order[other]
        if squares[j] <= ALIASED:
            return other
        gain = products[j] ** 2 / squares[j]
        # These are written as choices of values, since a branch could not be predicted.
        place = other if gain < least else place
        runner_up = min(runner_up, max(gain, least))
        least = min(least, gain)
    if runner_up < (1 + TIED) * least:  # fitted truths depend on just how a tie is broken
        place = first
        for other in range(first, c):
            j, rival = order[other], order[place]
            if products[j] ** 2 * squares[rival] < products[rival] ** 2 * squares[j]:
                place = other
    return place


@helper
def _order(S: Array, c: int, order: Array, bound: Array, L: Array, sums: Array) -> int:
    """A pivoted Cholesky factorisation of S that takes the smallest gain first. Returns its work.

    `order` (q,) gets the candidates, and `bound` (q,) the RSS of each first few. L (q, q) and
    `sums` (3, q) are scratch.
    """
    squares, products, weights = at(sums, 0), at(sums, 1), at(sums, 2)
    for j in range(c):
        squares[j] = S[j, j]
        products[j] = S[j, c]
        order[j] = j
    rss = S[c, c]
    rank = 0
    for i in range(c):
        place = _least_useful(order, i, c, squares, products)
        j = order[place]
        order[place], order[i] = order[i], j
        if squares[j] > ALIASED:
            row, reciprocal = at(L, rank), 1.0 / math.sqrt(squares[j])
            for r in range(rank):
                weights[r] = L[r, j]
            set_scaled(row, reciprocal, at(S, j), c)
            add_rows(row, -reciprocal, weights, at(L, 0), L.shape[1], rank, c)
            along = products[j] * reciprocal
            for other in range(c):
                squares[other] -= row[other] ** 2
                products[other] -= row[other] * along
            rss -= along**2
            rank += 1
        bound[i] = rss
    return c * c * (rank + OVERHEAD)


@helper
def _keep(support: Array, size: int, nodes: Array, depth: int, one: int, other: int) -> None:
    """Record the fixed columns and one or two more as the best subset of this size."""
    for j in range(support.shape[1]):
        support[size, j] = False
    for d in range(depth):
        support[size, nodes[d, FIXED]] = True
    support[size, one] = support[size, other] = True


@stage
def _try_additions(
    S: Array, name: Array, nodes: Array, depth: int, margin: float, best: Array, support: Array
) -> None:
    """Try each candidate with the fixed columns. `name` (q,) has the candidates' columns in X.

    If only one larger size remains, try each pair too, so that it needs no nodes of its own.
    """
    c = nodes[depth, COUNT]
    pairs = nodes[depth, LARGEST] == depth + 2
    for i in range(c):
        if S[i, i] <= ALIASED:
            continue
        slope = S[i, c] / S[i, i]
        rss = S[c, c] - slope * S[i, c]
        if rss < best[depth + 1] - margin:
            best[depth + 1] = rss
            _keep(support, depth + 1, nodes, depth, name[i], name[i])
        if not pairs:
            continue
        reciprocal = 1.0 / S[i, i]
        for j in range(i):  # j then gains reach / square
            square = S[j, j] - S[i, j] ** 2 * reciprocal
            reach = (S[j, c] - slope * S[i, j]) ** 2
            if reach > (rss - best[depth + 2] + margin) * square and square > ALIASED:
                best[depth + 2] = rss - reach / square
                _keep(support, depth + 2, nodes, depth, name[i], name[j])


@stage
def _next_child(
    S: Array, order: Array, bound: Array, nodes: Array, depth: int, margin: float, best: Array
) -> tuple[int, int]:
    """The next child that may improve on `best`, or 0, and the largest size at which it may."""
    for i in range(nodes[depth, NEXT], 0, -1):
        size = min(nodes[depth, LARGEST], depth + i + 1)
        while size > depth + 1 and bound[i] >= best[size] - margin:
            size -= 1
        if size > depth + 1 and S[order[i], order[i]] > ALIASED:
            nodes[depth, NEXT] = i - 1
            return i, size
    return 0, 0


@stage
def _eliminate(S: Array, c: int, order: Array, i: int, child: Array, pivot_row: Pointer) -> None:
    """`child` (q, q) gets the cross-products of candidates order[:i] and y, given order[i]."""
    j = order[i]
    reciprocal = 1.0 / S[j, j]
    order[i] = c  # y follows the child's candidates; no later child needs this place
    for a in range(i + 1):
        pivot_row[a] = S[j, order[a]]
    for a in range(i + 1):
        source, target = at(S, order[a]), at(child, a)
        weight = pivot_row[a] * reciprocal
        for other in range(a + 1):
            target[other] = child[other, a] = source[order[other]] - weight * pivot_row[other]


@stage
def _search(
    best: Array, support: Array, largest: int, limit: float,
    stack: Array, names: Array, orders: Array, bounds: Array, nodes: Array, L: Array, sums: Array,
) -> bool:  # fmt: skip
    """One item's tree, depth first. `stack` to `nodes` hold an entry for each depth."""
    margin = MARGIN * best[0]
    depth = 0
    work = 0.0
    fresh = True
    nodes[0, COUNT] = support.shape[1]
    nodes[0, LARGEST] = largest
    while depth >= 0:
        S, name, order, bound = stack[depth], names[depth], orders[depth], bounds[depth]
        c = nodes[depth, COUNT]
        if fresh:
            if work > limit:
                return False
            _try_additions(S, name, nodes, depth, margin, best, support)
            work += OVERHEAD * c * c
            nodes[depth, NEXT] = 0
            if nodes[depth, LARGEST] > depth + 2:
                work += _order(S, c, order, bound, L, sums)
                nodes[depth, NEXT] = c - 1
        i, size = _next_child(S, order, bound, nodes, depth, margin, best)
        if i == 0:
            depth -= 1
            fresh = False
            continue
        nodes[depth, FIXED] = name[order[i]]
        depth += 1
        fresh = True
        nodes[depth, COUNT] = i
        nodes[depth, LARGEST] = size
        for a in range(i):
            names[depth, a] = name[order[a]]
        _eliminate(S, c, order, i, stack[depth], at(sums, 0))
    return True


@kernel
def branch_and_bound(
    products: Array, reached: Array, limit: float, best: Array, support: Array, finished: Array
) -> None:
    """Improve `best` (items, sizes) and `support` (items, sizes, p) until both are optimal.

    `products` (items, q, q) are the cross-products of the unit-length columns and y, and `reached`
    (items,) the largest sizes. A search gives up, and is not `finished`, after about `limit`
    arithmetic operations.
    """
    items, sizes, p = support.shape
    q = p + 1
    levels = max(sizes - 2, 1)
    stack, L, sums = np.empty((levels, q, q)), np.empty((q, q)), np.empty((3, q))
    names, orders = np.empty((levels, q), np.int64), np.empty((levels, q), np.int64)
    bounds, nodes = np.empty((levels, q)), np.empty((levels, 4), np.int64)
    for b in range(items):
        set_scaled(at(stack, 0), 1.0, at(products, b), q * q)
        for j in range(q):
            names[0, j] = j
        finished[b] = reached[b] == 0 or _search(
            best[b], support[b], reached[b], limit, stack, names, orders, bounds, nodes, L, sums
        )
