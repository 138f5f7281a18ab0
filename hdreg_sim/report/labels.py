"""What names are shown as: the study's own labels, or else readable forms of the built-in ones."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from hdreg_sim.dgp.catalogue import PARTS
from hdreg_sim.dgp.margins import MARGINS
from hdreg_sim.estimators.catalogue import all_rules, presets
from hdreg_sim.metrics.catalogue import is_built_in
from hdreg_sim.report.text import literal, marked
from hdreg_sim.study.presentation import COMPARED

# Any other name is shown with spaces for its underscores, and a capital.
ACRONYMS = (
    "aic auc bic cv f1 fdp fdr fwer gcv hkb lar lw mae mcp mse ols pcr pls pve rmse scad sd se snr"
)
WORDS = {
    **{word: word.upper() for word in ACRONYMS.split()},
    "1se": "(1 SE)", "ar1": "AR(1)", "bias2": "bias²", "r2": "R²", "gaussian": "Gaussian",
    "laplace": "Laplace", "beta": "slopes", "dgp": "process",
}  # fmt: skip
SYMBOLS = {
    "n": "n", "p": "p", "s": "s", "k": "k", "t": "t", "df": "df", "rho": "ρ", "lam": "λ",
    "alpha": "α", "gamma": "γ", "sigma": "σ", "sigma2": "σ²", "sigma2_ml": "σ² (ML)",
}  # fmt: skip
WHOLE = {"in_sample_risk": "In-sample risk", "bias2": "Squared bias", "size": "Model size"}
SAY_ENOUGH = ("n", "p", "s", "snr", "r2", "rho", "margin")  # without the part that they belong to


def readable(name: str) -> str:
    if name in SYMBOLS or name in WHOLE:
        return SYMBOLS.get(name) or WHOLE[name]
    words = _in_a_phrase(name)
    return words[0].upper() + words[1:] if words[:1].isascii() and words else words


def _in_a_phrase(name: str) -> str:
    return " ".join(WORDS.get(word, SYMBOLS.get(word, word)) for word in name.split("_"))


@cache
def _built_in_values() -> set[str]:
    kinds = [name for own in (*PARTS.values(), MARGINS) for name in own.classes]
    return {*kinds, *presets(), *all_rules()}


@dataclass(frozen=True)
class Labels:
    """Unless `is_readable`, built-in names stay as they are typed."""

    own: Mapping[str, str] = field(default_factory=dict)
    swept: Sequence[str] = ()
    is_readable: bool = True

    def _label(self, usual: str, *names: str) -> str:
        for name in names:
            if name in self.own:
                return marked(self.own[name])
        return literal(usual)

    def estimator(self, label: str) -> str:
        is_ours = self.is_readable and label in presets()
        return self._label(readable(label) if is_ours else label, f"estimator.{label}", label)

    def metric(self, name: str) -> str:
        usual = name
        if self.is_readable and (is_built_in(name) or name in SYMBOLS):
            usual = readable(name)
        elif self.is_readable and name not in self.own:
            for end in COMPARED:
                if is_built_in(start := name.removesuffix(f"_{end}")):
                    return f"{self.metric(start)}, {_in_a_phrase(end)}"
        return self._label(usual, f"metric.{name}", name)

    def term(self, term: str) -> str:
        is_ours = self.is_readable and term.startswith("sigma2")
        return self._label(SYMBOLS.get(term, term) if is_ours else term, f"term.{term}", term)

    def _readable_key(self, key: str, in_full: bool) -> str:
        *parents, name = key.removesuffix(".kind").split(".")
        if parents[:1] == ["vars"]:
            return name
        if parents[:1] == ["estimators"]:
            return f"{self.estimator('.'.join(parents[1:]))} {_in_a_phrase(name)}".strip()
        if len(parents) < 2 or (name in SAY_ENOUGH and not in_full):
            return readable(name)
        return f"{readable(parents[-1])} {_in_a_phrase(name)}"

    def key(self, key: str) -> str:
        if key in self.own or not self.is_readable:
            return self._label(key, key)
        brief = self._readable_key(key, False)
        is_shared = any(self._readable_key(own, False) == brief for own in self.swept if own != key)
        return self._readable_key(key, is_shared)

    def value(self, key: str, value: Any) -> str:
        if key in ("estimator", "baseline"):
            return self.estimator(value)
        if key in ("metric", "term"):
            return self.metric(value) if key == "metric" else self.term(value)
        text = usual = "" if value is None else str(value)
        if self.is_readable and text in _built_in_values() and not key.startswith("vars."):
            usual = readable(text)
        elif self.is_readable and (part := re.fullmatch(r"\{kind:(\w+)(.*)\}", text)):
            usual = readable(part[1]) + re.sub(r",(\w+):", r", \1 ", part[2])
        elif self.is_readable and text.replace(".", "", 1).lstrip("-").isdecimal() and "." in text:
            usual = f"{float(text):.10g}"
        return self._label(usual, f"{key}.{text}", f"{key}={text}", text)

    def settings(self, row: Mapping[str, Any], keys: Iterable[str]) -> list[str]:
        """Such as "n = 100", for each key that has a value."""
        said = []
        for key in keys:
            value = self.value(key, row[key])
            if key in ("estimator", "metric", "term"):
                said.append(value)
            elif value:
                name = self.key(key)
                if name == key:
                    name = key.removeprefix("dgp.").removeprefix("estimators.")
                said.append(f"{name} = {value}" if name else value)
        return said

    def where(self, row: Mapping[str, Any], keys: Iterable[str]) -> str:
        return ", ".join(self.settings(row, keys))
