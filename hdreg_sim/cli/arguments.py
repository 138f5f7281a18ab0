"""The command line's grammar. It imports nothing heavy, so that --help is instant."""

import argparse
from collections.abc import Sequence

from hdreg_sim.version import VERSION

OVERVIEW = """\
Monte Carlo studies of high-dimensional linear regression.

examples:
  hdreg-sim                                  run the collinear study
  hdreg-sim p_near_n replicates=2000         a bundled study, with an override
  hdreg-sim collinear dgp.n=20,50,100        a sweep
  hdreg-sim my_study.yaml --out DIR          the same DIR again resumes or extends

other commands (each has its own --help):
  hdreg-sim list [TOPIC]                     studies, designs, methods, rules, metrics
  hdreg-sim new NAME [--plugin | --r]        write a study to start from
  hdreg-sim fit FILE --response y            compare estimators on your own data
  hdreg-sim report DIR [key=value ...]       write the report again, without refitting
  hdreg-sim export DIR                       every replicate's estimates, for R
  hdreg-sim replay DIR --replicate 17        rebuild one replicate, and refit it
"""
EXITS = "exit codes: 0 done, 1 failed while running, 2 bad input, 130 interrupted"
OUT = "the results folder (default: outputs/<name>/<time>)"
HYDRA_FLAGS = {  # those that we lack
    ("--info", "-i"): "--info: use `hdreg-sim list groups` and --cfg job",
    ("--hydra-help",): "--hydra-help: use --help",
    ("--run", "-r"): "--run: leave it out; '~sweep' runs a study without its sweep",
    ("--experimental-rerun",): "--experimental-rerun: use `hdreg-sim DIR/config.yaml`",
}
SHOW = "print the composed settings, and stop"


def _parser(command: str, description: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=f"hdreg-sim {command}".strip(), description=description, epilog=EXITS,
        formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False,
    )  # fmt: skip


def _run() -> argparse.ArgumentParser:
    parser = _parser("", OVERVIEW)
    parser.add_argument(
        "words",
        nargs="*",
        metavar="STUDY | key=value",
        help="a bundled study or a YAML file, then overrides",
    )
    parser.add_argument("--out", metavar="DIR", help=OUT)
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="list the scenarios, and forecast time, memory and disk",
    )
    parser.add_argument("-c", "--cfg", metavar="job", help=SHOW)
    parser.add_argument("--resolve", action="store_true", help="with --cfg: work out references")
    parser.add_argument("-p", "--package", metavar="KEY", help="with --cfg: print only this key")
    parser.add_argument("-cn", "--config-name", metavar="NAME", help="the study, as Hydra names it")
    parser.add_argument(
        "-cd",
        "--config-dir",
        "-cp",
        "--config-path",
        metavar="DIR",
        help="look for the study, and for config groups, here too",
    )
    parser.add_argument(
        "-sc",
        "--shell-completion",
        metavar="ACTION=SHELL",
        help='as in: eval "$(hdreg-sim -sc install=bash)"',
    )
    for flags, advice in HYDRA_FLAGS.items():
        parser.add_argument(
            *flags, dest="instead", action="store_const", const=advice, help=argparse.SUPPRESS
        )
    parser.add_argument(
        "-m",
        "--multirun",
        action="store_true",
        help="Hydra's flag for sweeps; they work without it too",
    )
    parser.add_argument("--version", action="version", version=f"hdreg-sim {VERSION}")
    return parser


