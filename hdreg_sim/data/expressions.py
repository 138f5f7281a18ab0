"""The arithmetic in a formula, such as log(x, 10) or I((x > 1) + z^2), with R's meaning."""

import ast
import keyword
import shlex
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_eval, stateful_transform

from hdreg_sim.data.columns import DataTable


def as_number(value: Any) -> Any:
    """True and false count as 1 and 0. Other factors have no arithmetic."""
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        if not set(value.cat.categories) <= {"false", "true"}:
            raise ValueError(f"'{value.name}' is a factor; for 0 and 1, write I(FACTOR == 'level')")
        value = value == "true"
    return value * 1.0 if np.asarray(value).dtype == bool else value


def _equal(one: Any, other: Any) -> Any:
    """A constant that is compared with a factor must be one of its levels."""
    if np.ndim(other) > np.ndim(one):
        return _equal(other, one)
    if np.ndim(other) == 0 and getattr(one, "dtype", None) == "category":
        for level in (str(other), str(other).lower()):  # yes, no, true and false are in lower case
            if level in one.cat.categories:
                return one == level
        raise ValueError(f"{other!r} is not a level of '{one.name}'")
    return one == (float(other) if isinstance(other, str) and one.dtype == float else other)


def _poly(x: Any, degree: int = 1, raw: bool = False, _state: Any = None) -> Any:
    """Raw powers are numbered by their degree, as in R; formulaic would count them from 0."""
    if raw:
        return {power: np.asarray(x, float) ** power for power in range(1, degree + 1)}
    return TRANSFORMS["poly"](x, degree, _state=_state)


_NUMPY = ["sqrt", "log1p", "expm1", "floor", "trunc", "sign"]
_NUMPY += ["sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan"]
FUNCTIONS: dict[str, Any] = {
    **{name: value for name, value in TRANSFORMS.items() if name not in ("lag", "exp10", "Q")},
    **{name: getattr(np, name) for name in _NUMPY},
    "poly": stateful_transform(_poly),
    "abs": abs,
    "round": lambda x, digits=0: x.map(lambda one: round(one, digits)),  # numpy's 0.15 goes up
    "ceiling": np.ceil,
    "log": lambda x, base=np.e: np.log(as_number(x)) / np.log(base),
    "pmin": lambda x, y: np.minimum(as_number(x), as_number(y)),
    "pmax": lambda x, y: np.maximum(as_number(x), as_number(y)),
    "ifelse": lambda test, yes, no: pd.Series(np.where(as_number(test), yes, no)),
    "factor": lambda x, levels=None: TRANSFORMS["C"](x, levels=levels),
    "as_numeric": as_number,
    "c": lambda *values: list(values),
}
_HELPERS = {"_number": as_number, "_equal": _equal, "_all": np.logical_and, "_any": np.logical_or}
CONSTANTS = {"TRUE": True, "FALSE": False, "T": True, "F": False, "pi": np.pi}
ADVICE = {
    "offset": "subtract the offset from the response, as in 'y - z ~ x'",
    "relevel": "give --reference FACTOR=LEVEL",
    "ordered": "write C(x, contr.poly)",
    "ns": "write cr(x, df=3), or bs(x, df=3)",
    "cut": "write C((x > 1) + (x > 2)), with your own limits",
    **dict.fromkeys(["mean", "sd", "min", "max"], "use center(), scale(), pmin() or pmax()"),
}
_DOTTED = {"as.factor": "factor", "as.numeric": "as_numeric"}
# Python's words have the precedence of R's signs; Python's own signs do not.
_TO_RUN = {"^": "**", "&": " and ", "|": " or ", "!": " not "}
_TO_SHOW = {"^": "**", "!": "~"}


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


