"""The means of fields of the record."""

from collections.abc import Iterator

from hdreg_sim.fitting.fields import DF, EDGE
from hdreg_sim.fitting.record import Averaged, Axis, Field
from hdreg_sim.metrics.draws import ALL, Draws
from hdreg_sim.metrics.metric import Measure, metric


def _mean(draws: Draws, wanted: Field, name: str = "") -> Iterator[Measure]:
    if not draws.has(wanted):
        return
    found, has_gaps = draws.mean_where_present(lambda chunk: chunk[wanted])
    note = "over the replicates that have a value" if has_gaps else ""
    terms = {
        Axis.FIT: [ALL],
        Axis.SLOPE: draws.terms[draws.slopes],
        Axis.TEST: draws.tests,
    }.get(wanted.axis, draws.terms[: found.value.shape[1]])
    yield Measure(name or wanted.name, terms, found, note=note)


def means_of(draws: Draws, which: Averaged) -> Iterator[Measure]:
    for own in draws.first.fields:
        if own.averaged == which:
            yield from _mean(draws, own)


@metric(brings=("df", "edge_rate"))
def tuning(draws: Draws) -> Iterator[Measure]:
    """The mean chosen value of each tuning parameter, such as lam or k."""
    return means_of(draws, Averaged.AS_TUNING)


@metric()
def df(draws: Draws) -> Iterator[Measure]:
    """The mean degrees of freedom of the slopes."""
    return _mean(draws, DF)


@metric(rate=True)
def edge_rate(draws: Draws) -> Iterator[Measure]:
    """How often the chosen value was the first or last of its grid."""
    return _mean(draws, EDGE, "edge_rate")
