"""Finding the columns of a wide design whose |x'r| is large, with few passes over it.

A pass in single precision marks the candidates, and x'r is then kept exact for those alone.
"""

import math
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import helper
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import dot

ROUGH = 2.0**-23  # the rounding of one product in single precision


class Wide(NamedTuple):
    columns: Array  # (p, rows): the design, transposed
    unit: Array  # (rows, p), single precision: its columns, of length 1
    direction: Array  # (rows,), single precision: the residual, of length 1
    cosine: Array  # (p,), single precision
    bound: Array  # (p,): no less than |x'r| at the last pass


@helper
def take_design(wide: Wide, Z: Array, length: Array) -> None:
    rows, p = Z.shape
    for j in range(p):
        wide.bound[j] = 1.0 / length[j] if length[j] > 0 else 0.0
    for i in range(rows):
        for j in range(p):
            wide.unit[i, j] = Z[i, j] * wide.bound[j]
    for first in range(0, rows, 8):  # eight rows at a time fill whole cache lines
        for j in range(p):
            for i in range(first, min(first + 8, rows)):
                wide.columns[j, i] = Z[i, j]


@helper
def bound_products(wide: Wide, residual: Pointer, length: Array) -> None:
    """One pass, which sets `bound`."""
    unit, u, cosine = wide.unit, wide.direction, wide.cosine
    rows, p = unit.shape
    size = math.sqrt(dot(residual, residual, rows))
    for i in range(rows):
        u[i] = residual[i] / size if size > 0 else 0.0
    cosine[:] = 0.0
    whole = rows - rows % 4
    for i in range(0, whole, 4):
        a, b, c, d = unit[i], unit[i + 1], unit[i + 2], unit[i + 3]
        ua, ub, uc, ud = u[i], u[i + 1], u[i + 2], u[i + 3]
        for j in range(p):
            cosine[j] += (ua * a[j] + ub * b[j]) + (uc * c[j] + ud * d[j])
    for i in range(whole, rows):
        a, ua = unit[i], u[i]
        for j in range(p):
            cosine[j] += ua * a[j]
    error = ROUGH * (rows + 4)
    for j in range(p):
        wide.bound[j] = (abs(np.float64(cosine[j])) + error) * length[j] * size


@helper
def product(wide: Wide, j: int, other: Pointer) -> float:
    return dot(at(wide.columns, j), other, wide.columns.shape[1])
