"""The limit on BLAS threads, as seen from several Python threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from hdreg_sim.fitting import blas
from hdreg_sim.fitting.blas import one_thread


def counts():
    return {
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    }


def set_count(count):
    """Set a lasting limit, without keeping other threads from setting theirs."""
    threadpool_limits(count, user_api="blas")
    with threadpool_limits(None):
        pass


@pytest.fixture(autouse=True)
def two_threads():
    usual = counts()
    set_count(2)
    if counts() != {2}:
        pytest.skip("this BLAS cannot be given two threads")
    yield
    set_count(max(usual))


def test_the_limit_holds_until_the_last_thread_leaves():
    mine, theirs = one_thread(), one_thread()
    with ThreadPoolExecutor(1) as other:
        mine.__enter__()
        other.submit(theirs.__enter__).result()
        assert counts() == other.submit(counts).result() == {1}
        mine.__exit__(None, None, None)
        assert other.submit(counts).result() == {1}
        other.submit(theirs.__exit__, None, None, None).result()
        assert counts() == {2}


def test_threads_can_take_turns():
    def limited():
        with one_thread(), one_thread():
            return counts()

    with ThreadPoolExecutor(1) as other:
        for _ in range(2):
            assert limited() == {1}
            assert other.submit(limited).result() == {1}
    assert counts() == {2}


class LikeMKL(threading.local):
    """A library with a limit for each calling thread."""

    user_api, internal_api, prefix, filepath = "blas", "mkl", "libmkl_rt", "libmkl_rt.so"
    num_threads = 4

    def set_num_threads(self, count):
        self.num_threads = count

    def info(self, *_, **__):
        names = ("user_api", "internal_api", "prefix", "filepath", "num_threads")
        return {name: getattr(self, name) for name in names}


def test_a_limit_for_each_thread_is_set_and_lifted_in_each(monkeypatch):
    library, controller = LikeMKL(), ThreadpoolController()
    controller.lib_controllers = [library]
    monkeypatch.setattr(blas, "ThreadpoolController", lambda: controller)
    monkeypatch.setattr(blas, "_libraries", blas._libraries.__wrapped__)

    def inside_and_after():
        with one_thread():
            inside = library.num_threads
        return inside, library.num_threads

    with one_thread(), ThreadPoolExecutor(1) as other:
        assert other.submit(inside_and_after).result() == (1, 4)
        assert library.num_threads == 1
    assert library.num_threads == 4
