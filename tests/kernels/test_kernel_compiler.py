"""Compiling and caching, on small kernels in a cache of their own."""

import errno
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import FileLock
from numba.core.caching import IndexDataCacheFile

from hdreg_sim.errors import RunError
from hdreg_sim.kernels import compiler


def shifted(x):
    return x + 1234.5


def untypable(x):
    return x.no_such_attribute


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "_FOLDER", tmp_path)
    return tmp_path


@pytest.fixture
def compiles(capsys):
    """Use the kernel as a new process would, and say whether that compiled it."""

    def use():
        assert compiler.kernel(shifted)(1.0) == 1235.5
        return "Compiling shifted" in capsys.readouterr().err

    return use


DAMAGE = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "overwritten": lambda content: content[::-1],
}


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc", "checksum"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_made_again(folder, compiles, pattern, damage):
    assert compiles()
    [file] = folder.rglob(pattern)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert compiles()
    assert not compiles()


def test_damaged_machine_code_is_not_run(folder, compiles):
    assert compiles()
    [file] = folder.rglob("*.nbc")
    constant, other = bytes.fromhex("00000000004a9340"), bytes.fromhex("00000000004b9340")
    file.write_bytes(file.read_bytes().replace(constant, other) + b"\0")
    assert compiles()


def test_a_full_disk_only_loses_the_cache(monkeypatch, compiles):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", refuse)
        assert compiles()
    assert compiles()
    assert not compiles()


def test_a_cache_folder_that_became_a_file_is_done_without(folder, monkeypatch, compiles):
    (folder / "file").touch()
    monkeypatch.setattr(compiler, "_FOLDER", folder / "file")
    assert compiles()


@pytest.mark.parametrize("cached", [True, False])
def test_a_failure_to_compile_is_one_line(monkeypatch, cached):
    if not cached:
        monkeypatch.setattr(compiler, "_FOLDER", None)
    with pytest.raises(RunError, match=r"could not compile untypable.*no_such_attribute") as caught:
        compiler.kernel(untypable)(1.0)
    assert "\n" not in str(caught.value)


def test_a_lock_that_is_never_released_is_not_waited_for(folder, monkeypatch, compiles):
    monkeypatch.setattr("hdreg_sim.kernels.cache.LOCK_SECONDS", 0.01)
    with FileLock(folder / "shifted.lock"):
        assert compiles()
    assert not list(folder.rglob("*.nbc"))


def test_each_thread_counts_its_own_seconds():
    def seconds_of(call):
        before = compiler.seconds_compiling()
        call(1.0)
        return compiler.seconds_compiling() - before

    first, loaded = compiler.kernel(shifted), compiler.kernel(shifted)
    mine = compiler.seconds_compiling()
    with ThreadPoolExecutor(1) as other:
        assert other.submit(compiler.seconds_compiling).result() == 0
        assert other.submit(seconds_of, first).result() > 0
    assert compiler.seconds_compiling() == mine
    assert seconds_of(first) == 0
    assert seconds_of(loaded) > 0


def test_threads_compile_once_between_them(capsys):
    kernel, together = compiler.kernel(shifted), threading.Barrier(3)

    def use(x):
        together.wait()
        return kernel(x)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(use, [0.5, 1.5, 2.5])) == [1235, 1236, 1237]
    assert capsys.readouterr().err.count("Compiling") == 1


def test_kernels_compile_though_numba_is_disabled(folder):
    script = """
import numba, numpy as np
from hdreg_sim.kernels.gram import cross_products
from hdreg_sim.kernels.sampling import normal_draws
G, draws = np.empty((1, 5, 5)), np.empty(9)
cross_products(np.ones((1, 3, 5)), False, G)
normal_draws(np.random.default_rng(0), draws)
assert (G == 3).all() and (draws == np.random.default_rng(0).standard_normal(9)).all()
own = lambda: 0
assert numba.njit(own) is own
"""
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(folder)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_the_cache_is_named_by_the_source_but_not_its_line_ends(folder):
    from hdreg_sim.kernels.cache import source_digest

    source = Path(compiler.__file__).parent
    copy = shutil.copytree(source, folder / "copy")
    for file in copy.glob("*.py"):
        file.write_text(file.read_text(), newline="\r\n")
    assert source_digest(copy) == source_digest(source)
    (copy / "vectors.py").write_text("changed")
    assert source_digest(copy) != source_digest(source)
