"""Every figure that a study's shape allows, in the order of its report."""

from collections.abc import Iterator

from hdreg_sim.report.bar_figure import bars
from hdreg_sim.report.column_figure import by_column
from hdreg_sim.report.drawing import Palette, Picture
from hdreg_sim.report.path_figures import paths
from hdreg_sim.report.sampling_figures import Excerpts, densities, scatter, zips
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.report.sweep_figures import sweeps


def all_figures(tables: StudyTables) -> Iterator[Picture]:
    labels = dict.fromkeys(label for entry in tables.plan for label in entry.estimators)
    palette = Palette(list(labels))
    for of_metrics in (sweeps, paths, bars):
        yield from of_metrics(tables, palette)
    samples = Excerpts(tables)
    for of_replicates in (densities, scatter, zips):
        yield from of_replicates(samples, palette)
    yield from by_column(tables, palette)
