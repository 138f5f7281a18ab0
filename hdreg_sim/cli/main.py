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

        return int(getattr(commands, f"{name}_command")(arguments, words) or 0)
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
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads would spin on the workers' cores
    gc.set_threshold(100_000)  # imports and long sweeps make many objects, and little garbage
    code = main(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
