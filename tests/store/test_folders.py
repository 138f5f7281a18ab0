"""A results folder runs anywhere, loses nothing, and says what it does."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, SPARSE, cli, sample, study_file

import hdreg_sim as hd

CODE = "import numpy as np\n\ndef halved(X, y):\n    return np.linalg.lstsq(X, y)[0] / 2\n"
MINE = {"ols": {}, "mine": {"_target_": "plug.halved"}}


def write_data(name="data.csv"):
    X, y = sample(30, 3)
    pd.DataFrame(X, columns=list("abc")).assign(y=y).to_csv(name, index=False)


def summary(folder):
    return Path(folder, "summary.csv").read_bytes()


def test_a_moved_folder_holds_its_plug_ins_and_groups():
    Path("home/dgp").mkdir(parents=True)
    Path("home/plug.py").write_text(CODE)
    Path("home/dgp/own.yaml").write_text("n: 20\nbeta: [1, 2]\n")
    study = study_file("home/study.yaml", estimators=MINE, replicates=5, backend="threading")
    hd.run(study, ["dgp=own,collinear"], out="home/out")
    shutil.move("home/out", "moved")
    shutil.rmtree("home")
    assert str(Path.cwd()) not in Path("moved/config.yaml").read_text()
    hd.run("moved/config.yaml", out="again")
    assert summary("again") == summary("moved")
    assert "mine: ok" in cli("replay", "moved").stdout


def test_data_files_are_named_by_relative_path_and_watched():
    Path("home").mkdir()
    write_data("home/data.csv")
    hd.compare("home/data.csv", response="y", estimators=["ols"], report=False, out="home/fit")
    hd.run("home/fit/study.yaml", ["replicates=5", "report=false"], out="home/out")
    shutil.move("home", "moved")
    hd.compare("moved/fit/config.yaml", out="fit")
    hd.run("moved/out/config.yaml", out="again")
    assert summary("again") == summary("moved/out") and hd.replay("moved/out").X.shape == (30, 3)
    for column, named in (("y", "changed after the study"), ("a", "data file .*data.csv changed")):
        data = pd.read_csv("moved/data.csv")
        data.assign(**{column: data[column] + np.arange(30)}).to_csv("moved/data.csv", index=False)
        with pytest.raises(hd.InputError, match=named):
            hd.replay("moved/out")


def test_replay_refuses_a_sample_that_changed_unwatched():
    Path("plug.py").write_text(
        "def rows(rng, n, p):\n    return rng.random((n, p)) * float(open('k.txt').read())\n"
    )
    Path("k.txt").write_text("1")
    hd.run(SPARSE, ["dgp.design._target_=plug.rows", "backend=threading", "replicates=2"], out="o")
    Path("k.txt").write_text("2")
    with pytest.raises(hd.InputError, match="no longer the one that was fitted"):
        hd.replay("o")


def test_an_edited_file_is_never_overwritten(capsys):
    write_data()
    hd.compare("data.csv", response="y", estimators=["ols"], report=False, out="fit")
    hd.run(SPARSE, ["report=true", "replicates=5"], out="out")
    stay = [Path(name) for name in ("fit/study.yaml", "out/tables/main.tex", "out/config.yaml")]
    for file in (*stay, Path("out/summary.csv")):
        file.write_text(file.read_text() + "# mine\n")
    hd.compare("data.csv", response="y", estimators=["ridge"], report=False, out="fit")
    hd.run(SPARSE, ["report=true", "replicates=6"], out="out")
    for file in stay:
        assert file.read_text().endswith("# mine\n")
        assert file.with_suffix(f".new{file.suffix}").exists()
    (kept,) = Path("out/kept").rglob("summary.csv")
    assert kept.read_text().endswith("# mine\n") and set(hd.load("out").summary.n_ok) == {6}
    said = capsys.readouterr().err
    assert "main.tex was edited" in said and str(kept.parent) in said


def test_replacing_a_study_says_how_to_get_it_back():
    cli(study_file(), "--out", "out")
    first = summary("out")
    said = cli("collinear", "replicates=5", "report=false", "--out", "out").stderr
    command = shlex.split(said.split("To get them back: ")[1].splitlines()[0])
    cli(*command[1:])
    assert summary("out") == first and hd.load("out").manifest["fits_computed"] == 0


def test_a_run_says_what_it_refits_and_why(capsys, monkeypatch):
    from hdreg_sim.methods.ols import OLS

    def refitted(*overrides):
        study = {**SPARSE, "estimators": MINE, "backend": "threading"}
        count = hd.run(study, overrides, out="out").manifest["fits_computed"]
        return count, capsys.readouterr().err

    Path("plug.py").write_text(CODE)
    refitted()
    Path("plug.py").write_bytes(f"# A comment.\n{CODE}".replace("\n", "\r\n").encode())
    assert refitted("metrics=[risk]") == (0, "")
    Path("plug.py").write_text(CODE.replace("/ 2", "/ 3"))
    count, said = refitted()
    assert count == 100 and "Refitting mine, since the code of plug.halved changed" in said
    monkeypatch.setattr(OLS, "version", OLS.version + 1)
    count, said = refitted()
    assert count == 100 and "Refitting ols, since this release's numerics changed" in said
    assert "Refitting ols, mine, since the seed changed" in refitted("seed=2")[1]


def test_a_comment_in_our_own_source_refits_nothing(monkeypatch):
    source = Path(hd.__file__).parent
    shutil.copytree(source, "site/hdreg_sim", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()), prepend=":")
    cli(study_file(), "--out", "out")
    (ridge,) = Path("site").rglob("ridge.py")
    ridge.write_text(ridge.read_text() + "# A comment.\n")
    cli("study.yaml", "metrics=[mse,risk]", "--out", "out")
    assert hd.load("out").manifest["fits_computed"] == 0


def test_missing_fits_are_reported():
    hd.run(SPARSE, ["dgp.n=50,60", "n_jobs=1"], out="out")
    next(Path("out/replicates").glob("*.parquet")).unlink()
    with pytest.warns(UserWarning, match="100 of the study's fits are missing"):
        assert len(hd.load("out").replicates()) == 100
    assert "fits are missing" in cli("report", "out").stderr


def test_closed_forms_survive_reloading_without_the_study_s_code_or_data():
    Path("plug.py").write_text(CODE)
    write_data()
    data = {"design": {"kind": "data", "file": "data.csv", "response": "y"}, "beta": [1, 0, 2]}
    for name, dgp in (("small", {"n": 9, "beta": [1, 0]}), ("data", data)):
        study = {**SPARSE, "dgp": dgp, "estimators": MINE, "backend": "threading"}
        expected = hd.run(study, out=name).summary
        Path(name, "summary.csv").unlink()
        assert expected.exact.notna().any()
        pd.testing.assert_frame_equal(hd.load(name).summary, expected)


def test_a_folder_is_not_extended_with_other_random_numbers():
    hd.run(SPARSE, out="out")
    file = Path("out/manifest.json")
    manifest = json.loads(file.read_text())
    manifest["contributors"][0]["versions"]["numpy"] = manifest["versions"]["numpy"] = "1.0"
    file.write_text(json.dumps(manifest))
    extended = hd.run(SPARSE, ["replicates=101"], out="out").manifest
    assert [own["versions"]["numpy"] for own in extended["contributors"]] == ["1.0", np.__version__]
    manifest["streams"]["laplace"][0] += 1e-3
    file.write_text(json.dumps(manifest))
    with pytest.raises(hd.InputError, match=r"begun with numpy 1\.0, whose 'laplace' draws differ"):
        hd.run(SPARSE, ["replicates=102"], out="out")


def test_commands_are_quoted_for_the_platform_s_shell(monkeypatch):
    from hdreg_sim.store import folder

    words = ["my study.yaml", "estimators=[ols,ridge]"]
    assert shlex.split(folder.command_line(*words))[1:] == words
    monkeypatch.setattr(folder, "os", type("Windows", (), {"name": "nt"}))
    assert folder.command_line(*words) == subprocess.list2cmdline(["hdreg-sim", *words])
    assert "'" not in folder.command_line(*words)


@pytest.mark.parametrize(("name", "fits"), [("format_1", 24), ("format_1_full", 72)])
def test_format_1_opens_whole(name, fits):
    shutil.copytree(ROOT / "tests" / name, "old")
    stored = hd.load("old")
    assert len(stored.replicates()) == fits and stored.report().exists()
    assert hd.replay("old", 2).y.size == stored.plan[0].n
    tables = {table: stored.table(table) for table in ("summary", "paths", "comparisons")}
    Path("old/summary.csv").unlink()
    derived = hd.load("old")
    for table, expected in tables.items():
        found = derived.table(table)[expected.columns]
        if "term" in found:  # format 1 had no such terms, and another error for a squared bias
            found = found[~found.term.isin(["active", "inactive"])].reset_index(drop=True)
            squared = found.metric.str.endswith("bias2") | (found.metric == "bias")
            found.loc[squared, "mcse"] = expected.mcse[squared]
        pd.testing.assert_frame_equal(found, expected, rtol=1e-12, check_dtype=False)


def test_running_into_a_folder_of_format_1_keeps_the_original(capsys):
    original = ROOT / "tests" / "format_1"
    shutil.copytree(original, "out")
    again = hd.run("out/config.yaml", out="out")
    assert "out/format_1" in capsys.readouterr().err
    for file in (file for file in original.rglob("[!.]*") if file.is_file()):
        assert Path("out/format_1", file.relative_to(original)).read_bytes() == file.read_bytes()
    old = hd.load("out/format_1").replicates()
    assert np.allclose(again.replicates()[["x1", "x2"]], old[["x1", "x2"]], rtol=1e-12)
