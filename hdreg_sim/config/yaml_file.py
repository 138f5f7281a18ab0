"""YAML as its writers mean it: 010 is ten, 1e-3 is a number, and `no` is a word."""

import re
from pathlib import Path
from typing import Any

import yaml

from hdreg_sim.errors import InputError
from hdreg_sim.files import read_text

MAX_BYTES = 2**22
MAX_VALUES = 1_000_000  # once aliases are expanded
MAX_DEPTH = 50
_TAG = "tag:yaml.org,2002:"
_SCALARS = {  # the core schema of YAML 1.2
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?\d[\d_]*",
    "float": r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(_TAG + tag, re.compile(f"(?:{pattern})$")) for tag, pattern in _SCALARS.items()]
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


_Loader.add_constructor(_TAG + "int", lambda _, node: int(str(node.value).replace("_", "")))


class _Dumper(yaml.SafeDumper):
    """Quotes a string if either version of YAML would read it as something else."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


for _tag, _pattern in _Loader.yaml_implicit_resolvers[None]:
    _Dumper.add_implicit_resolver(_tag, _pattern, None)


def _size(node: Any, known: dict[int, int], depth: int = 0) -> int:
    """How many values a node expands to, without expanding it."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if depth > MAX_DEPTH:
        raise RecursionError
    if id(node) not in known:
        children = (
            node.value
            if isinstance(node, yaml.SequenceNode)
            else [n for pair in node.value for n in pair]
        )
        known[id(node)] = 1 + sum(_size(child, known, depth + 1) for child in children)
    return known[id(node)]


def yaml_text(path: Path) -> str:
    """Text pasted from a web page has no-break spaces, which YAML would not take as spaces."""
    return read_text(path, MAX_BYTES).replace("\xa0", " ")


def read_yaml(path: Path) -> dict[str, Any]:
    text = yaml_text(path)
    try:
        loader = _Loader(text)
        node = loader.get_single_node()
        if not isinstance(node, yaml.MappingNode):
            raise InputError(f"{path} must hold settings, as lines of 'key: value'")
        if _size(node, {}) > MAX_VALUES:
            raise InputError(f"{path} expands to more than the limit of {MAX_VALUES:,} values")
        return dict(loader.construct_document(node))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        begun = (
            f" ({error.context}, from line {error.context_mark.line + 1})"
            if error.context_mark
            else ""
        )
        hint = ". Indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        if "got '{'" in str(error.problem) and "${" in text:
            hint = '. Inside {} or [], put double quotes around a reference: "${dgp.n}"'
        raise InputError(f"{path}{line}: {error.problem}{begun}{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise InputError(
            f"{path} is nested more than {MAX_DEPTH} deep, or contains itself"
        ) from None


def as_yaml(config: Any) -> str:
    return yaml.dump(
        config,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=100,
    )
