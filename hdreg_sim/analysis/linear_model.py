"""Inference for least squares: coefficients, contrasts, collinearity and analysis of variance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr, stdtrit

from hdreg_sim.analysis.fitted_model import Fit
from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.implied import with_contrasts
from hdreg_sim.fitting.least_squares import least_squares, refit, slope_variances, whitened
from hdreg_sim.inference.full_model import FullModel, least_squares_se
from hdreg_sim.methods.ols import OLS
from hdreg_sim.study.contrasts import contrast_matrix


class LinearModel:
    """What R's lm, summary, anova and car give. What is not estimable is NaN."""

    def __init__(
        self, block: Block, intercept: bool = True, level: float = 0.95,
        sum_coded: Callable[[], Array] | None = None,
    ) -> None:  # fmt: skip
        interval = FullModel(kind="least_squares", level=level)
        self.fit = Fit(OLS(method="ols", intercept=intercept, interval=interval), block)
        self.level, self._block, self._sum_coded = level, block, sum_coded
        self._full = full = block.full(True, intercept)
        self._solution = solution = least_squares(full)
        self.n = n = block.setup.n
        self.rank = int(full.rank[0])
        self.df_residual = int(solution.df_residual[0])
        self.rss = solution.rss[0]
        self.sigma2 = solution.sigma2[0]
        self.sigma2_ml = self.rss / n if self.df_residual else np.nan
        self.notes = self.fit.notes
        with np.errstate(divide="ignore", invalid="ignore"):
            self.r2 = 1 - self.rss / full.tss[0]
            self.adj_r2 = 1 - self.sigma2 / (full.tss[0] / (n - intercept))
            self.f = (full.tss[0] - self.rss) / self.rank / self.sigma2
            self.loglik = -n / 2 * (np.log(2 * np.pi * self.sigma2_ml) + 1)
        self.f_p = fdtrc(self.rank, self.df_residual, self.f)
        count = self.rank + intercept + 1  # sigma is a parameter too
        self.aic, self.bic = (cost * count - 2 * self.loglik for cost in (2, np.log(n)))

    def __repr__(self) -> str:
        return self.coefficients.to_string(index=False)

    @property
    def statistics(self) -> dict[str, float]:
        names = (
            "n",
            "rank",
            "df_residual",
            "rss",
            "sigma2",
            "sigma2_ml",
            "r2",
            "adj_r2",
            "f",
            "f_p",
            "loglik",
            "aic",
            "bic",
        )
        return {name: getattr(self, name) for name in names}

    def _tests(self, names: Sequence[str], weights: Array | None) -> Any:
        setup = replace(self._block.setup, contrasts=weights, tests=())
        rows = slice(-len(names), None)
        estimate = with_contrasts(np.append(self.fit.intercept, self.fit.coef), weights)[rows]
        se = least_squares_se(self._full, setup)[0, rows]
        df = self.df_residual
        half = stdtrit(df, (1 + self.level) / 2) * se
        with np.errstate(divide="ignore", invalid="ignore"):
            t = estimate / se
        return pd.DataFrame({
            "term": names, "estimate": estimate, "se": se, "t": t, "p": 2 * stdtr(df, -np.abs(t)),
            "lower": estimate - half, "upper": estimate + half,
        })  # fmt: skip

    @cached_property
    def coefficients(self) -> Any:
        """A data frame of the t tests and limits."""
        names = self.fit.names
        return self._tests(["intercept", *names] if self._full.intercept else names, None)

    def contrasts(self, contrasts: Mapping[str, Any]) -> Any:
        """t tests of linear combinations of the coefficients.

        Parameters
        ----------
        contrasts : by name, a list of weights, or a mapping from terms to weights

        Returns
        -------
        A data frame like `coefficients`.

        Examples
        --------
        >>> model = hdreg_sim.linear_model(hdreg_sim.prostate(), "lpsa ~ lcavol + lweight")
        >>> model.contrasts({"gap": {"lcavol": 1, "lweight": -1}}).p.round(2).item()
        0.95
        """
        return self._tests(list(contrasts), contrast_matrix(dict(contrasts), self.fit.names))

    @cached_property
    def covariance(self) -> Array:
        """Of the intercept and the slopes."""
        full = self._full
        on_slopes = np.vstack([-full.mean[0, :-1], np.eye(full.p)]) / full.scale
        root = whitened(full, on_slopes[None])[0]
        covariance = root @ root.T
        covariance[0, 0] += full.intercept / self.n
        return self.sigma2 * covariance

    @cached_property
    def leverage(self) -> Array:
        full = self._full
        rows = whitened(full, full.standardise(self._block.X))[0]
        return full.intercept / self.n + (rows**2).sum(1)

    @property
    def _terms(self) -> Mapping[str, Sequence[int]]:
        return self._block.setup.terms or {name: [j] for j, name in enumerate(self.fit.names)}

    @cached_property
    def vif(self) -> Array:
        """Each column's variance inflation factor."""
        return slope_variances(self._full)[0] * self._full.length[0] ** 2

    @cached_property
    def gvif(self) -> Any:
        """Fox and Monette's generalised VIF of each term; for one column, its VIF."""

        def inflation(columns: Sequence[int]) -> float:
            if len(columns) == 1 or np.isnan(self.vif[list(columns)]).any():
                return float(self.vif[list(columns)].prod())
            Z = self._full.Z[0][:, columns]
            root = whitened(self._full, np.eye(self._full.p)[None, columns])[0]
            return float(
                np.exp(np.linalg.slogdet(Z.T @ Z)[1] + np.linalg.slogdet(root @ root.T)[1])
            )

        rows = [(term, len(columns), inflation(columns)) for term, columns in self._terms.items()]
        return pd.DataFrame(rows, columns=["term", "df", "vif"])

    def anova(self, type: int = 1) -> Any:
        """The analysis of variance.

        Parameters
        ----------
        type : 1 adds the terms in order; 2 adds each after all that do not contain it; 3 adds each
            last, with factors coded to sum to zero

        Returns
        -------
        A data frame with `term`, `df`, `ss`, `f` and `p`.

        Examples
        --------
        >>> model = hdreg_sim.linear_model(hdreg_sim.prostate(), "lpsa ~ lcavol + C(gleason)")
        >>> list(model.anova(2).df)
        [1, 3, 92]
        """
        if type not in (1, 2, 3):
            raise InputError("type must be 1, 2 or 3")
        terms, setup = self._terms, self._block.setup
        model, rows = self, []
        if type == 3:
            if self.rank < setup.p:
                raise InputError(
                    "type III sums of squares are not defined with empty cells or aliased columns"
                )
            if self._sum_coded:
                model = LinearModel(
                    replace(self._block, X=np.ascontiguousarray(self._sum_coded())[None]),
                    self._full.intercept,
                )
            if self._full.intercept:
                rows.append(
                    ("intercept", 1, model.coefficients["t"][0] ** 2 * (self.sigma2 or np.nan))
                )
        support = np.ones((len(terms), 2, setup.p), bool)  # without each term, then with it
        for i, (term, columns) in enumerate(terms.items()):
            later = list(terms)[i + 1 :]
            containing = [outer for outer, inner in setup.needs if inner == term]
            left_out = {1: later, 2: containing, 3: []}[type]
            support[i][:, [j for other in left_out for j in terms[other]]] = False
            support[i, 0, columns] = False
        coef, _, size = refit(model._full, support.reshape(1, -1, setup.p))
        change = (coef[0, 1::2] - coef[0, ::2]) @ model._full.Z[0].T
        rows += zip(terms, size[0, 1::2] - size[0, ::2], (change**2).sum(1))
        table = pd.DataFrame(
            [*rows, ("residual", self.df_residual, self.rss)], columns=["term", "df", "ss"]
        )
        table["f"] = (table.ss / table.df.where(table.df > 0) / self.sigma2).iloc[:-1]
        table["p"] = fdtrc(table.df, self.df_residual, table.f)
        return table

    def against(self, smaller: "LinearModel") -> dict[str, float]:
        """The F test of a nested model.

        Parameters
        ----------
        smaller : a model of the same response, whose columns this one's span

        Returns
        -------
        A mapping with `df`, `ss`, `f` and `p`.

        Examples
        --------
        >>> data = hdreg_sim.prostate()
        >>> larger = hdreg_sim.linear_model(data, "lpsa ~ lcavol + lweight + age")
        >>> larger.against(hdreg_sim.linear_model(data, "lpsa ~ lcavol"))["df"]
        2
        """
        df, ss = smaller.df_residual - self.df_residual, smaller.rss - self.rss
        if not np.array_equal(smaller._block.y, self._block.y):
            raise InputError("the two models must have the same response, on the same rows")
        X = np.concatenate([self._block.X, smaller._block.X], axis=2)
        intercept = self._full.intercept or smaller._full.intercept
        joint = replace(self._block, X=X).full(True, intercept).rank[0] + intercept
        if df < 1 or joint > self.rank + self._full.intercept:
            raise InputError("the other model must be nested in this one, with fewer parameters")
        f = ss / df / self.sigma2
        return {"df": df, "ss": ss, "f": f, "p": fdtrc(df, self.df_residual, f)}
