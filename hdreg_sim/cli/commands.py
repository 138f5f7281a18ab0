"""What each command does. Each imports only what it uses."""

import os
import sys
import traceback
import warnings
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from hdreg_sim.cli.progress import watched
from hdreg_sim.errors import InputError

Words = Sequence[str]
# They say what --out says. Repeated from config/hydra_settings.py, which is slow to import.
FOLDER_OVERRIDES = ("hydra.run.dir=", "hydra.sweep.dir=")


def _say(*lines: Any) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def _show(tables: Iterable[Any]) -> None:
    from hdreg_sim.cli.terminal import Terminal
    from hdreg_sim.report.console import WIDTH, show

    show(tables, Terminal(width=WIDTH, highlight=False))


def _present(results: Any) -> None:
    from hdreg_sim.report.pages import few

    if results.manifest["kind"] == "fit":
        _show(results.main_tables())
        _say(*results.notes)
    else:
        from hdreg_sim.report.console import study_tables
        from hdreg_sim.report.text import as_plain_text

        _show(study_tables(results.findings))
        _say(*map(as_plain_text, few(results.findings.notices(), 8)))
    names = [
        name
        for name in ("report.html", "summary.csv", "coefficients.csv")
        if (results.folder / name).exists()
    ]
    print(f"Results: {results.folder}", f"  {', '.join(names)}, and more", sep="\n")


def _study_and_overrides(arguments: Namespace) -> tuple[str, list[str]]:
    from hdreg_sim.config.compose import DEFAULT_STUDY

    overrides = [
        word
        for word in arguments.words
        if ("=" in word or word.startswith("~")) and not os.path.isfile(word)
    ]
    named = [word for word in arguments.words if word not in overrides]
    if arguments.config_name:
        named.insert(0, arguments.config_name)
    if len(named) > 1:
        raise InputError(
            f"give one study, then overrides as key=value without spaces; '{named[1]}' is neither"
        )
    if arguments.config_dir and Path(arguments.config_dir, "config.yaml").is_file():
        named.append("config")
    return named[0] if named else DEFAULT_STUDY, overrides


def _check_flags(arguments: Namespace) -> None:
    if arguments.instead:
        raise InputError(arguments.instead)
    if arguments.cfg not in (None, "job"):
        raise InputError(f"--cfg {arguments.cfg}: Hydra's own settings are not kept; use --cfg job")
    if not arguments.cfg and (arguments.resolve or arguments.package):
        raise InputError("--resolve and --package need --cfg job")
    for word in arguments.words:
        if arguments.out and word.startswith(FOLDER_OVERRIDES):
            raise InputError(f"give only one of --out and {word.partition('=')[0]}")


def _complete(request: str) -> None:
    from hdreg_sim.cli.arguments import COMMANDS
    from hdreg_sim.config.completion import matches, script
    from hdreg_sim.study.definition import OPTIONS, SETTINGS

    action, _, shell = request.partition("=")
    if action in ("install", "uninstall"):
        script(action, shell)
    elif action == "query":
        print(*matches(os.environ.get("COMP_LINE", ""), [*OPTIONS, *SETTINGS], COMMANDS), sep="\n")
    else:
        raise InputError("--shell-completion takes install=SHELL or uninstall=SHELL")


def run_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.study.definition import load_study

    if arguments.shell_completion:
        _complete(arguments.shell_completion)
        return
    _check_flags(arguments)
    name, overrides = _study_and_overrides(arguments)
    config_dir = Path(arguments.config_dir) if arguments.config_dir else None
    with watched("Checking the study") as watcher:
        study = load_study(name, overrides, config_dir=config_dir)
        if arguments.dry_run and not arguments.cfg:
            from hdreg_sim.cli.dry_run import dry_run

            watcher.progress("Timing a pilot", 0.0)
            table, totals = dry_run(study, arguments.out)
        elif not arguments.cfg:
            from hdreg_sim.api.execution import execute
            from hdreg_sim.api.studies import StudyResults

            command = [name, *(w for w in overrides if not w.startswith(FOLDER_OVERRIDES))]
            if config_dir:
                command += ["--config-dir", str(config_dir)]
            results = execute(study, arguments.out, command, watcher.progress, StudyResults)
    if arguments.cfg:
        _print_config(study, arguments.resolve, arguments.package)
    elif arguments.dry_run:
        _show([table])
        print(*totals, sep="\n")
    else:
        print(f"{study.options.name}: {_size(results.plan)}\n")
        _present(results)


def _print_config(study: Any, resolve: bool, key: str | None) -> None:
    """As a file in the current folder would have to say it."""
    from hdreg_sim.config.keys import look_up
    from hdreg_sim.config.references import has_reference, put
    from hdreg_sim.config.yaml_file import as_yaml
    from hdreg_sim.store.kept_code import as_seen_from

    sources = study.code_folder if study.sources else None
    config = study.config | as_seen_from(Path.cwd(), study.data_folder, sources)
    if resolve:
        for place, value in study.agreed.items():
            put(config, place, value)
        if not has_reference(config) and "vars." not in repr(study.swept):
            config.pop("vars", None)  # they would be refused, now that nothing refers to them
    if key and look_up(config, key) is None:
        raise InputError(f"--package: the study has no key {key}")
    print(as_yaml(look_up(config, key) if key else config).removesuffix("...\n"), end="")


