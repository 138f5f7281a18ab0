"""Reading users' files, and writing ours so that a crash never leaves half of one."""

import bz2
import gzip
import hashlib
import lzma
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hdreg_sim.errors import InputError

PARTIAL = ".partial-"
COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
CODE_PAGES = ("cp1252", "cp1250")  # Windows, in Western and in Central Europe


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, unpacked if its name ends in .gz, .bz2 or .xz."""
    opener = COMPRESSED.get(path.suffix.lower(), open)
    try:
        with opener(path, "rb") as file:
            data = b"" if path.stat().st_size > limit else file.read(limit + 1)
        if len(data) > limit or path.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit // 2**20} MB")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot unpack {path}: {error}") from None
    return data


def read_text_and_encoding(
    path: Path, limit: int, encoding: str | None = None, code_pages: Sequence[str] = CODE_PAGES
) -> tuple[str, str]:
    """The file's text, and its encoding: the one given, or else Unicode or one of `code_pages`."""
    import chardet

    data = read_bytes(path, limit)
    if encoding is None:
        encoding = chardet.detect(
            data,
            max_bytes=len(data) + 1,
            include_encodings=[*UNICODE, *code_pages],
            no_match_encoding=code_pages[0],
            compat_names=False,
        )["encoding"]
    if encoding is None:
        raise InputError(f"{path} looks like binary data, not text; if it is text, give --encoding")
    try:
        return data.decode(encoding).removeprefix("\N{BYTE ORDER MARK}"), encoding
    except LookupError:
        raise InputError(f"unknown encoding '{encoding}'") from None
    except UnicodeError:
        raise InputError(f"{path} is not text in {encoding}") from None


def read_text(path: Path, limit: int) -> str:
    return read_text_and_encoding(path, limit, None)[0]


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def partial_of(path: Path) -> Path:
    """Where this process writes a file until it is whole."""
    return path.with_name(f"{PARTIAL}{os.getpid()}-{path.name}")


def write_whole(path: Path, content: bytes | str) -> None:
    temporary = partial_of(path)
    try:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
