"""Writing a study to start from."""

import re
from importlib.resources import files
from pathlib import Path

from hdreg_sim.errors import InputError

TARGETS = {"py": "{module}.fit", "R": "{module}.R::fit"}  # by the method's suffix


def _template(name: str) -> str:
    return (files("hdreg_sim_conf") / "new" / name).read_text(encoding="utf-8")


def write_new(name: str, language: str | None) -> list[Path]:
    """The study, then any method in that language. Nothing is written if either exists."""
    study = Path(name if name.lower().endswith((".yaml", ".yml")) else f"{name}.yaml")
    texts = {study: _template("study.yaml")}
    if language:
        module = re.sub(r"\W+|^(?=\d)", "_", f"{study.stem}_method", flags=re.ASCII)
        method = study.with_name(f"{module}.{language}")
        text = _template("with_method.yaml").replace("METHOD_FILE", method.name)
        texts[study] = text.replace("METHOD_TARGET", TARGETS[language].format(module=module))
        texts[method] = _template(f"method.{language}")
    for path in texts:
        if path.exists():
            raise InputError(f"cannot create {path}: it exists already")
    for path, text in texts.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise InputError(f"cannot create {path}: {error.strerror}") from None
    return list(texts)
