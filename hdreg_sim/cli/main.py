"""The entry point: exit codes, and errors without tracebacks."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from hdreg_sim.cli.arguments import parse_arguments
from hdreg_sim.errors import InputError, RunError


def main(words: Sequence[str]) -> int:
    name, arguments = parse_arguments(words)
    try:
        from hdreg_sim.cli import commands

        code = getattr(commands, f"{name}_command")(arguments, words) or 0
        sys.stdout.flush()  # a closed pipe shows itself here, and not while Python exits
        return int(code)
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except MemoryError:
        print("error: out of memory; try fewer n_jobs, or a smaller problem", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print("\nInterrupted.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


def console() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # a shell's background job starts deaf to SIGINT
        signal.signal(stop, signal.default_int_handler)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed, as by `>&-`
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(encoding="utf-8", errors="replace")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads would spin on the workers' cores
    gc.set_threshold(100_000)  # imports and long sweeps make many objects, and little garbage
    code = main(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
