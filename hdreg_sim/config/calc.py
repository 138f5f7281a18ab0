"""${calc:...}: arithmetic on other keys."""

import ast
import math
import re
import warnings
from typing import Any

from hdreg_sim.errors import InputError


def _tidy(value: Any) -> Any:
    """0.07 * 100 is 7, although its last bit says otherwise."""
    is_nearly_whole = isinstance(value, float) and math.isclose(value, round(value), rel_tol=1e-13)
    return float(round(value)) if is_nearly_whole else value


FUNCTIONS = {
    "round": round, "floor": lambda x: math.floor(_tidy(x)), "ceil": lambda x: math.ceil(_tidy(x)),
    "int": lambda x: int(_tidy(x)), "abs": abs, "min": min,
    "max": max, "sqrt": math.sqrt, "exp": math.exp, "log": math.log, "log2": math.log2,
    "log10": math.log10,
}  # fmt: skip
LONGEST = 1000  # characters
KEY = r"\$\{\s*[\w.]+\s*\}"
CALL = re.compile(rf"""\$\{{\s*calc\s*:\s*['"]?((?:[^${{}}'"]|{KEY})*)['"]?\s*\}}""")


def bracketed(text: str) -> str:
    """Keys are pasted in as text, so the square of -2 would come out as -4 without brackets."""

    def call(found: re.Match[str]) -> str:
        return "${calc:'" + re.sub(KEY, r"(\g<0>)", found[1]) + "'}"

    return CALL.sub(call, text)


def _power(base: float, exponent: float) -> float:
    """Taken in floating point, so that no power is slow."""
    result = math.pow(base, exponent)
    is_whole = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return int(result) if is_whole else result


def _remainder(a: float, b: float) -> float:
    return a - b * (a // b)  # Python's % would also format text


def calc(expression: Any) -> int | float:
    from simpleeval import DEFAULT_OPERATORS, InvalidExpression, simple_eval

    usual = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.USub, ast.UAdd)
    operators: dict[type, Any] = {kind: DEFAULT_OPERATORS[kind] for kind in usual}
    operators |= {ast.Mod: _remainder, ast.Pow: _power}
    text = str(expression).replace("^", "**")
    if len(text) > LONGEST:
        raise InputError(f"a calculation is limited to {LONGEST} characters")
    try:
        with warnings.catch_warnings(action="error"):  # it only warns of `a = 1` and `1; 2`
            value = simple_eval(text, operators, FUNCTIONS, {"pi": math.pi}, allowed_attrs={})
    except (InvalidExpression, SyntaxError, ArithmeticError, ValueError, TypeError, Warning) as e:
        cause = str(e).split(" for expression")[0].split(" (<unknown>")[0].rstrip(".,")
        raise InputError(
            f"cannot work out '{expression}': {cause}. Use numbers, keys such as ${{dgp.n}}, "
            f"+ - * / // % ^, pi, and {', '.join(FUNCTIONS)}"
        ) from None
    if type(value) not in (int, float) or not abs(value) < math.inf:
        raise InputError(f"'{expression}' is not a finite number")
    return _tidy(value)
