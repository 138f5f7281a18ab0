"""The built wheel, and the manual's commands and examples."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import ROOT, has_r

from hdreg_sim.cli.listing import topics

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_wheel_is_whole_and_runs_with_no_home_folder():
    for name in ("hdreg_sim", "conf"):
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    sources = {
        str(f.relative_to("source")).replace("conf/", "hdreg_sim_conf/")
        for f in Path("source").glob("*/**/*.*")
    }
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", "dist", "source"],
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        assert sources <= set(wheel.namelist())
        wheel.extractall("site")
    Path("temporary").mkdir()
    environment = {
        k: v for k, v in os.environ.items() if k not in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
    }
    environment |= {
        "PYTHONPATH": str(Path("site").resolve()),
        "HOME": os.devnull,
        "TMPDIR": str(Path("temporary").resolve()),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    installed = set(Path("site").rglob("*"))
    words = [
        sys.executable,
        "-m",
        "hdreg_sim",
        "estimators=[ols]",
        "replicates=20000",
        "backend=loky",
        "n_jobs=2",
    ]
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Compiling training sets") == 1
    assert set(Path("site").rglob("*")) == installed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_s_examples_run(page):
    """A block that starts with `# name.py` or `# name.yaml` is saved; `sh` and `python` blocks run.

    Installation and cluster commands are marked `console`, and are not run.
    """
    text, namespace = page.read_text(), {}
    path = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M):
        if name := re.match(r"# (\w+\.(py|yaml|R))\n", code):
            if language == "r" and not has_r("glmnet"):
                pytest.skip("the rest of this page needs R and glmnet")
            Path(name[1]).write_text(code)
            assert language != "python" or len(code.splitlines()) < 20
        elif language == "sh":
            done = subprocess.run(["bash", "-ec", code], env=path, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        elif language == "python":
            exec(code, namespace)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists()


def test_the_manual_names_everything():
    manual = "".join(page.read_text() for page in PAGES)
    assert [
        name for entries in topics().values() for name in entries if f"`{name}`" not in manual
    ] == []
