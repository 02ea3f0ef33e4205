"""Read a certificate, replay it, and say what it proves.

A certificate is JSON: "format", "version", "name", and a list of "goals". Each goal has the fields
of `cover.Goal`, which are the statement, and a "proof", which is advice and is not trusted:

- "order": the variables, in the order in which cells list them;
- "dropped": any ends of the domain that the proof does without;
- "atoms": the subexpressions, in the order in which they are numbered;
- "cover": how to cut each of the domain's first pieces;
- "steps": the rule for each factor and cell.
"""

import json
import time
from typing import Any, NamedTuple

from . import display
from .algebra import OutOfTimeError, RefusedError, is_index, is_list, need
from .cover import ALLOWED, Goal, Piece, Variable, first_pieces, settle_all
from .formulas import types_of
from .rules import require_step
from .signs import Checker

FORMAT, VERSION = "wvjax proof", 1
MOST_BYTES = 2**21
MOST_VARIABLES = 2


class Theorem(NamedTuple):
    """A goal that has been proved, except on the `excluded` pieces."""

    statement: str
    latex: str
    excluded: dict[str, Piece]  # By their descriptions.
    is_vacuous: bool  # No point with defined sides meets the hypothesis.
    steps: set[str]  # The addresses of those that were used.


def check(data: bytes, seconds: float = 60) -> tuple[str, list[Theorem]]:
    """The name in a certificate, and what it proves. Anything else raises `RefusedError`."""
    need(len(data) <= MOST_BYTES, f"it is larger than {MOST_BYTES:,} bytes")
    deadline = time.monotonic() + seconds
    try:
        certificate = json.loads(data, object_pairs_hook=_without_repeats)
        need(isinstance(certificate, dict), "it is not a certificate")
        need(certificate.get("format") == FORMAT, f'its format is not "{FORMAT}"')
        _, version, name, entries = _fields(certificate, "format", "version", "name", "goals")
        need(type(version) is int and version == VERSION, f"its version is not {VERSION}")
        need(_is_plain(name) and is_list(entries) and entries, "it has no name or no goals")
        goals = [read_goal(entry) for entry in entries]
        theorems = [
            replay(goal, entry["proof"], deadline)
            for goal, entry in zip(goals, entries, strict=True)
        ]
    except (ValueError, ArithmeticError) as problem:
        raise RefusedError(f"it is malformed: {problem}") from None
    except RecursionError:
        raise RefusedError("it is nested too deeply") from None
    except OutOfTimeError:
        raise RefusedError(f"its replay takes more than {seconds:g} s") from None
    need(not all(theorem.is_vacuous for theorem in theorems), "no point meets its hypothesis")
    return name, theorems


def read_goal(entry: Any) -> Goal:
    label, listed, nodes, given, left, relation, right, _ = _fields(entry, *Goal._fields, "proof")
    need(_is_plain(label), "a label is malformed")
    need(is_list(listed) and len(listed) <= MOST_VARIABLES, "there are too many variables")
    variables = [Variable(*_fields(variable, *Variable._fields)) for variable in listed]
    types = types_of(nodes, len(variables))
    for name, _, _, *closed in variables:
        need(_is_plain(name) and name.isidentifier(), "a variable's name is malformed")
        need(name != "π" or ["pi"] not in nodes, "π is both a variable and the number")
        need(all(isinstance(flag, bool) for flag in closed), "a range is malformed")
    need(len({variable.name for variable in variables}) == len(variables), "a name is used twice")
    ends = [end for variable in variables for end in (variable.low, variable.high)]
    for place, wanted in [(given, "t"), *((real, "r") for real in (left, right, *ends))]:
        need(is_index(place, len(types)) and types[place] == wanted, "a goal is malformed")
    need(isinstance(relation, str) and relation in ALLOWED, "a relation is unknown")
    return Goal(label, variables, nodes, given, left, relation, right)


def replay(goal: Goal, proof: Any, deadline: float) -> Theorem:
    order, dropped, atoms, trees, steps = _fields(
        proof, "order", "dropped", "atoms", "cover", "steps"
    )
    count = len(goal.variables)
    need(is_list(order, count) and all(is_index(i, count) for i in order), "the order is malformed")
    need(len(set(order)) == count, "the order is malformed")
    need(is_list(dropped) and isinstance(steps, dict), "the proof is malformed")
    for step in steps.values():
        require_step(step)
    checker = Checker(count, deadline, steps)
    checker.name_atoms(atoms)
    pieces = first_pieces(checker, goal, order, dropped)
    settled = list(settle_all(checker, goal, pieces, trees))
    excluded = [piece for piece, outcome in settled if outcome == "excluded"]
    is_vacuous = all(outcome != "true" for _, outcome in settled)
    return Theorem(
        display.statement(goal, excluded, display.TEXT),
        display.statement(goal, excluded, display.LATEX),
        {display.piece(goal, piece, display.TEXT): piece for piece in excluded},
        is_vacuous,
        checker.used,
    )


def _fields(data: Any, *names: str) -> list[Any]:
    need(isinstance(data, dict) and set(data) == set(names), f"expected {', '.join(names)}")
    return [data[name] for name in names]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    need(len(dict(pairs)) == len(pairs), "a key is given twice")
    return dict(pairs)


def _is_plain(text: Any) -> bool:
    """Text from the file is printed, so it must not be able to pass for a line of ours."""
    return isinstance(text, str) and len(text) <= 300 and text.isprintable()
