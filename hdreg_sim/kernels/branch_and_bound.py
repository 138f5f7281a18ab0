"""The best subset of every size, exactly.

A node has some columns fixed, and holds the cross-products of its candidates and y given those.
It orders the candidates from the least useful up. Child i fixes candidate i and keeps those before
it, so the RSS of the first i + 1 together bounds everything under that child. Taking the least
useful first keeps those bounds high.
"""

import math

import numpy as np

from hdreg_sim.kernels.compiler import Array, helper, kernel
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.vectors import add_rows, set_scaled

ALIASED = 1e-12  # cross-products cannot resolve a smaller squared share of a column's length
COUNT, NEXT, LARGEST, FIXED = range(4)  # columns of `nodes`


@helper
def _order(S: Array, c: int, order: Array, bound: Array, L: Array, sums: Array) -> int:
    """A pivoted Cholesky factorisation of S that takes the smallest gain first. y is column c."""
    squares, products, weights = at(sums, 0), at(sums, 1), at(sums, 2)
    for j in range(c):
        squares[j], products[j], order[j] = S[j, j], S[j, c], j
    rss, rank = S[c, c], 0
    for i in range(c):
        place, top, bottom = i, 1.0, 0.0
        for other in range(i, c):
            j = order[other]
            if squares[j] <= ALIASED:
                place = other
                break
            if products[j] ** 2 * bottom < top * squares[j]:
                place, top, bottom = other, products[j] ** 2, squares[j]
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
            rss, rank = rss - along**2, rank + 1
        bound[i] = rss
    return c * c * (rank + 16)


@helper
def _keep(support: Array, size: int, nodes: Array, depth: int, one: int, other: int) -> None:
    for j in range(support.shape[1]):
        support[size, j] = False
    for d in range(depth):
        support[size, nodes[d, FIXED]] = True
    support[size, one] = support[size, other] = True


@helper
def _search(
    best: Array, support: Array, largest: int, limit: float,
    stack: Array, names: Array, orders: Array, bounds: Array, nodes: Array, L: Array, sums: Array,
) -> bool:  # fmt: skip
    margin = 1e-14 * best[0]
    depth, work, fresh = 0, 0.0, True
    nodes[0, COUNT], nodes[0, LARGEST] = support.shape[1], largest
    while depth >= 0:
        S, name, order, c = stack[depth], names[depth], orders[depth], nodes[depth, COUNT]
        if fresh:
            if work > limit:
                return False
            fresh, nodes[depth, NEXT] = False, 0
            pairs = nodes[depth, LARGEST] == depth + 2
            for i in range(c):
                if S[i, i] <= ALIASED:
                    continue
                slope = S[i, c] / S[i, i]
                rss = S[c, c] - slope * S[i, c]
                if rss < best[depth + 1] - margin:
                    best[depth + 1] = rss
                    _keep(support, depth + 1, nodes, depth, name[i], name[i])
                reciprocal = 1.0 / S[i, i]
                for j in range(i if pairs else 0):  # the last level needs no nodes of its own
                    square = S[j, j] - S[i, j] ** 2 * reciprocal
                    reach = (S[j, c] - slope * S[i, j]) ** 2
                    if reach > (rss - best[depth + 2] + margin) * square and square > ALIASED:
                        best[depth + 2] = rss - reach / square
                        _keep(support, depth + 2, nodes, depth, name[i], name[j])
            work += 16 * c * c
            if nodes[depth, LARGEST] > depth + 2:
                work += _order(S, c, order, bounds[depth], L, sums)
                nodes[depth, NEXT] = c - 1
        i = nodes[depth, NEXT]
        if i < 1:
            depth -= 1
            continue
        nodes[depth, NEXT] = i - 1
        size = min(nodes[depth, LARGEST], depth + i + 1)
        while size > depth + 1 and bounds[depth, i] >= best[size] - margin:
            size -= 1
        j = order[i]
        if size == depth + 1 or S[j, j] <= ALIASED:
            continue
        child, pivot_row, reciprocal = stack[depth + 1], at(sums, 0), 1.0 / S[j, j]
        order[i] = c  # y follows the child's candidates
        for a in range(i + 1):
            pivot_row[a] = S[j, order[a]]
        for a in range(i + 1):
            source, target, weight = at(S, order[a]), at(child, a), pivot_row[a] * reciprocal
            for other in range(a + 1):
                target[other] = child[other, a] = source[order[other]] - weight * pivot_row[other]
            names[depth + 1, a] = name[order[a]]
        nodes[depth, FIXED] = name[j]
        depth, fresh = depth + 1, True
        nodes[depth, COUNT], nodes[depth, LARGEST] = i, size
    return True


@kernel
def branch_and_bound(
    products: Array, reached: Array, limit: float, best: Array, support: Array, finished: Array
) -> None:
    """Improve `best` (items, sizes) and `support` (items, sizes, p) until both are optimal.

    `products` are the cross-products of the unit-length columns and y. A search gives up, and is
    not `finished`, after about `limit` arithmetic operations.
    """
    items, sizes, p = support.shape
    q, levels = p + 1, max(sizes - 2, 1)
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
