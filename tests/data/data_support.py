"""Shared by the tests of hdreg_sim.data: small inputs, and reading them."""

from pathlib import Path

import pandas as pd
from support import ORACLES

from hdreg_sim.data.dataset import Dataset
from hdreg_sim.data.reading import open_table
from hdreg_sim.data.source import Source

INPUTS = Path(__file__).parent / "inputs"
CLEAN = pd.read_csv(ORACLES / "factors.csv").head(40).round(4)
CSV = CLEAN.to_csv(index=False)


def read(file, **settings):
    """The data set in a file. The response is y, unless the settings say otherwise."""
    if "formula" not in settings:
        settings.setdefault("response", "y")
    source = Source(file=str(file), **settings)
    return Dataset(open_table(source, Path()), source)


def dataset(content, **settings):
    """The data set in a CSV file with this content."""
    Path("data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read("data.csv", **settings)


def spanish(frame=CLEAN):
    return frame.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")


def noted(found, text):
    return any(text in note for note in found.notes)
