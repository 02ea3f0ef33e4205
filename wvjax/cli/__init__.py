"""The `wvjax` command. Each subcommand is a function that returns the exit status."""

import importlib.metadata
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from wvjax.cli import assess, certify, error, examples, figures, plot, search, sweep, verify

BAD_INPUT = 2
INTERRUPTED = 130

app = App(
    name="wvjax",
    help="Exact errors, bounds and checked claims for weighted majority votes.",
    version=lambda: importlib.metadata.version("wvjax"),
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
app.command(verify.verify)
app.command(error.error)
app.command(figures.figures)
app.command(sweep.sweep)
app.command(plot.plot)
app.command(search.search)
app.command(certify.certify)
app.command(assess.assess)
app.command(examples.examples)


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
