"""Model formulas, through formulaic."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from formulaic import Formula, SimpleFormula
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser.types import Factor, Term

from hdreg_sim.errors import InputError

_NAME = r"(?:`[^`]+`|[^\W\d][\w.]*)"
_FUNCTIONS = {name: getattr(np, name) for name in ("sqrt", "log1p", "sin", "cos", "tanh")}
_NOT_COLUMNS = ("np", "contr", "True", "False", "None")


@contextmanager
def _explained(formula: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except DataMismatchWarning as error:
        raise InputError(
            f"formula '{formula}': a level is not in the training rows. {str(error).split('. ')[0]}"
        ) from None
    except (FormulaicError, SyntaxError, ValueError, TypeError) as error:
        raise InputError(f"formula '{formula}': {str(error).splitlines()[0]}") from None


def _opening(text: str, close: int) -> int:
    """The place of the parenthesis that the one at `close` matches."""
    depth = 0
    for place in range(close, -1, -1):
        depth += (text[place] == ")") - (text[place] == "(")
        if not depth:
            return place
    return 0


def _powers(formula: str) -> str:
    """x^2 means the square. In R's grammar it would silently mean x; (a + b)^2 still crosses."""
    formula = formula.replace("**", "^")
    while power := re.search(r"\s*\^\s*(-?[\w.]+|\([^()]*\))", formula):
        before = formula[: power.start()]
        group = _opening(before, len(before) - 1) if before.endswith(")") else len(before)
        start = len(re.sub(r"[\w.]*$", "", before[:group]))
        base, opened = before[start:], before[:start]
        while (inner := re.sub(r"\([^()]*\)", "", opened)) != opened:
            opened = inner
        in_call = re.search(r"\w\(", opened)
        crosses = base == "." or (
            start == group and re.fullmatch(r"\([^\d].*\+\s*[^\d\s].*\)", base)
        )
        raised = f"{base}**{power[1]}"
        formula = (
            before[:start]
            + (raised if in_call or crosses else f"I({raised})")
            + formula[power.end() :]
        )
    return formula


def _respelt(text: str, columns: list[str]) -> str:
    """R's spellings in formulaic's: factor(x), x^2, and names such as Sepal.Length."""
    quoted: list[str] = []

    def hide(name: re.Match[str]) -> str:
        if not name[0].startswith("`") and not ("." in name[0] and name[0] in columns):
            return (
                "C"
                if name[0] in ("factor", "as.factor") and text[name.end() :][:1] == "("
                else name[0]
            )
        quoted.append(f"`{name[0].strip('`')}`")
        return f"_quoted{len(quoted) - 1}_"

    bare = re.sub(_NAME, hide, text)
    if bare.count("~") != 1 or "|" in bare:
        raise InputError(f"formula '{text}' must read 'response ~ terms'")
    return re.sub(r"_quoted(\d+)_", lambda place: quoted[int(place[1])], _powers(bare))


def _columns(side: Any) -> list[str]:
    """The columns that a side uses. formulaic's own list misses those inside poly() and scale()."""
    names: list[str] = []
    for factor in (factor for term in side for factor in term.factors):
        if factor.eval_method == Factor.EvalMethod.LOOKUP:
            names.append(factor.expr)
        elif factor.eval_method == Factor.EvalMethod.PYTHON:
            for token in re.finditer(
                rf"'[^']*'|\"[^\"]*\"|\d[\w.]*|({_NAME})(\s*(\(|=(?!=)))?", factor.expr
            ):
                if token[1] and not token[2] and token[1].split(".")[0] not in _NOT_COLUMNS:
                    names.append(token[1].strip("`"))
    return list(dict.fromkeys(names))


class Model:
    """A parsed formula. `learn` fixes its levels and transformations; `apply` reuses them."""

    def __init__(self, text: str, columns: list[str], dot: list[str]) -> None:
        """`dot` is what '.' stands for."""
        self.text, spelt = text, _respelt(text, columns)
        with _explained(text):
            parsed = Formula.from_spec(spelt, context={"__formulaic_variables_available__": dot})
            self.left, self.right = parsed.lhs, parsed.rhs
            self.inputs, self.outputs = _columns(self.right), _columns(self.left)
        # Columns that appear only as C(x) are factors like any other, with levels we can order.
        wrapped = rf"\bC\(\s*({_NAME})\s*\)"
        elsewhere = {name.strip("`") for name in re.findall(_NAME, re.sub(wrapped, "", spelt))}
        self.factors = {name.strip("`") for name in re.findall(wrapped, spelt)} - elsewhere
        self.intercept = any(term.degree == 0 for term in self.right)
        self.spec: Any = None

    def learn(self, frame: Any) -> None:
        with _explained(self.text):
            self.spec, self.response_spec = (
                side.get_model_matrix(frame, na_action="ignore", context=_FUNCTIONS).model_spec
                for side in (self.right, self.left)
            )
        if len(self.response_spec.column_names) != 1:
            raise InputError(f"formula '{self.text}' must have one numeric response")
        for spec in (self.spec, self.response_spec):
            together = self.apply(frame, spec)
            for row in (0, len(frame) // 2, len(frame) - 1):
                same = np.isclose(
                    self.apply(frame.iloc[[row]], spec)[0], together[row], equal_nan=True
                )
                if not same.all():
                    raise InputError(
                        f"formula '{self.text}': {spec.column_names[same.argmin()]} depends on the "
                        "other rows, so it would differ on new ones; use center() or scale()"
                    )

    def apply(self, frame: Any, spec: Any = None) -> Any:
        with _explained(self.text):
            return (spec or self.spec).get_model_matrix(frame, context=_FUNCTIONS).to_numpy(float)

    def categorical(self, term: Any) -> list[Any]:
        return [factor for factor in term.factors if factor in self.spec.factor_contrasts]

    def sum_coded(self, frame: Any) -> Any:
        """The model matrix with sum-to-zero contrasts, for type III sums of squares."""

        def recode(factor: Any) -> Any:
            if factor not in self.spec.factor_contrasts:
                return factor
            lookup = factor.eval_method == Factor.EvalMethod.LOOKUP
            values = f"Q({factor.expr!r})" if lookup else factor.expr
            return Factor(f"C({values}, contr.sum)", eval_method="python")

        terms = [Term([recode(factor) for factor in term.factors]) for term in self.spec.terms]
        with _explained(self.text):
            return SimpleFormula(terms).get_model_matrix(frame, context=_FUNCTIONS).to_numpy(float)
