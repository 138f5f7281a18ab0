"""The inactive columns whose x'r a sparse fit keeps up to date.

With the cross-products G at hand, those are all of them. Without (G is then empty), a pass over Z
at a residual r0 leaves out the columns that are far from their bound. For any r = a r0 + e,
|x'r| <= |a| |x'r0| + |x| |e|, so one inequality shows that none of those has reached its bound
since. When it fails, there is another pass.

`keeps_bits` watches every column, and sums in the order that fitted truths depend on.
"""

from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import allocator, helper, stage
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import (
    add_listed_rows,
    add_rows,
    clear,
    listed_dots,
    nearest_multiple,
    set_scaled,
    workspace,
)

NEAR = 0.75  # a pass leaves out the columns below this share of their bound
NEAR_BOUND = 1e-9  # a share of the largest |x'y|, well above the rounding of x'r
# A column's product costs about this many times more on its own than in a pass over all.
DEARER = 2
PASSES = 4  # once the watched columns have cost as much as these, a pass may find fewer of them
SPREADING = 8  # rows of G; it costs about as much to spread the active slopes over the columns
# The columns watched; since the last pass, their products, and whether they have been copied.
COUNT, WORK, COPIED = range(3)
# The |x'r0| / w below which columns are left out (0 if none is), the largest |x| / w, and rounding.
LEVEL, REACH, MARGIN = range(3)


class Watch(NamedTuple):
    keeps_bits: bool
    p: int
    listed: Pointer  # the watched columns, rising
    tally: Pointer  # COUNT, WORK and COPIED
    is_active: Pointer
    is_copied: Pointer
    copies: Array  # (p or 0, rows): the columns that have been watched, each as a row
    limits: Pointer  # LEVEL, REACH and MARGIN
    anchor: Pointer  # r0
    at_anchor: Pointer  # x'r0
    image: Pointer  # Z_A w; or, with G, w by column
    work: Pointer
    memory: Array  # behind the pointers


@allocator
def new_watch(rows: int, p: int, has_gram: bool, keeps_bits: bool) -> Watch:
    memory = workspace(9, max(rows, p, 3))
    whole_numbers = memory.view(np.int64)
    return Watch(
        keeps_bits=keeps_bits,
        p=p,
        listed=at(whole_numbers, 5),
        tally=at(whole_numbers, 6),
        is_active=at(whole_numbers, 7),
        is_copied=at(whole_numbers, 8),
        copies=workspace(0 if has_gram else p, rows),
        limits=at(memory, 0),
        anchor=at(memory, 1),
        at_anchor=at(memory, 2),
        image=at(memory, 3),
        work=at(memory, 4),
        memory=memory,
    )


@stage
def is_partial(watch: Watch) -> bool:
    """Whether it leaves columns out."""
    return len(watch.copies) > 0 and not watch.keeps_bits


@helper
def column(watch: Watch, Z: Array, j: int) -> Pointer:
    """Column j of a design that has no G."""
    copy = at(watch.copies, j)
    if not watch.is_copied[j]:
        for i in range(len(Z)):
            copy[i] = Z[i, j]
        watch.is_copied[j] = True
    return copy


@stage
def _is_crowded(watch: Watch) -> bool:
    """Whether a pass over all columns costs less than the watched ones do."""
    return watch.keeps_bits or DEARER * watch.tally[COUNT] > watch.p


@helper
def _choose(watch: Watch, weight: Pointer, t: float) -> None:
    count, least = 0, NEAR * t - watch.limits[MARGIN]
    for j in range(watch.p):
        watch.listed[count] = j  # writing first spares a branch that cannot be predicted
        count += (abs(watch.at_anchor[j]) >= least * weight[j]) & (watch.is_active[j] == 0)
    watch.tally[COUNT], watch.tally[WORK], watch.tally[COPIED] = count, 0, 0
    watch.limits[LEVEL] = max(least, 0.0)


@stage
def begin(
    watch: Watch, Z: Array, z: Pointer, xy: Pointer, length: Pointer, weight: Pointer, t: float
) -> None:
    """At the null model, whose bound is t times each column's weight."""
    rows, p = Z.shape
    for j in range(p):
        watch.listed[j] = j
        watch.is_active[j] = watch.is_copied[j] = 0
    watch.tally[COUNT] = p
    if is_partial(watch):
        watch.limits[MARGIN], watch.limits[REACH] = NEAR_BOUND * t, 0.0
        for j in range(p):
            watch.limits[REACH] = max(watch.limits[REACH], length[j] / weight[j])
        set_scaled(watch.anchor, 1.0, z, rows)
        set_scaled(watch.at_anchor, 1.0, xy, p)
        _choose(watch, weight, t)