def _size(plan: Sequence[Any]) -> str:
    fewest = min(entry.replicates for entry in plan)
    most = max(entry.replicates for entry in plan)
    size = f"{fewest:,} replicates" if fewest == most else f"{fewest:,} to {most:,} replicates"
    return size if len(plan) == 1 else f"{len(plan)} scenarios of {size}"


def fit_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.api.real_data import analyse, configure
    from hdreg_sim.config.yaml_file import as_yaml
    from hdreg_sim.store.folder import command_line

    skipped = ("data", "overrides", "out", "cfg")
    settings = {
        key: value
        for key, value in vars(arguments).items()
        if value is not None and key not in skipped
    }
    if pairs := settings.get("reference"):
        if not all("=" in pair for pair in pairs):
            raise InputError("--reference takes FACTOR=LEVEL")
        settings["reference"] = dict(pair.split("=", 1) for pair in pairs)
    if arguments.cfg:
        print(as_yaml(configure(arguments.data, arguments.overrides, settings)[0]), end="")
        return
    with watched("Fitting"):
        results = analyse(arguments.data, arguments.overrides, arguments.out, settings, words)
    _present(results)
    print("To ask which estimator does best on data like these:")
    print(f"  {command_line(results.folder / results.manifest['study'])}")


def list_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.cli.listing import show_listing

    show_listing(arguments.topic)


def new_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.cli.new import write_new
    from hdreg_sim.store.folder import command_line

    paths = write_new(arguments.name, arguments.language)
    print(f"Wrote {' and '.join(map(str, paths))}. Run it with: {command_line(paths[0])}")


def report_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.api.studies import StudyResults, load

    results = load(arguments.folder)
    chosen = {
        key: value.split(",")
        for key in ("rows", "columns", "metrics", "terms")
        if (value := getattr(arguments, key))
    }
    if isinstance(results, StudyResults):
        results.report(arguments.overrides, **chosen)
    elif asked := [*(f"--{key}" for key in chosen), *arguments.overrides]:
        raise InputError(f"{asked[0]} is for the report of a study; this folder holds a fit")
    else:
        results.report()
    _present(results)


def export_command(arguments: Namespace, words: Words) -> None:
    from hdreg_sim.api.studies import StudyResults, load

    results = load(arguments.folder)
    if not isinstance(results, StudyResults):
        raise InputError("this folder holds a fit, whose estimates are in coefficients.csv")
    _say(*results.lost_fits())
    with warnings.catch_warnings(action="ignore"):  # that has just been said
        path = results.export(
            arguments.out,
            scenario=arguments.scenario,
            estimator=arguments.estimator,
            terms=arguments.terms.split(",") if arguments.terms else None,
        )
    print(f"Estimates: {path}")


def replay_command(arguments: Namespace, words: Words) -> int:
    import numpy as np

    from hdreg_sim.api.replay import replay
    from hdreg_sim.files import write_whole
    from hdreg_sim.results.csv_files import as_csv
    from hdreg_sim.store.ledger import Ledger

    again = replay(arguments.folder, arguments.replicate, arguments.scenario)
    scenario = again.simulation.scenario
    text = as_csv([[*scenario.setup.names, "y"], *np.column_stack([again.X, again.y]).tolist()])
    if arguments.out:
        path = Path(arguments.out)
        if path.exists():
            raise InputError(f"{path} exists already; choose another --out")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text)
    else:
        name = f"replay/scenario{arguments.scenario}-replicate{arguments.replicate}.csv"
        ledger = Ledger(Path(arguments.folder))
        path = ledger.write({name: text})[name]
        _say(*ledger.notices)
    print(f"X and y: {path}", flush=True)
    if not again.entry.decided_by:
        _say("An earlier release fitted this study. The sample is the same; these fits are new.")
    labels = [arguments.estimator] if arguments.estimator else list(scenario.jobs)
    succeeded = [_refit(again, label) for label in labels]
    return 0 if all(succeeded) else 1


def _refit(again: Any, label: str) -> bool:
    """Print the fit (of a path, its last point), or its traceback."""
    import numpy as np

    from hdreg_sim.fitting.fields import COEF
    from hdreg_sim.fitting.record import STATUS_NAMES, Averaged

    try:
        record = again.fit(label)
    except InputError:
        raise
    except (Exception, SystemExit):
        _say(f"{label} raised:", traceback.format_exc())
        return False
    details = [STATUS_NAMES[record.status[-1]], *filter(None, [record.message(-1)])]
    for own in record:
        if own.averaged == Averaged.AS_TUNING:
            details.append(f"{own.name} = {record[own][-1]:.6g}")
    coef = np.array2string(record[COEF][-1], threshold=12, prefix="  ")
    print(f"{label}: {', '.join(details)}\n  {coef}", flush=True)
    return bool(record.usable[-1])
