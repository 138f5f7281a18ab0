"""Tables that describe a data set, whichever estimators are compared on it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from hdreg_sim.analysis.components import PrincipalComponents, components
from hdreg_sim.analysis.fitted_model import NEED_NO_DF, Fit
from hdreg_sim.analysis.linear_model import LinearModel
from hdreg_sim.data.dataset import Dataset
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.methods.components import PCR, PLS
from hdreg_sim.methods.subsets import BestSubset, Swap

Tables = Iterator[tuple[str, Any]]
MOST_COMPONENTS = 20
MOST_LOADINGS = 10
MOST_CORRELATED = 200  # columns; beyond it, those most correlated with the response
EXACT_SUBSETS = 32  # columns up to which every size is searched exactly


def least_squares_tables(
    block: Block, dataset: Dataset, contrasts: dict[str, Any], notes: list[str]
) -> Tables:
    if block.setup.p + dataset.intercept >= block.setup.n:
        if contrasts:
            raise InputError("contrasts: need residual df, and the full model has none")
        notes.append(
            "There are no OLS, ANOVA or VIF tables, and no intervals by default: the full model "
            f"has no residual df. {NEED_NO_DF}"
        )
        return
    model = LinearModel(
        block, dataset.intercept, sum_coded=dataset.sum_coded if dataset.levels else None
    )
    notes += model.notes
    yield "ols", model.coefficients
    yield "ols_fit", pd.DataFrame([model.statistics])
    yield "vif", model.gvif
    if contrasts:
        yield "contrasts", model.contrasts(contrasts)
    tables = {}
    for name, kind in (("I", 1), ("II", 2), ("III", 3)):
        try:
            tables[name] = model.anova(kind)
        except InputError as error:
            notes.append(f"{str(error)[0].upper()}{str(error)[1:]}.")
    yield "anova", pd.concat(tables, names=["type"]).reset_index(level=0)


def correlations(block: Block, response: str) -> Tables:
    full = block.full(True, True)
    columns = np.sort(np.argsort(-np.abs(full.xy[0]), kind="stable")[:MOST_CORRELATED])
    Z = np.column_stack([full.Z[0][:, columns], full.z[0]])
    products = Z.T @ Z
    products[-1, -1] += full.rest[0]
    length = np.sqrt(np.where(np.diag(products) > 0, np.diag(products), np.nan))
    names = [*(block.setup.names[j] for j in columns), response]
    table = pd.DataFrame(products / np.outer(length, length), columns=names)
    table.insert(0, "term", names, allow_duplicates=True)
    yield "correlations", table


def _by_component(names: tuple[str, ...], **matrices: Any) -> Any:
    count = min(MOST_LOADINGS, *map(len, matrices.values()))
    places = {"component": np.repeat(np.arange(count) + 1, len(names)), "term": list(names) * count}
    return pd.DataFrame(
        places | {name: values[:count].ravel() for name, values in matrices.items()}
    )


def component_tables(block: Block, intercept: bool) -> Tables:
    setup, pca = block.setup, PrincipalComponents(block)
    if not len(pca.sd):
        return
    numbers = np.arange(len(pca.sd)) + 1
    yield (
        "components",
        pd.DataFrame(
            {
                "component": numbers,
                "sd": pca.sd,
                "share": pca.share,
                "cumulative": pca.share.cumsum(),
            }
        ),
    )
    communality = np.cumsum(pca.loadings[:MOST_LOADINGS] ** 2, axis=0)
    yield (
        "loadings",
        _by_component(
            setup.names, weight=pca.directions, loading=pca.loadings, communality=communality
        ),
    )
    if setup.units < 4:
        return
    parts = []
    for name, kind in (("pcr", PCR), ("pls", PLS)):
        method = kind(
            method=name,
            k=tuple(range(MOST_COMPONENTS + 1)),
            folds=min(10, setup.units),
            intercept=intercept,
        )
        found = components(block, method)
        parts.append(pd.DataFrame({
            "method": name, "k": np.arange(len(found.rmsep)),
            "x_share": np.append(0, found.x_share), "y_share": np.append(0, found.y_share),
            "rmsep": found.rmsep, "adjusted_rmsep": found.adjusted_rmsep,
        }))  # fmt: skip
    yield "explained_variance", pd.concat(parts)
    yield "pls_loadings", _by_component(setup.names, weight=found.weights, loading=found.loadings)


def subset_table(block: Block, intercept: bool) -> Tables:
    setup, exact = block.setup, block.setup.p <= EXACT_SUBSETS
    most = min(setup.p if exact else 10, setup.n - intercept)
    name, kind = ("best_subset", BestSubset) if exact else ("swap", Swap)
    with suppress(InputError):
        fit = Fit(
            kind(method=name, k=tuple(range(most + 1)), tune="naive", intercept=intercept), block
        )
        path, n = fit.path, setup.n
        with np.errstate(divide="ignore", invalid="ignore"):
            table = pd.DataFrame({
                "size": path.values["k"],
                "search": "exact" if exact and fit.status == "ok" else "heuristic",
                "rss": path.rss,
                "r2": 1 - path.rss / path.rss[0],
                "bic": n * np.log(path.rss / path.rss[0]) + (path.df + intercept) * np.log(n),
                "terms": [" + ".join(np.array(setup.names)[coef != 0]) for coef in path.coef],
            })  # fmt: skip
        yield "subsets", table.drop_duplicates("size")
