"""A kept config runs only on the data that it was run on."""

import shutil
from pathlib import Path

import pytest

import hdreg_sim as hd


def test_a_changed_or_missing_data_file_is_named():
    hd.prostate().to_csv("men.csv", index=False)
    design = {"kind": "data", "file": "men.csv", "response": "lpsa"}
    study = {"dgp": {"design": design, "beta": "fitted"}, "estimators": ["ols"], "replicates": 3}
    first = hd.run({**study, "report": False}, out="o").summary
    assert hd.run("o/config.yaml").summary.equals(first)
    shutil.copytree("o", "far/o")
    with pytest.raises(hd.InputError, match=r"men\.csv is not in .*far\. Put it there"):
        hd.run("far/o/config.yaml")
    shutil.copy("men.csv", "far")
    assert hd.run("far/o/config.yaml").summary.equals(first)
    hd.prostate().assign(lpsa=lambda data: data.lpsa + data.svi).to_csv("men.csv", index=False)
    for kept in ("o/config.yaml", *Path("o/replicates/_studies").iterdir()):
        with pytest.raises(hd.InputError, match=r"men\.csv changed after"):
            hd.run(kept, out="o")
    assert hd.load("o").summary.equals(first)
