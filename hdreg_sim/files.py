"""Reading users' files, and writing ours so that a crash never leaves half of one."""

import os
from pathlib import Path

from hdreg_sim.errors import InputError

PARTIAL = ".partial-"
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1250"]


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > limit else file.read(limit + 1)
        if len(data) > limit or path.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit // 2**20} MB")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return data


def read_text(path: Path, limit: int, encoding: str | None = None) -> str:
    from charset_normalizer import from_bytes

    choices = [encoding] if encoding else ENCODINGS
    readings = from_bytes(read_bytes(path, limit), cp_isolation=choices, threshold=1)
    if not readings:
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or a Windows encoding'}"
        )
    # A table has too few words to guess its language, so only garbled text counts against one.
    return str(min(readings, key=lambda one: (one.chaos, one.encoding == "cp1250")))


def write_whole(path: Path, content: bytes | str) -> None:
    temporary = path.with_name(f"{PARTIAL}{os.getpid()}-{path.name}")
    try:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
