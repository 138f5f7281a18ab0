"""The state of an elastic net's path, and how columns enter and leave its active set."""

from typing import NamedTuple

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.cholesky import append, forward
from hdreg_sim.kernels.compiler import helper, stage
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import (
    add_gram,
    add_scaled,
    clear,
    set_scaled,
)
from hdreg_sim.kernels.watch import (
    COUNT,
    Watch,
    activate,
    column,
    deactivate,
    is_due,
    is_partial,
    look_again,
    products_with_active,
)


class Net(NamedTuple):
    """The state of a path. The k active columns have the places 0 to k - 1."""

    S: Array  # (side, side): X_A'X_A, or in the dual form X_A X_A'
    U: Array  # (side, side): the Cholesky factor of S + l2 I
    watch: Watch
    places: int  # the dual form begins when they are full
    active: Array  # (p,): the column in each place
    valid: Array  # (1,): how many of the first rows of U are still right
    # By column:
    weight: Pointer
    sign: Pointer  # times the weight; 0 for a column that is not active
    slope: Pointer
    gradient: Pointer  # x'r
    last_slope: Pointer
    last_gradient: Pointer
    # By place, or by row:
    target: Pointer  # the solution for the present set and signs
    signed_sum: Pointer  # X_A s
    residual: Pointer  # kept in the dual form, and while some columns are not watched
    scratch: Pointer
    memory: Array  # behind the pointers


@helper
def _shift_dual(net: Net, Z: Array, j: int, amount: float) -> None:
    """Add column j to X_A X_A' and X_A s (amount 1), or take it out (amount -1)."""
    rows, x = Z.shape[0], column(net.watch, Z, j)
    add_gram(at(net.S, 0), net.S.shape[1], amount, x, rows, 1, rows)
    add_scaled(net.signed_sum, amount * net.sign[j], x, rows)


@stage
def _enter(net: Net, k: int, dual: bool, j: int, Z: Array, G: Array) -> bool:
    """Put column j in place k. Returns whether the system is now the dual one."""
    net.sign[j] = net.weight[j] if net.gradient[j] > 0 else -net.weight[j]
    activate(net.watch, net.active, k, j)
    net.target[k] = 0.0
    if dual:
        _shift_dual(net, Z, j, 1.0)
        return True
    if k < net.places:
        products_with_active(net.scratch, net.watch, Z, G, net.active, k)
        for i in range(k + 1):
            net.S[i, k] = net.S[k, i] = net.scratch[i]
        return False
    clear(at(net.S, 0), net.S.size)
    clear(net.signed_sum, Z.shape[0])
    for i in range(k + 1):
        _shift_dual(net, Z, net.active[i], 1.0)
    return True


@helper
def leave(net: Net, k: int, dual: bool, place: int, Z: Array) -> None:
    """Remove the column in this place; the last one moves there."""
    S, j, last = net.S, net.active[place], k - 1
    deactivate(net.watch, j)
    if dual:
        _shift_dual(net, Z, j, -1.0)
    else:
        set_scaled(at(S, place), 1.0, at(S, last), k)
        for other in range(k):
            S[other, place] = S[other, last]
        net.valid[0] = min(net.valid[0], place)
        for above in range(net.valid[0]):
            net.U[above, place] = net.U[above, last]
    net.sign[j] = net.slope[j] = net.last_slope[j] = net.gradient[j] = 0.0
    net.active[place] = net.active[last]
    net.target[place] = net.target[last]


@stage
def admit(
    net: Net, k: int, dual: bool, stale: bool, t: float, slack: float, ridge: float,
    Z: Array, G: Array,
) -> tuple[int, bool, bool]:  # fmt: skip
    """Enter every column whose |x'r| is past its bound. Returns k, dual, and whether U is stale."""
    watch, place = net.watch, 0
    while place < watch.tally[COUNT]:
        j = watch.listed[place]
        if not abs(net.gradient[j]) > t * net.weight[j] + slack:
            place += 1
        else:  # it leaves the list, and the next takes its place
            dual = _enter(net, k, dual, j, Z, G)
            stale = stale or dual
            if not stale:
                net.scratch[k] += ridge
                append(at(net.U, 0), net.U.shape[1], k, net.scratch, ridge)
                net.valid[0] = k + 1
            elif dual:
                net.valid[0] = 0
            else:
                forward(at(net.U, 0), net.U.shape[1], net.valid[0], net.scratch)
                for above in range(net.valid[0]):
                    net.U[above, k] = net.scratch[above]
            k += 1
    return k, dual, stale


@stage
def watch_others(net: Net, Z: Array, t: float) -> None:
    """Watch any column that is past its bound."""
    watch, p, change = net.watch, Z.shape[1], net.scratch
    if not (is_partial(watch) and is_due(watch, Z, net.residual, t)):
        return
    clear(change, p)  # nothing is known of it in the columns that were not watched
    for place in range(watch.tally[COUNT]):
        j = watch.listed[place]
        change[j] = net.gradient[j] - net.last_gradient[j]
    look_again(watch, Z, net.residual, net.weight, t)
    set_scaled(net.gradient, 1.0, watch.at_anchor, p)
    set_scaled(net.last_gradient, 1.0, watch.at_anchor, p)
    add_scaled(net.last_gradient, -1.0, change, p)
