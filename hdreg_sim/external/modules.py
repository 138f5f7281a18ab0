"""Python modules beside a study: finding them, importing them from source, and watching them."""

import ast
import importlib.abc
import importlib.util
import inspect
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from hdreg_sim.errors import InputError


class _Sources(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Imports modules from their source, by relative file name."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def install(self, files: Mapping[str, bytes]) -> None:
        if any(self.files.get(name, source) != source for name, source in files.items()):
            for name, module in list(sys.modules.items()):
                if getattr(module, "__loader__", None) is self:
                    del sys.modules[name]
        self.files.update(files)
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def get_filename(self, fullname: str) -> str:
        stem = fullname.replace(".", "/")
        return f"{stem}.py" if f"{stem}.py" in self.files else f"{stem}/__init__.py"

    def get_data(self, path: str) -> bytes:
        return self.files[path]

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        known = self.get_filename(fullname) in self.files
        return importlib.util.spec_from_loader(fullname, self) if known else None


SOURCES = _Sources()


def gather(module: str, folder: Path, found: dict[str, bytes]) -> None:
    """Collect a module or package in the folder, and whatever it imports from there."""
    top = module.split(".")[0]
    package = (folder / top / "__init__.py").is_file()
    for file in sorted((folder / top).rglob("*.py")) if package else [folder / f"{top}.py"]:
        name = file.relative_to(folder).as_posix()
        if name in found or not file.is_file():
            continue
        found[name] = file.read_bytes()
        try:
            tree = ast.parse(found[name], name)
        except SyntaxError as error:
            raise InputError(f"{file}, line {error.lineno}: {error.msg}") from None
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    gather(alias.name, folder, found)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                gather(node.module, folder, found)


def without_comments(source: str | bytes) -> str:
    """What the code does, whatever its comments, layout and line ends."""
    return ast.unparse(ast.parse(source))


def installed_code(found: Any) -> str:
    """Its package's version and its module; in a notebook, which has no file, the object alone."""
    module = inspect.getmodule(found)
    if getattr(module, "__loader__", None) is SOURCES:
        return ""
    package = sys.modules[getattr(found, "__module__", "builtins").split(".")[0]]
    version = str(getattr(package, "__version__", ""))
    for owner in (module, found):
        with suppress(OSError, TypeError, SyntaxError):
            return version + without_comments(inspect.getsource(owner))  # type: ignore[arg-type]
    code = getattr(found, "__code__", None)
    return version + (repr((code.co_code, code.co_consts, code.co_names)) if code else "")
