"""Where compiled kernels are kept. The cache only saves time, so no fault of it is an error."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache

LOCK_SECONDS = 60.0  # several times the slowest kernel's compilation


def source_digest(folder: Path) -> str:
    """A digest of a folder's Python files, whatever their line ends."""
    digest = hashlib.sha256()
    for file in sorted(folder.glob("*.py")):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def cache_folder() -> Path | None:
    """The first folder that is writable and ours: the cache holds code that gets run.

    It is named by the kernels' source, since numba misses a change to a callee in another file.
    """
    user = os.getuid() if hasattr(os, "getuid") else 0
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    places: list[Callable[[], Path]] = [
        lambda: Path(numba.config.CACHE_DIR or home) / "hdreg_sim",
        lambda: Path(tempfile.gettempdir()) / f"hdreg_sim-{user}",
    ]
    for place in places:
        with suppress(OSError):
            root = place()
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if root.lstat().st_uid == user:
                folder = root / source_digest(Path(__file__).parent)
                folder.mkdir(exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return None


@contextmanager
def numba_setting(name: str, value: Any) -> Iterator[None]:
    """Change one of numba's settings for a while, since users' own code shares them."""
    usual = getattr(numba.config, name)
    setattr(numba.config, name, value)
    try:
        yield
    finally:
        setattr(numba.config, name, usual)


class KernelCache:
    """numba's cache of one kernel, in a folder of its own, with a lock and a checksum.

    Damaged machine code can load without complaint and then crash, or compute wrong numbers.
    """

    def __init__(self, function: Callable[..., Any], root: Path | None) -> None:
        self.function = function
        self.cache_path = None if root is None else root / function.__name__

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Wait for other workers, and say whether the cache is now ours to use."""
        with ExitStack() as stack:
            locked = False
            if self.cache_path is not None:
                with suppress(OSError, NotImplementedError):  # a timeout, or no locks on this disk
                    stack.enter_context(FileLock(f"{self.cache_path}.lock", timeout=LOCK_SECONDS))
                    locked = True
            yield locked

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel, or None. A damaged cache is emptied."""
        assert self.cache_path
        with suppress(Exception):  # unpickling can raise anything
            if (self.cache_path / "checksum").read_bytes() == self._checksum():
                return self._files().load_overload(signature, context)
        shutil.rmtree(self.cache_path, ignore_errors=True)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        assert self.cache_path
        with suppress(OSError):
            self._files().save_overload(signature, compiled)
            (self.cache_path / "checksum").write_bytes(self._checksum())

    def _files(self) -> Any:
        assert self.cache_path
        # Where it cannot write, numba would turn to the package's own folder.
        self.cache_path.mkdir(exist_ok=True)
        tempfile.TemporaryFile(dir=self.cache_path).close()
        with numba_setting("CACHE_DIR", str(self.cache_path)):
            return FunctionCache(self.function)

    def _checksum(self) -> bytes:
        assert self.cache_path
        digest = hashlib.sha256()
        for file in sorted(self.cache_path.rglob("*.nb[ic]")):
            digest.update(file.read_bytes())
        return digest.digest()
