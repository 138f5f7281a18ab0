"""Memory stays in bounds, and forecasts are the measured figures."""

import tracemalloc
from pathlib import Path

import pytest
from support import SPARSE, close

import hdreg_sim as hd
from hdreg_sim.engine import tasks
from hdreg_sim.engine.planning import Wanted, missing_work
from hdreg_sim.results import chunks, forecast
from hdreg_sim.store.shelf import Store
from hdreg_sim.study.definition import load_study

WIDE_PATH = ["dgp.n=20", "dgp.p=8000", "replicates=64", "estimators.ridge.tune=path", "n_jobs=1"]


def forecast_of(*overrides):
    (scenario,) = load_study(SPARSE, overrides).scenarios
    wanted = [Wanted(scenario, scenario.settings.replicates)]
    (found,) = forecast.forecast(missing_work(Store(Path("none"), [scenario.key]), wanted))
    return found


def test_a_wide_path_is_summarised_within_the_forecast_memory_and_disk():
    foreseen = forecast_of(*WIDE_PATH)
    tracemalloc.start()
    hd.run(SPARSE, WIDE_PATH, out="out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    disk = sum(file.stat().st_size for file in Path("out/replicates").glob("*.parquet"))
    assert foreseen.disk == pytest.approx(disk, rel=0.05)
    assert peak < 1.25 * disk and peak < foreseen.memory - forecast.PROCESS_BYTES < 4 * peak


def test_a_path_in_stretches_equals_the_whole(monkeypatch):
    overrides = ["estimators.ridge.tune=path", "metrics=[bias,mse,risk]", "dgp.fixed_design=true"]
    whole = hd.run(SPARSE, overrides).paths
    monkeypatch.setattr(chunks, "KEPT_BYTES", 7 * 4 * 8 * 100 * 30)
    cut = hd.run(SPARSE, overrides).paths
    for column in ("at", "value", "mcse", "exact"):
        close(cut[column], whole[column], 1e-13)


@pytest.fixture
def clock(monkeypatch):
    """Time passes only in fits, by n p min(n, p) for each sample, and in compiling."""
    from hdreg_sim.methods.ridge import Ridge

    now = {"all": 0.0, "compiling": 0.0}

    def estimate(self, block, held=None, real=Ridge.estimate):
        count, n, p = block.X.shape
        compiling = 0.0 if now["compiling"] else 20.0
        now["compiling"] += compiling
        now["all"] += compiling + 1e-8 * count * n * p * min(n, p)
        return real(self, block, held)

    monkeypatch.setattr(Ridge, "estimate", estimate)
    monkeypatch.setattr(tasks, "time", type("Clock", (), {"perf_counter": lambda: now["all"]}))
    monkeypatch.setattr(tasks, "seconds_compiling", lambda: now["compiling"])


def test_timings_leave_out_compiling(clock):
    close(hd.run(SPARSE, ["n_jobs=1"]).table("timings").seconds, [100 * 1e-8 * 100 * 20 * 20])


@pytest.mark.parametrize(("n", "p", "extrapolated"), [(100, 20, False), (1200, 1200, True)])
def test_the_forecast_time_is_that_of_the_fits(clock, n, p, extrapolated):
    found = forecast_of(f"dgp.n={n}", f"dgp.p={p}")
    assert found.extrapolated == extrapolated
    assert found.fitting == pytest.approx(100 * 1e-8 * n * p * min(n, p), rel=0.02)
