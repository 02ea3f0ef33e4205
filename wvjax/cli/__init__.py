"""The `wvjax` command. Each subcommand is a function that returns the exit status.

Read `verify` first, as a short example. `output` is how every command prints.
"""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

BAD_INPUT = 2
INTERRUPTED = 130


def _version() -> str:
    import importlib.metadata

    return importlib.metadata.version("wvjax")


app = App(
    name="wvjax",
    help="Check, refute and prove the theory of weighted majority votes, and assess real ones.",
    version=_version,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
# Each command's usage and summary. Its module is imported only when it is run. Arguments come
# first, since an option that takes several values would swallow them.
_COMMANDS = {
    "verify": ("[CLAIMS...] [OPTIONS]", "Look for a counterexample to each claim."),
    "certify": ("[CLAIMS...] [OPTIONS]", "Prove claims to a tolerance, over a whole box."),
    "prove": ("[CLAIMS... | gap] [OPTIONS]", "Prove inequalities, or the gap, with no tolerance."),
    "error": ("COMPETENCES... [OPTIONS]", "Show one committee's exact error beside every bound."),
    "search": ("gap --n INT... [OPTIONS]", "Find where the linear weights lose most."),
    "sweep": ("SPECIFICATION [OPTIONS]", "Evaluate quantities over a grid, into a store."),
    "plot": ("STORE [OPTIONS]", "Draw a slice of a stored sweep."),
    "figures": ("[NAMES...] --out PATH [OPTIONS]", "Draw the figures of the theory."),
    "assess": ("VOTES [OPTIONS]", "Learn from real votes whom to trust, and how to combine them."),
    "decide": ("RULE VOTES --decisions FILE [OPTIONS]", "Decide new votes by a saved rule."),
    "examples": ("[FOLDER]", "Write the example files."),
}
for _place, (_name, (_usage, _summary)) in enumerate(_COMMANDS.items()):
    app.command(
        f"wvjax.cli.{_name}:{_name}",
        name=_name,
        help=_summary,
        usage=f"Usage: wvjax {_name} {_usage}",
        sort_key=_place,
    )


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command inside another program, and return its exit status."""
    try:
        return run_command(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        print("wvjax: interrupted", file=sys.stderr)
        return INTERRUPTED


def run_command(arguments: Sequence[str]) -> int:
    """Bad input of any kind ends in one message and status 2."""
    if hasattr(sys.stdout, "reconfigure"):
        # A legacy code page has no Φ or ≤, and that must not cost the user the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments and arguments[0] in _COMMANDS:
        app[arguments[0]].help = None  # Its whole docstring, in place of the summary.
    try:
        status: int | None = app(arguments, exit_on_error=False, print_error=False)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (CycloptsError, ValueError, OSError) as problem:
        print(f"wvjax: {_message(problem)}", file=sys.stderr)
        return BAD_INPUT
    return status or 0


def _message(problem: Exception) -> str:
    if isinstance(problem, OSError) and problem.filename and problem.strerror:
        return f"{problem.filename}: {problem.strerror}"
    return str(problem)
