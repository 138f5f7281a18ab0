"""Users' code, named by `_target_`. Modules beside the study travel to the workers as source."""

import ast
import importlib.abc
import importlib.util
import inspect
import pkgutil
import random
import sys
import threading
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from hdreg_sim.errors import InputError, RunError, describe
from hdreg_sim.settings import Settings, digest

# Plug-ins need not be thread-safe, and their warnings and global random state are process-wide.
LOCK = threading.RLock()


@contextmanager
def seeded(rng: Any) -> Iterator[int]:
    """Seed the global generators that a plug-in may use, and put them back afterwards."""
    import numpy as np

    seed = int(rng.integers(2**31))
    with LOCK:
        legacy: Any = np.random  # its stubs lack these two functions
        generator, state = legacy.get_bit_generator(), random.getstate()
        legacy.set_bit_generator(np.random.SFC64(seed))
        random.seed(seed)
        try:
            yield seed
        finally:
            legacy.set_bit_generator(generator)
            random.setstate(state)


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


_SOURCES = _Sources()


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, Mapping):
        if "_target_" in node:
            yield str(node["_target_"])
        node = list(node.values())
    if isinstance(node, list | tuple):
        for child in node:
            yield from _targets(child)


def _gather(module: str, folder: Path, found: dict[str, bytes]) -> None:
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
                    _gather(alias.name, folder, found)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                _gather(node.module, folder, found)


def _build(node: Any) -> Any:
    if isinstance(node, list | tuple):
        return [_build(child) for child in node]
    if not isinstance(node, Mapping):
        return node
    settings = {key: _build(value) for key, value in node.items()}
    if "_target_" not in settings:
        return settings
    target, arguments = pkgutil.resolve_name(settings.pop("_target_")), settings.pop("_args_", [])
    if settings.pop("_partial_", False):
        return partial(target, *arguments, **settings)
    return target(*arguments, **settings)


class Code(Settings):
    """A `_target_` with its keyword arguments. Nothing is imported until `locate` or `load`."""

    target: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    sources: dict[str, bytes] = Field(default_factory=dict, exclude=True, repr=False)
    digest: str = Field("", exclude=True)

    @staticmethod
    def split(settings: Mapping[str, Any], own: Container[str], locate: "Locate") -> dict[str, Any]:
        """Keep our `own` keys, and move the target and its arguments under `code`."""
        theirs = {k: v for k, v in settings.items() if k not in own and k != "_target_"}
        ours = {k: v for k, v in settings.items() if k in own}
        code = Code.model_validate({"target": settings["_target_"], "arguments": theirs})
        return {**ours, "code": locate(code)}

    def locate(self, folder: Path) -> Self:
        """This code with its sources and a digest of them, after checking that it loads."""
        targets = [self.target, *_targets(self.arguments)]
        sources: dict[str, bytes] = {}
        for target in targets:
            _gather(target.replace(":", "."), folder, sources)
        located = self.model_copy(update={"sources": sources})
        watched = {name: _without_comments(source) for name, source in sources.items()}
        try:
            located.load()
            for target in targets:
                watched[target] = _installed_code(pkgutil.resolve_name(target))
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {self.target}: {describe(error)}") from None
        return located.model_copy(update={"digest": digest(watched)})

    def load(self) -> Any:
        """An instance of a class, or a function with its keyword arguments bound."""
        with LOCK:
            _SOURCES.install(self.sources)
            target = pkgutil.resolve_name(self.target)
            if inspect.isclass(target) or "_args_" in self.arguments:
                return _build({"_target_": self.target, **self.arguments})
            arguments = _build(self.arguments)
            if callable(target):
                inspect.signature(target).bind_partial(**arguments)
                return partial(target, **arguments)
            return target

    @contextmanager
    def stops_the_run(self, role: str) -> Iterator[None]:
        """Around a call that has no record in which to fail."""
        try:
            yield
        except RunError:
            raise
        except (Exception, SystemExit) as error:
            raise RunError(f"the {role} {self.target} failed: {describe(error)}") from error


Locate = Callable[[Code], Code]


def _without_comments(source: str | bytes) -> str:
    """What the code does, whatever its comments, layout and line ends."""
    return ast.unparse(ast.parse(source))


def _installed_code(found: Any) -> str:
    """Its package's version and its module; in a notebook, which has no file, the object alone."""
    module = inspect.getmodule(found)
    if getattr(module, "__loader__", None) is _SOURCES:
        return ""
    package = sys.modules[getattr(found, "__module__", "builtins").split(".")[0]]
    version = str(getattr(package, "__version__", ""))
    for owner in (module, found):
        with suppress(OSError, TypeError, SyntaxError):
            return version + _without_comments(inspect.getsource(owner))  # type: ignore[arg-type]
    code = getattr(found, "__code__", None)
    return version + (repr((code.co_code, code.co_consts, code.co_names)) if code else "")
