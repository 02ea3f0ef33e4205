"""The `wvjax` command. Each subcommand is a function that returns the exit status.

Read `verify` first, as a short example. `output` is how every command prints.
"""

import importlib.metadata
import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from wvjax.cli import assess, certify, error, examples, figures, plot, search, sweep, verify

BAD_INPUT = 2
INTERRUPTED = 130

app = App(
    name="wvjax",
    help="Weighted majority votes: assess real ones, compute exact errors, and check claims.",
    version=lambda: importlib.metadata.version("wvjax"),
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
# Arguments come first, since an option that takes several values would swallow them.
_USAGES: dict[Callable[..., int], str] = {
    assess.assess: "VOTES [OPTIONS]",
    certify.certify: "[CLAIMS...] [OPTIONS]",
    error.error: "COMPETENCES... [OPTIONS]",
    examples.examples: "[FOLDER]",
    figures.figures: "[NAMES...] --out PATH [OPTIONS]",
    plot.plot: "STORE [OPTIONS]",
    search.search: "gap --n INT... [OPTIONS]",
    sweep.sweep: "SPECIFICATION [OPTIONS]",
    verify.verify: "[CLAIMS...] [OPTIONS]",
}
for _command, _usage in _USAGES.items():
    app.command(_command, usage=f"Usage: wvjax {_command.__name__} {_usage}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Bad input of any kind ends in one message and status 2."""
    try:
        status: int | None = app(arguments, exit_on_error=False, print_error=False)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (CycloptsError, ValueError, OSError) as problem:
        print(f"wvjax: {_message(problem)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("wvjax: interrupted", file=sys.stderr)
        return INTERRUPTED
    return status or 0


def _message(problem: Exception) -> str:
    if isinstance(problem, OSError) and problem.filename and problem.strerror:
        return f"{problem.filename}: {problem.strerror}"
    return str(problem)