def _fit() -> argparse.ArgumentParser:
    parser = _parser("fit", "Compare estimators on one data set.")
    parser.add_argument(
        "data",
        metavar="FILE",
        help="CSV, TSV, xlsx, Parquet or Stata; a YAML config; or a bundled one, such as prostate",
    )
    parser.add_argument(
        "overrides", nargs="*", metavar="key=value", help="such as 'estimators=[ols,lasso]'"
    )
    model = parser.add_mutually_exclusive_group()
    model.add_argument(
        "--response", metavar="COLUMN", help="predict this column from all the others"
    )
    model.add_argument("--formula", help="such as 'y ~ a*b + log(x) + x^2'")
    parser.add_argument(
        "--factors",
        action="append",
        metavar="COLUMN",
        help="treat this column as a factor (repeatable)",
    )
    parser.add_argument(
        "--exclude", action="append", metavar="COLUMN", help="leave this column out (repeatable)"
    )
    parser.add_argument(
        "--reference",
        action="append",
        metavar="FACTOR=LEVEL",
        help="a factor's reference level (repeatable)",
    )
    parser.add_argument(
        "--train-column",
        metavar="COLUMN",
        help="marks each row train or test, true or false, or 1 or 0",
    )
    parser.add_argument(
        "--test",
        dest="test_file",
        metavar="FILE",
        help="rows on which to measure the prediction error",
    )
    parser.add_argument(
        "--predict",
        dest="predict_file",
        metavar="FILE",
        help="rows to predict, into predictions.csv",
    )
    parser.add_argument(
        "--group", metavar="COLUMN", help="rows that share its value stay together in every fold"
    )
    parser.add_argument(
        "--missing",
        action="append",
        metavar="MARK",
        help="another mark of a missing value, such as -999 (repeatable)",
    )
    # A default of None leaves the value in a YAML config as it is.
    parser.add_argument(
        "--na-level",
        action="store_true",
        default=None,
        help="a factor's missing values form a level, and their rows are kept",
    )
    parser.add_argument(
        "--no-header",
        action="store_true",
        default=None,
        help="the first row is data; the columns are then x1, x2, ...",
    )
    parser.add_argument("--sheet", help="the workbook's sheet, if several hold tables")
    parser.add_argument(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark, if the file leaves it in doubt",
    )
    parser.add_argument("--encoding", help="such as cp1250, if accents come out wrong")
    parser.add_argument("--out", metavar="DIR", help=OUT)
    parser.add_argument("--cfg", choices=["job"], help=SHOW)
    return parser


def _list() -> argparse.ArgumentParser:
    parser = _parser("list", "Describe what a study can use.")
    parser.add_argument(
        "topic",
        nargs="?",
        help="a heading such as methods, or a name such as lasso, for its settings",
    )
    return parser


def _new() -> argparse.ArgumentParser:
    parser = _parser("new", "Write NAME.yaml, a commented study that runs.")
    parser.add_argument("name", metavar="NAME")
    language = parser.add_mutually_exclusive_group()
    for flag, suffix, name in (("--plugin", "py", "Python"), ("--r", "R", "R")):
        language.add_argument(
            flag,
            dest="language",
            action="store_const",
            const=suffix,
            help=f"with a method of your own beside it, in {name}",
        )
    return parser


def _report() -> argparse.ArgumentParser:
    parser = _parser(
        "report", "Write report.html, tables/ and figures/ again. Nothing is refitted."
    )
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="key=value",
        help="changes to labels, table and figures, such as figures.main.width=6.5; they are kept",
    )
    for key, example in (
        ("rows", "estimator"),
        ("columns", "dgp.p"),
        ("metrics", "mse,variance"),
        ("terms", "x1,x2"),
    ):
        parser.add_argument(
            f"--{key}", metavar="A,B", help=f"the main table's {key}, such as {example}"
        )
    return parser


def _export() -> argparse.ArgumentParser:
    parser = _parser(
        "export", "Write each replicate's estimates, errors, limits, p-values and truth as CSV."
    )
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--terms", metavar="A,B", help="only these, such as x1,x2")
    parser.add_argument("--scenario", type=int, help="only this one, counted from 1")
    parser.add_argument("--estimator", help="only the one with this label")
    parser.add_argument("--out", metavar="FILE", help="a new file (default: DIR/estimates.csv)")
    return parser


def _replay() -> argparse.ArgumentParser:
    parser = _parser(
        "replay", "Rebuild one replicate, export its X and y, and refit it with a full traceback."
    )
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--scenario", type=int, default=1, help="counted from 1 (default 1)")
    parser.add_argument("--replicate", type=int, default=1, help="counted from 1 (default 1)")
    parser.add_argument("--estimator", help="its label (default: all)")
    parser.add_argument(
        "--out", metavar="FILE", help="the CSV file for X and y (default: under DIR/replay/)"
    )
    return parser


COMMANDS = {
    "fit": _fit,
    "list": _list,
    "new": _new,
    "report": _report,
    "export": _export,
    "replay": _replay,
}


def parse_arguments(words: Sequence[str]) -> tuple[str, argparse.Namespace]:
    if words and words[0] in COMMANDS:
        return words[0], COMMANDS[words[0]]().parse_intermixed_args(words[1:])
    return "run", _run().parse_intermixed_args(words)
