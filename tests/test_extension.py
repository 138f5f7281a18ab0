"""The test of the design: a new method, procedure or metric is one definition and one line."""

import numpy as np
import pytest
from support import SPARSE, close, overall

import hdreg_sim as hd
from hdreg_sim.estimators.catalogue import METHODS
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import COEF, LOWER, UPPER
from hdreg_sim.fitting.record import Averaged, Axis, Field, Record
from hdreg_sim.inference.catalogue import PROCEDURES
from hdreg_sim.inference.interval import Interval
from hdreg_sim.metrics.catalogue import METRICS
from hdreg_sim.metrics.metric import LOWER_IS_BETTER, mean_metric

STRENGTH = Field("strength", Axis.SLOPE, Averaged.ALWAYS, zero_if_unseen=True)


class Marginal(Estimator):
    """Each slope is the mean product of its column with y, times `shrink`."""

    shrink: float = 1.0

    def estimate(self, block, held=None):
        slopes = self.shrink * (block.X * block.y[:, :, None]).mean(1)
        return Estimate(Record.of({COEF: np.insert(slopes, 0, 0, 1), STRENGTH: np.abs(slopes)}))


GAP = Field("gap", averaged=Averaged.ALWAYS)


class Halves(Interval):
    """From the fit to the even rows, to the fit to the odd ones."""

    title = "interval between the halves"

    def fields(self, estimator, block, estimate):
        rows = np.tile(np.arange(block.setup.n), (len(block), 1))
        halves = [estimator.estimate(block.with_rows(rows[:, i::2])).record[COEF] for i in (0, 1)]
        lower, upper = np.sort(halves, axis=0)
        return {LOWER: lower, UPPER: upper, GAP: (upper - lower).max(1)}


@mean_metric(better=LOWER_IS_BETTER)
def worst_error(draws, chunk):
    """The largest absolute error among the slopes."""
    return np.abs(chunk.error[:, draws.slopes]).max(1, keepdims=True)


@pytest.fixture
def results():
    estimators = {
        "marginal": {"shrink": 0.5, "columns": [1, 2, 4], "interval": "halves"},
        "ridge": {"interval": "halves"},
    }
    study = {**SPARSE, "estimators": estimators, "metrics": ["worst_error", "width"]}
    with pytest.MonkeyPatch.context() as registry:
        registry.setitem(METHODS, "marginal", Marginal)
        registry.setitem(PROCEDURES, "halves", Halves)
        registry.setitem(METRICS, "worst_error", worst_error)
        found = hd.run(study, ["report=true"], out="out")
        found.first = hd.replay("out")
    return found


def test_they_run_are_stored_and_reload_where_they_are_not_even_defined(results):
    reloaded = hd.load("out")
    assert reloaded.summary.equals(results.summary)
    fits = reloaded.replicates(estimator="marginal")
    X, y = results.first.X, results.first.y
    close(fits["strength[x4]"][0], abs(X[:, 3] @ y) / 200)
    close(fits["lower[x2]"][0], min(X[i::2, 1] @ y[i::2] for i in (0, 1)) / 100)
    assert not fits["strength[x3]"].any() and fits["lower[x3]"].isna().all()

    def value(metric, **keys):
        return overall(reloaded, "marginal", metric, **keys).value

    close(value("strength", term="x4"), fits["strength[x4]"].mean())
    close(value("gap"), fits.gap.mean())
    close(value("width", term="x1"), (fits["upper[x1]"] - fits["lower[x1]"]).mean())
    errors = fits[[f"x{j + 1}" for j in range(20)]] - (np.arange(20) < 3)
    close(value("worst_error"), errors.abs().max(axis=1).mean())
    assert list(reloaded.comparisons.best) == [False, True]
    page = (reloaded.folder / "report.html").read_text()
    assert all(words in page for words in ("mean product", "the even rows", "largest absolute"))