@helper
def is_due(watch: Watch, Z: Array, r: Pointer, t: float) -> bool:
    """Whether a column that was left out could have |x'r| >= t w, or a pass could pay."""
    rows, p = Z.shape
    a, distance = nearest_multiple(watch.anchor, r, watch.work, rows)
    most = abs(a) * watch.limits[LEVEL] + distance * watch.limits[REACH] + watch.limits[MARGIN]
    is_safe = most <= t or watch.limits[LEVEL] == 0
    return not is_safe or watch.tally[WORK] > PASSES * p


@helper
def look_again(watch: Watch, Z: Array, r: Pointer, weight: Pointer, t: float) -> None:
    """A pass, which sets `at_anchor` to x'r."""
    rows, p = Z.shape
    set_scaled(watch.anchor, 1.0, r, rows)
    clear(watch.at_anchor, p)
    add_rows(watch.at_anchor, 1.0, r, at(Z, 0), p, rows, p)
    _choose(watch, weight, t)


@helper
def activate(watch: Watch, active: Array, k: int, j: int) -> None:
    """Put the watched column j in place k."""
    active[k], watch.is_active[j] = j, True
    listed, count = watch.listed, 0
    for i in range(watch.tally[COUNT]):
        listed[count] = listed[i]
        count += listed[i] != j
    watch.tally[COUNT] = count


@helper
def products_with_active(
    out: Pointer, watch: Watch, Z: Array, G: Array, active: Array, k: int
) -> None:
    """Those of the column in place k with the ones in places 0 to k."""
    j = active[k]
    if len(G):
        for i in range(k + 1):
            out[i] = G[j, active[i]]
    else:
        listed_dots(out, watch.copies, at(active, 0), k + 1, column(watch, Z, j), len(Z))


@helper
def deactivate(watch: Watch, j: int) -> None:
    """Watch a column that has left the active set."""
    listed, place = watch.listed, watch.tally[COUNT]
    while place > 0 and listed[place - 1] > j:
        listed[place] = listed[place - 1]
        place -= 1
    listed[place], watch.is_active[j] = j, False
    watch.tally[COUNT] += 1


@helper
def _add_dots(out: Pointer, a: float, watch: Watch, M: Array, v: Pointer, n: int) -> None:
    count = watch.tally[COUNT]
    listed_dots(watch.work, M, watch.listed, count, v, n)
    for i in range(count):
        out[watch.listed[i]] += a * watch.work[i]


@helper
def add_products_with(out: Pointer, a: float, watch: Watch, Z: Array, v: Pointer) -> None:
    """out += a Z'v, at least in the watched columns of a design that has no G."""
    rows, p = Z.shape
    watch.tally[WORK] += watch.tally[COUNT]
    if _is_crowded(watch):
        add_rows(out, a, v, at(Z, 0), p, rows, p)
    else:
        if not watch.tally[COPIED]:
            for i in range(watch.tally[COUNT]):
                column(watch, Z, watch.listed[i])
            watch.tally[COPIED] = 1
        _add_dots(out, a, watch, watch.copies, v, rows)


@helper
def add_gram_times(
    out: Pointer, a: float, watch: Watch, Z: Array, G: Array, active: Array, k: int, w: Pointer
) -> None:
    """out += a Z'Z_A w, at least in the watched columns."""
    rows, p = Z.shape
    image = watch.image
    if len(G) == 0:
        clear(image, rows)
        add_listed_rows(image, 1.0, w, at(watch.copies, 0), watch.copies.shape[1], active, k, rows)
        add_products_with(out, a, watch, Z, image)
    elif watch.keeps_bits or k < watch.tally[COUNT] + SPREADING:
        add_listed_rows(out, a, w, at(G, 0), G.shape[1], active, k, p)
    else:  # the inactive rows of G are the fewer
        clear(image, p)
        for i in range(k):
            image[active[i]] = w[i]
        _add_dots(out, a, watch, G, image, p)
