"""Principal components, and what PCR and PLS explain."""

from dataclasses import dataclass

import numpy as np

from hdreg_sim.analysis.arrays import by_name
from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.grid import Grid, K, common
from hdreg_sim.fitting.splits import splits
from hdreg_sim.methods.components import OnComponents, principal_directions


class PrincipalComponents:
    """As R's prcomp: divisor n - 1. Matrices have a row for each component, up to the rank."""

    def __init__(self, block: Block, standardize: bool = True) -> None:
        full, n = block.full(standardize, True), block.setup.n
        d = full.spectrum.d[0, : full.rank[0]]
        self.names = block.setup.names
        self.center = full.mean[0, :-1]
        self.scale = full.scale[0] * (np.sqrt(n / (n - 1)) if standardize else 1.0)
        self.sd = np.sqrt(d / (n if standardize else n - 1))
        self.share = d / d.sum()
        self.directions = principal_directions(full)
        # The correlation of each column with each component.
        self.loadings = (
            self.directions
            * np.sqrt(d)[:, None]
            / np.where(full.length[0] > 0, full.length[0], np.nan)
        )

    def communalities(self, k: int = 2) -> Array:
        """The share of each column's variance that the first k components carry."""
        return (self.loadings[:k] ** 2).sum(0)

    def scores(self, X: Array) -> Array:
        return (by_name(X, self.names) - self.center) / self.scale @ self.directions.T


@dataclass(frozen=True)
class Components:
    """Shares are cumulative, from 1 component. The errors start at 0 components."""

    weights: Array
    loadings: Array
    x_share: Array
    y_share: Array
    rmsep: Array
    adjusted_rmsep: Array


def components(block: Block, method: OnComponents) -> Components:
    """As R's pls package, for 1 up to the method's largest k."""
    n, full = block.setup.n, method.full(block)
    W = method.directions(full, min(method.sizes(block.setup)[-1], int(full.rank_bound[0])))
    Q, R = np.linalg.qr(full.Z[0] @ W.T)
    along = Q.T @ full.Z[0]

    search = method.search(block, Grid({K: common(range(len(W) + 1), 1)}))
    held_out, on_all_rows = np.zeros((2, search.grid.points))
    for split in splits(block, method.folds):
        path = method.trace(split, search.grid.for_folds(split.shares))
        errors = path.held_out_errors()
        held_out += errors.sum(0) / n
        on_all_rows += split.sizes @ (errors + path.rss()) / n**2
    # The adjustment for fitting on fewer rows, as in that package's adjCV.
    adjusted = held_out + search.path.rss()[0] / n - on_all_rows
    if method.intercept:
        held_out[0] = adjusted[0] = full.tss[0] * n / (n - 1) ** 2  # the mean, leaving one out
    return Components(
        weights=W,
        loadings=along / np.diag(R)[:, None],
        x_share=np.cumsum((along**2).sum(1)) / (full.length[0] ** 2).sum(),
        y_share=np.cumsum((Q.T @ full.z[0]) ** 2) / (full.tss[0] or np.nan),
        rmsep=np.sqrt(held_out),
        adjusted_rmsep=np.sqrt(np.maximum(adjusted, 0)),
    )
