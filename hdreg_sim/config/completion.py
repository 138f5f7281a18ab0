"""Shell completion: Hydra's scripts, asking for our studies, groups and keys."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hdreg_sim.config.compose import DEFAULT_STUDY, composed
from hdreg_sim.config.groups import GROUPS, PART_GROUPS, Library, options
from hdreg_sim.config.keys import kinds_at, leaves
from hdreg_sim.errors import InputError, unknown

SHELLS = ("bash", "zsh", "fish")


def script(action: str, shell: str) -> None:
    """Print what installs completion, or removes it."""
    from hydra.core.plugins import Plugins
    from hydra.plugins.completion_plugin import CompletionPlugin

    plugins: dict[str, Any] = {
        own.provides(): own  # type: ignore[attr-defined]
        for own in Plugins.instance().discover(CompletionPlugin)
    }
    if shell not in plugins:
        raise unknown("shell", shell, SHELLS)
    getattr(plugins[shell](None), action)()


def _keys(study: str, config_dir: Path | None) -> Iterator[str]:
    """Those that the study has, and the other settings of its kinds."""
    found = composed(study, [], config_dir=config_dir)
    for top, value in {**found.config, **found.axes.sweep}.items():
        inner = value.items() if top == "estimators" else [(None, value)]
        for label, settings in inner:
            for key, leaf in leaves(f"{top}.{label}" if label else top, settings):
                yield key
                *parents, name = key.split(".")
                if name == "kind" and (kinds := kinds_at(parents)) and str(leaf) in kinds.classes:
                    for setting in kinds.classes[leaf].__pydantic_fields__:
                        yield ".".join([*parents, setting])


def matches(line: str, usual_keys: Iterable[str], first_words: Iterable[str]) -> list[str]:
    """What the last word of a command line could become."""
    words = line.split()[1:]
    word = words.pop() if words and not line.endswith(" ") else ""
    before = dict(zip(words[1:], words))
    folders = [Path(own) for own, flag in before.items() if flag in ("--config-dir", "-cd")]
    config_dir = folders[-1] if folders else None
    named = [own for own in words if own[0] not in "-~" and "=" not in own]
    named = [own for own in named if before.get(own) not in ("--config-dir", "-cd", "--out")]
    sign = word[:1] if word[:1] in ("+", "~") else ""
    key, equals, value = word.removeprefix(sign).partition("=")
    if equals:
        choices = Library(Path(named[0] if named else ".").parent, config_dir).choices(key)
        chosen, comma, _ = value.rpartition(",")
        candidates = [f"{key}={chosen}{comma}{name}" for name in choices]
    else:
        keys = {*usual_keys, *GROUPS, *PART_GROUPS}
        with suppress(InputError):
            keys.update(_keys(named[0] if named else DEFAULT_STUDY, config_dir))
        candidates = [f"{own}=" for own in keys]
        if not named:
            candidates += [*options("study"), *first_words]
    return sorted(sign + own for own in candidates if (sign + own).startswith(word))
