"""Users' Python code, named by `_target_`."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import Field

from hdreg_sim.errors import InputError, RunError, describe
from hdreg_sim.external.modules import SOURCES, gather, installed_code, without_comments
from hdreg_sim.external.seeding import LOCK
from hdreg_sim.settings import Settings, digest

STEP = "__"  # in scikit-learn's names for the settings of a pipeline's steps


class Slot(NamedTuple):
    """An argument of a user's function."""

    required: bool
    positional: bool = True


def first_two(slots: Mapping[str, Slot]) -> list[str]:
    """The arguments that take the data by position, whatever they are called."""
    return [name for name, slot in slots.items() if slot.positional][:2]


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, Mapping):
        if "_target_" in node:
            yield str(node["_target_"])
        node = list(node.values())
    if isinstance(node, list | tuple):
        for child in node:
            yield from _targets(child)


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
    varied: dict[str, list[Any]] = Field(default_factory=dict, exclude=True)  # more, to tune over
    sources: dict[str, bytes] = Field(default_factory=dict, exclude=True, repr=False)
    digest: str = Field("", exclude=True)

    lazy: ClassVar[bool] = True  # it reads only those entries of a mapping that it uses

    @property
    def name(self) -> str:
        return self.target.replace(":", ".").rpartition(".")[2]

    @property
    def watched(self) -> dict[str, str]:
        return {f"the code of {self.target}": self.digest}

    def locate(self, folder: Path) -> Self:
        """This code with its sources and a digest of them, after checking that it loads."""
        targets = [self.target, *_targets(self.arguments), *_targets(self.varied)]
        sources: dict[str, bytes] = {}
        for target in targets:
            gather(target.replace(":", "."), folder, sources)
        located = self.model_copy(update={"sources": sources})
        watched = {name: without_comments(source) for name, source in sources.items()}
        try:
            located.load()
            for target in targets:
                watched[target] = installed_code(pkgutil.resolve_name(target))
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {self.target}: {describe(error)}") from None
        return located.model_copy(update={"digest": digest(watched)})

    def takes(self, names: Iterable[str], folder: Path) -> set[str]:
        """Those of the names that its target has arguments for."""
        sources: dict[str, bytes] = {}
        gather(self.target.replace(":", "."), folder, sources)
        try:
            with LOCK:
                SOURCES.install(sources)
                parameters = inspect.signature(pkgutil.resolve_name(self.target)).parameters
        except (Exception, SystemExit):  # `locate` will say why
            return set()
        takes_any = any(own.kind is own.VAR_KEYWORD for own in parameters.values())
        return {name for name in names if takes_any or name in parameters}

    def with_values(self, values: Mapping[str, Any] | None) -> dict[str, Any]:
        """All its arguments. Those that are varied have these values, or else their first."""
        first = {name: listed[0] for name, listed in self.varied.items()}
        return {**self.arguments, **first, **(values or {})}

    def load(self, values: Mapping[str, Any] | None = None) -> Any:
        """An instance of a class, or a function with its keyword arguments bound."""
        arguments = self.with_values(values)
        with LOCK:
            SOURCES.install(self.sources)
            target = pkgutil.resolve_name(self.target)
            if inspect.isclass(target) or "_args_" in arguments:
                of_steps = {name: arguments.pop(name) for name in self.varied if STEP in name}
                built = _build({"_target_": self.target, **arguments})
                if of_steps:
                    built.set_params(**_build(of_steps))
                return built
            arguments = _build(arguments)
            if callable(target):
                inspect.signature(target).bind_partial(**arguments)
                return partial(target, **arguments)
            return target

    def slots(self) -> dict[str, Slot]:
        """The arguments that the study leaves open, in order: the function's, or those of `fit`."""
        loaded = self.load()
        try:
            parameters = inspect.signature(getattr(loaded, "fit", loaded)).parameters
        except (TypeError, ValueError):  # no function, or a compiled one that does not say
            return {}
        bound = getattr(loaded, "keywords", ())
        return {
            name: Slot(
                own.default is own.empty and own.kind is not own.VAR_POSITIONAL,
                own.kind is not own.KEYWORD_ONLY,
            )
            for name, own in parameters.items()
            if name not in bound and own.kind is not own.VAR_KEYWORD
        }

    def check_rng_first(self) -> None:
        if first_two(self.slots())[:1] in (["n"], ["p"]):
            raise InputError(f"{self.target} must take the random generator first, as in f(rng, n)")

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