class Expression(ast.NodeTransformer):
    """A variable of a formula. `name` heads its results, and `columns` are those that it uses."""

    def __init__(self, code: str, table: DataTable) -> None:
        self.table = table
        self.columns: dict[str, str] = {}  # by their names in the code that is run
        self.aliases: dict[str, str] = {}  # the names that Python cannot spell
        self.state: dict[str, Any] = {}  # what center(), poly() and the like have learnt
        words = self._words(code.strip())
        try:
            shown = ast.parse(self._spell(words, _TO_SHOW), mode="eval").body
            self.code = ast.unparse(self.visit(ast.parse(self._spell(words, _TO_RUN), mode="eval")))
        except SyntaxError:
            hint = ". Write (x % 2) for %%, (x // 2) for %/%, and == with | for %in%"
            raise ValueError(f"cannot read {code.strip()}{hint if '%' in code else ''}") from None
        for node in ast.walk(shown):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "factor":
                node.func = ast.Name("C")
        self.name = ast.unparse(shown)
        self.is_factor = self.name.startswith("C(") and self.name[2:-1].isidentifier()
        for alias, name in self.aliases.items():
            self.name = self.name.replace(alias, name.strip("`") if self.name == alias else name)

    def _words(self, code: str) -> list[str]:
        lexer = shlex.shlex(code)
        lexer.wordchars += "." + "".join(filter(str.isalnum, code))
        lexer.quotes += "`"
        lexer.whitespace = lexer.commenters = ""
        words = [_DOTTED.get(word, word) for word in lexer]
        for i, word in enumerate(words):
            unspellable = "." in word or keyword.iskeyword(word) or not word.isascii()
            if word[0] == "`" or (unspellable and word[0].isalpha() and word in self.table.columns):
                words[i] = f"_alias{i}_"
                bare = word[0] == "`" or word.isidentifier()
                self.aliases[words[i]] = word if bare else f"`{word}`"
        return words

    def _spell(self, words: list[str], signs: dict[str, str]) -> str:
        pairs = zip(words, [*words[1:], ""])  # the ! of != stays
        return "".join(one if after == "=" else signs.get(one, one) for one, after in pairs).strip()

    def visit_Name(self, node: ast.Name) -> ast.expr:
        name = self.aliases.get(node.id, node.id).strip("`")
        if node.id in CONSTANTS and name not in self.table.columns:
            return ast.Constant(CONSTANTS[name])
        if name in ("np", "contr") and name not in self.table.columns:
            return node
        key = f"_column{len(self.columns)}"
        self.columns[key] = self.table.find(name)
        return ast.Name(key, ast.Load())

    def visit_Call(self, node: ast.Call) -> Any:
        if not isinstance(function := node.func, ast.Name):
            return self.generic_visit(node)
        if function.id not in FUNCTIONS:
            advice = ADVICE.get(function.id, f"these are: {', '.join(sorted(FUNCTIONS))}")
            raise ValueError(f"{function.id}() is not available; {advice}")
        if (
            function.id == "poly"
            and len(node.args) > 1
            and any(k.arg == "degree" for k in node.keywords)
        ):
            raise ValueError("poly() takes one variable; write poly(x, 2) * poly(z, 2)")
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(argument) for argument in node.keywords]
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        left, right = (_call("_number", self.visit(side)) for side in (node.left, node.right))
        return ast.BinOp(left, node.op, right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        number = _call("_number", self.visit(node.operand))
        if isinstance(node.op, ast.Not | ast.Invert):
            return ast.Compare(number, [ast.Eq()], [ast.Constant(0)])
        return ast.UnaryOp(node.op, number)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        result, *rest = (_call("_number", self.visit(value)) for value in node.values)
        for value in rest:
            result = _call("_all" if isinstance(node.op, ast.And) else "_any", result, value)
        return result

    def visit_Compare(self, node: ast.Compare) -> Any:
        if len(node.ops) > 1:
            raise ValueError("join comparisons with &, as in I(x > 1 & x < 2)")
        self.generic_visit(node)
        if not isinstance(node.ops[0], ast.Eq | ast.NotEq):
            return node
        equal = _call("_equal", node.left, node.comparators[0])
        return ast.Compare(equal, node.ops, [ast.Constant(True)])

    def evaluate(self, frame: Any) -> Any:
        columns = {key: frame[name] for key, name in self.columns.items()}
        return stateful_eval(self.code, FUNCTIONS | _HELPERS | columns, None, self.state, None)
