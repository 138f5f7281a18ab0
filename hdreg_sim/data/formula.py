"""Model formulas, through formulaic."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term

from hdreg_sim.errors import InputError

_NAME = r"(?:`[^`]+`|[^\W\d][\w.]*)"
_NOT_COLUMNS = ("np", "contr", "True", "False", "None")


@contextmanager
def _explained(formula: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            yield
    except (FormulaicError, SyntaxError, ValueError, TypeError) as error:
        raise InputError(f"formula '{formula}': {str(error).splitlines()[0]}") from None


def _powers(formula: str) -> str:
    """x^2 means the square. In R's grammar it would silently mean x; (a + b)^2 still crosses."""
    formula = re.sub(r"\bI\((?:[^()]|\([^()]*\))*\)", lambda m: m[0].replace("^", "**"), formula)
    base = rf"(?<![\w.`])({_NAME}(?:\([^()]*\))?)"
    return re.sub(rf"{base}\s*\^\s*(\d+(?:\.\d+)?)", r"I(\1**\2)", formula)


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

    def __init__(self, text: str, available: list[str]) -> None:
        self.text = text
        if text.count("~") != 1 or "|" in text:
            raise InputError(f"formula '{text}' must read 'response ~ terms'")
        context = {"__formulaic_variables_available__": available}
        # R's spellings: factor(x), and names such as Sepal.Length.
        spelt = re.sub(r"\b(as\.)?factor\(", "C(", text)
        spelt = re.sub(
            _NAME, lambda m: f"`{m[0]}`" if "." in m[0] and m[0] in available else m[0], spelt
        )
        with _explained(text):
            parsed = Formula.from_spec(_powers(spelt), context=context)
            self.left, self.right = parsed.lhs, parsed.rhs
            self.inputs, self.outputs = _columns(self.right), _columns(self.left)
        self.factors = [
            name.strip("`") for name in re.findall(rf"\b(?:C|factor)\(\s*({_NAME})", text)
        ]
        self.intercept = any(term.degree == 0 for term in self.right)
        self.spec: Any = None

    def learn(self, frame: Any) -> None:
        with _explained(self.text):
            self.spec, self.response_spec = (
                side.get_model_matrix(frame, na_action="ignore", context={}).model_spec
                for side in (self.right, self.left)
            )
        if len(self.response_spec.column_names) != 1:
            raise InputError(f"formula '{self.text}' must have one numeric response")

    def apply(self, frame: Any, spec: Any = None) -> Any:
        with _explained(self.text):
            return (spec or self.spec).get_model_matrix(frame, context={}).to_numpy(float)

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
            return SimpleFormula(terms).get_model_matrix(frame, context={}).to_numpy(float)
