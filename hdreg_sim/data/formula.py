"""Model formulas: formulaic's terms and model matrices, held to the meaning that they have in R."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import product
from operator import mul
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Operator, OrderedSet, Term, Token
from formulaic.transforms import C, ContrastsRegistry

from hdreg_sim.array_type import Array
from hdreg_sim.data.columns import DataTable
from hdreg_sim.data.expressions import Expression, as_number
from hdreg_sim.errors import InputError, some

ARITHMETIC = "Put arithmetic inside I(), as in I((x - 1)^2), and end with - 1 for no intercept"
SIGNS = {"+", "-", "+-", "*", "/", ":", "in", "(", ")", "."}
POWERS = ("^", "**")


def _cross(terms: Any, power: Any) -> Any:
    if len(terms) < 2:
        raise ValueError(f"this power has no terms to cross. {ARITHMETIC}")
    crossings = product(terms, repeat=int(str(next(iter(power)))))
    return OrderedSet(reduce(mul, crossing) for crossing in crossings)


def _nest(inner: Any, outer: Any) -> Any:
    return OrderedSet(reduce(mul, outer) * term for term in inner)


class _OperatorsOfR(DefaultOperatorResolver):
    @property
    def operators(self) -> list[Any]:
        return [
            *(usual for usual in super().operators if usual.symbol not in ("in", *POWERS)),
            # R's %in% binds between * and :, which formulaic has at 200 and 300.
            Operator("in", arity=2, precedence=250, associativity="left", to_terms=_nest),
            Operator("^", arity=2, precedence=500, associativity="right", to_terms=_cross),
        ]


def _code(token: Any) -> str:
    """A token as an expression, with the backticks that formulaic takes off a name."""
    quoted = token.source[token.source_start] == "`" or not token.token.isidentifier()
    return f"`{token.token}`" if quoted and token.kind is Token.Kind.NAME else str(token.token)


class Model:
    """A parsed formula. `learn` fixes its levels and transformations; `apply` reuses them."""

    def __init__(self, text: str, table: DataTable, offered: list[str], idle: set[str]) -> None:
        """'.' stands for the `offered` columns, less the response's and the `idle` ones."""
        self.text = text
        self.table = table
        self.symbols: dict[str, Expression] = {}  # what formulaic's parser is given for each
        with self._explained():
            tildes = [t for t in tokenize(text) if t.kind is Token.Kind.OPERATOR and "~" in t.token]
            if len(tildes) != 1 or text.lstrip().startswith("~"):
                raise ValueError("it must read 'response ~ terms'")
            place = text.index("~", tildes[0].source_start)
            left = text[:place]
            right = text[place + 1 :]
            tokens = list(tokenize(left))
            self.response = Expression(_code(tokens[0]) if len(tokens) == 1 else left, table)
            self.outputs = list(dict.fromkeys(self.response.columns.values()))
            terms = self._terms(right, [name for name in offered if name not in self.outputs], idle)
        self.intercept = any(term.degree == 0 for term in terms)
        crossed = [[self.symbols[f.expr] for f in term.factors] for term in terms if term.degree]
        self.terms = [Term(Factor(one.name, eval_method="lookup") for one in c) for c in crossed]
        used = [one for crossing in crossed for one in crossing]
        self.variables = {one.name: one for one in used}
        self.inputs = list(dict.fromkeys(name for one in used for name in one.columns.values()))
        if set(self.outputs) <= set(self.inputs):
            raise InputError(f"formula '{text}': {self.response.name} is on both sides")
        if "Intercept" in self.variables:
            raise InputError("formulas reserve the name 'Intercept'; rename that column")
        # Columns that appear only as C(x) are factors like any other, with levels we can order.
        elsewhere = {name for one in used if not one.is_factor for name in one.columns.values()}
        self.factors = set(self.inputs) - elsewhere

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                yield
        except Exception as error:  # a formula runs as code, which can fail in any way
            cause = str(error).partition("\n")[0]
            raise InputError(f"formula '{self.text}': {cause}") from None

    def _symbol(self, code: str) -> str:
        """A name that stands for this variable. Variables that are computed alike share one."""
        variable = Expression(code, self.table)
        symbol = "v" + repr((variable.code, variable.columns)).encode().hex()
        self.symbols.setdefault(symbol, variable)
        return symbol

    def _terms(self, text: str, dot: list[str], idle: set[str]) -> Any:
        """The right side's terms. Signs that formulaic reads otherwise than R are refused."""
        tokens = [Token("+"), *tokenize(text), Token("+")]  # so that each has two neighbours
        words = ["~"]
        if any(token.token == "|" for token in tokens):
            raise ValueError(
                "random effects such as (1 | g) are not available; for 'or', write I(a | b)"
            )
        for before, token, after in zip(tokens, tokens[1:], tokens[2:]):
            word = token.token
            if token.kind in (Token.Kind.NAME, Token.Kind.PYTHON):
                base = _code(token)
                words.append(self._symbol(base))
            elif word in POWERS:
                words.append("^")
            elif before.token in POWERS and word[0].isdigit() and after.token not in POWERS:
                if words[-2] in self.symbols:  # in R's grammar, x^2 would silently mean x
                    words[-2:] = [self._symbol(f"I({base}^{word})")]
                else:
                    words.append(word)
            elif word in ("0", "1"):
                nested = words.count("(") > words.count(")")
                if (
                    nested
                    or before.token not in ("+", "-", "+-")
                    or after.token not in ("+", "-", "+-")
                ):
                    raise ValueError(f"cannot read the {word}. {ARITHMETIC}")
                words.append(word)
            elif word in SIGNS and (word != "+-" or after.token == "1"):
                words.append("%in%" if word == "in" else word)
            else:
                raise ValueError(f"cannot read '{word}' between terms. {ARITHMETIC}")
        named = {name for one in self.symbols.values() for name in one.columns.values()}
        dot = dot if "." in words else []
        self.left_out = idle.intersection(dot) - named
        symbols = [self._symbol(f"`{name}`") for name in dot if name not in self.left_out]
        parser = DefaultFormulaParser(operator_resolver=_OperatorsOfR())
        context = {"__formulaic_variables_available__": symbols}
        return Formula.from_spec(" ".join(words), parser=parser, context=context)

    def _values(self, frame: Any) -> dict[str, Any]:
        """Each variable on these rows. As in R, what is logical or text is a factor."""
        found = {}
        for name, variable in self.variables.items():
            values = variable.evaluate(frame)
            found[name] = values
            if np.ndim(values) == 0 and not isinstance(values, dict):
                raise ValueError(f"{name} is a constant")
            if isinstance(values, pd.Series) and not hasattr(values, "__formulaic_metadata__"):
                if values.dtype == bool:
                    found[name] = C(values, levels=[False, True])
                elif not pd.api.types.is_numeric_dtype(values):
                    found[name] = C(values)
        return found

    def _matrix(self, values: dict[str, Any]) -> Any:
        terms = [Term([Factor("1", eval_method="literal")])] if self.intercept else []
        formula = SimpleFormula(terms + self.terms)
        return formula.get_model_matrix(self.rows, context=values, na_action="ignore")

    def learn(self, frame: Any) -> None:
        """Fix `names`, `places` (each term's columns) and `needs` (the terms that each needs)."""
        with self._explained():
            self.values = self._values(frame)
            self.rows = frame[[]]  # formulaic finds every variable in its context
            self.spec = self._matrix(self.values).model_spec
        skip = int(self.intercept)
        self.names = list(self.spec.column_names[skip:])
        coded = self.spec.factor_contrasts
        self.levels = {name: list(coded[name].levels) for name in self.variables if name in coded}
        for name in self.levels:  # a condition is its own indicator
            if not name.startswith("C("):
                self.names = [full.replace(f"{name}[T.True]", name) for full in self.names]
        self.places = {str(t): [j - skip for j in self.spec.term_indices[t]] for t in self.terms}
        pairs = product([term for term in self.terms if term.degree > 1], self.terms)
        self.needs = [(str(a), str(b)) for a, b in pairs if set(b.factors) < set(a.factors)]
        together = self.apply(frame, response=True)
        for row in (0, len(frame) // 2, len(frame) - 1):
            alone = self.apply(frame.iloc[[row]].reset_index(drop=True), response=True)
            same = np.isclose(alone[0], together[row], equal_nan=True)
            if not same.all():
                name = [*self.names, self.response.name][same.argmin()]
                raise InputError(
                    f"formula '{self.text}': {name} depends on the other rows, so it would differ "
                    "on new ones; use center() or scale()"
                )

    def apply(self, frame: Any, response: bool) -> Array:
        """The predictors, and then the response if asked. A row with a new level is NaN."""
        with self._explained():
            values = self._values(frame)
            matrix = self.spec.get_model_matrix(frame[[]], context=values)
            X = np.array(matrix, float)[:, int(self.intercept) :]
            for name, levels in self.levels.items():
                X[~pd.Index(np.asarray(values[name])).isin(levels)] = np.nan
            if not response:
                return X
            y = np.asarray(as_number(self.response.evaluate(frame)), float)
            if y.size != len(frame):
                raise ValueError("it must have one numeric response")
            return np.column_stack([X, y])

    def references(self) -> list[str]:
        """The level that each factor's other levels are compared with, if there is one."""
        coded = " ".join(self.names)
        found = []
        for name, levels in self.levels.items():
            absent = [level for level in levels if f"{name}[T.{level}]" not in coded]
            if len(absent) == 1:
                found.append(f"{name} = {absent[0]}")
        return found

    def empty_cells(self) -> Iterator[str]:
        """A note for each crossing of factors in which some combination has no row."""
        for term in self.terms:
            factors = [factor.expr for factor in term.factors if factor.expr in self.levels]
            seen = set(zip(*(self.values[name] for name in factors)))
            cells = product(*(self.levels[name] for name in factors))
            if len(factors) > 1 and (empty := [cell for cell in cells if cell not in seen]):
                yield f"Empty cell(s) of {term}: {some('/'.join(map(str, c)) for c in empty)}."

    def sum_coded(self) -> Array:
        """The predictors with sum-to-zero contrasts, for type III sums of squares."""
        with self._explained():
            values = dict(self.values)
            for name, levels in self.levels.items():
                values[name] = C(np.asarray(values[name]), ContrastsRegistry.sum, levels=levels)
            return self._matrix(values).to_numpy(float)[:, int(self.intercept) :]
