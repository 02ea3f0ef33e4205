"""The checker by itself: stored files, damaged files, threads, and a copy outside the package."""

import ast
import copy
import json
import math
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from flint import ctx

from tests.engine.prove.proof_tools import replay
from wvjax.engine.prove import checker
from wvjax.engine.prove.checker import display
from wvjax.engine.prove.checker.algebra import RefusedError
from wvjax.engine.prove.checker.certificate import MOST_BYTES, check, read_goal
from wvjax.engine.prove.checker.cover import Piece
from wvjax.engine.prove.checker.signs import Checker

FOLDER = Path(checker.__file__).parent
STORED = Path(__file__).parents[2] / "data" / "proof_v1.json"
ONE = [[["1", []]], [["1", []]]]
X = [[["1", [[0, 1]]]], [["1", []]]]


def handwritten(nodes, low=1, high=2, steps=None, atoms=()):
    """Nodes 0 to 3 are true, 0, 1 and x. The last two are the sides."""
    nodes = [["true"], ["number", "0"], ["number", "1"], ["variable", 0], *nodes]
    variable = {"name": "x", "low": low, "high": high, "has_low": False, "has_high": False}
    proof = {"order": [0], "dropped": [], "atoms": list(atoms), "cover": [None]}
    goal = {"label": "", "variables": [variable], "nodes": nodes, "given": 0, "relation": "<="}
    goal |= {
        "left": len(nodes) - 2,
        "right": len(nodes) - 1,
        "proof": proof | {"steps": steps or {}},
    }
    return {"format": "wvjax proof", "version": 1, "name": "test", "goals": [goal]}


TRIVIAL = [["neg", 2], ["exp", 3]]


def test_a_stored_certificate_of_version_1_still_replays():
    name, (lemma, pinsker) = check(STORED.read_bytes(), math.inf)
    assert name == "stored"
    assert lemma.statement == (
        '"Lemma 4": x·(1 − x)·log(x/(1 − x))/(2·x − 1) ≤ 1/2\n'
        "  for all x ∈ (0, 1)\n"
        "  except, as undefined, at x = 1/2"
    )
    assert r"\frac{x}{1 - x}" in lemma.latex
    assert "p ∈ (0, 1), q ∈ (0, 1)" in pinsker.statement


def test_a_copy_of_the_checker_runs_without_the_package(tmp_path):
    shutil.copytree(FOLDER, tmp_path / "checker")
    for blocked in ("wvjax", "jax", "numpy"):
        (tmp_path / f"{blocked}.py").write_text("raise SystemExit('imported')")
    (tmp_path / "bad.json").write_text("[]")
    run = subprocess.run(
        [sys.executable, "-m", "checker", str(STORED), "bad.json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": ""},
        capture_output=True,
        encoding="utf-8",
    )
    assert (run.returncode, run.stderr) == (1, "")
    assert f"{STORED}: proved\n" in run.stdout
    assert "bad.json: rejected" in run.stdout


def test_the_checker_imports_only_flint_and_keeps_no_global_state():
    for path in FOLDER.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            assert not isinstance(node, ast.Global), path
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom):
                assert node.level <= 1, path
                names = [] if node.level else [node.module]
            assert {x.split(".")[0] for x in names} <= {"flint", *sys.stdlib_module_names}, path


def test_checks_in_threads_leave_each_other_alone():
    def verdict(data):
        try:
            return [theorem.statement for theorem in check(data, math.inf)[1]]
        except RefusedError:
            return "rejected"

    false = handwritten([["exp", 3], ["variable", 0]])
    false["goals"][0]["proof"]["steps"] = json.loads(STORED.read_bytes())["goals"][0]["proof"][
        "steps"
    ]
    files = [STORED.read_bytes(), *[json.dumps(false).encode()] * 30] * 3
    expected = {data: verdict(data) for data in files[:2]}
    assert expected[files[1]] == "rejected" != expected[files[0]]
    settings, interval = (ctx.prec, ctx.cap), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            assert list(pool.map(verdict, files)) == [expected[data] for data in files]
    finally:
        sys.setswitchinterval(interval)
    assert (ctx.prec, ctx.cap) == settings


def test_a_handwritten_certificate_is_accepted():
    (theorem,) = replay(handwritten([["number", "0"], ["exp", 3]]))
    assert theorem.statement == "0 ≤ exp(x)\n  for all x ∈ (0, 1)"


@pytest.mark.parametrize(
    ("certificate", "why"),
    [
        (handwritten([["add", 3, 1, 2], ["variable", 0]]), "wrong operands"),
        (handwritten([["add", 3, 5], ["variable", 0]]), "not an earlier node"),
        (handwritten([["add", 3, 0], ["variable", 0]]), "wrong operands"),
        (handwritten([["sin", 3], ["variable", 0]]), "unknown"),
        (handwritten([["number", "1e999999999"], ["variable", 0]]), "malformed"),
        (handwritten([["variable", 1], ["variable", 0]]), "unknown"),
        (handwritten([["rounded", "1/3"], ["number", "1"]]), "rounded"),
        (handwritten([["nan"], ["inf"]]), "not a number"),
        (handwritten([["inf"], ["neg", 4], ["number", "0"], ["variable", 0]], high=5), "order"),
        (handwritten([["number", "0"], ["variable", 0]], low=2, high=1), "out of order"),
        (handwritten([["number", "0"], ["variable", 0]], high=3), "outside its scope"),
        (handwritten([["div", 2, 1], ["number", "0"]]), "more than an edge"),
        (
            handwritten(
                [["neg", 2], ["sqrt", 4], ["exp", 5]], atoms=[["sqrt", [[["-1", []]], ONE[1]]]]
            ),
            "not defined",
        ),
        (
            handwritten(
                [["neg", 3], ["log", 4], ["exp", 5]], atoms=[["log", [[["-1", [[0, 1]]]], ONE[1]]]]
            ),
            "may be 0",
        ),
        (handwritten(TRIVIAL, atoms=[["pi", X]]), "malformed"),
        (handwritten(TRIVIAL, atoms=[["variable", ONE]]), "unknown kind"),
        (handwritten(TRIVIAL, atoms=[["exp", [[["1", [[1, 1]]]], ONE[1]]]]), "unknown"),
        (handwritten(TRIVIAL, steps={"a": ["ball", 1]}), "malformed"),
        (handwritten([["add", 3, 2], *(["mul", k, k] for k in range(4, 60))]), "too large"),
        (handwritten([["number", "3"], *(["mul", k, k] for k in range(4, 60))]), "too large"),
    ],
)
def test_a_certificate_that_is_not_well_formed_is_rejected(certificate, why):
    with pytest.raises(RefusedError, match=why):
        replay(certificate)


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "malformed"),
        (b"\xff\x00\xfe", "malformed"),
        (STORED.read_bytes()[:-9], "malformed"),
        (b"[" * 100_000, "nested|malformed"),
        (b" " * MOST_BYTES + b"{}", "larger"),
        (b'{"format": "wvjax proof", "format": "wvjax proof"}', "twice"),
        (STORED.read_bytes().replace(b'"version":1', b'"version":2'), "version"),
        (STORED.read_bytes().replace(b'"Lemma 4"', b'"x\\n1 < 0"'), "label"),
        (STORED.read_bytes().replace(b'"name":"q"', b'"name":"p"'), "twice"),
        (STORED.read_bytes().replace(b'"name":"x"', b'"name":"1"'), "name"),
        (STORED.read_bytes().replace(b'["number","1/2"]', b'["number","499/1000"]'), "not proved"),
    ],
    ids=range(11),
)
def test_a_damaged_file_is_rejected(data, why):
    with pytest.raises(RefusedError, match=why):
        check(data, math.inf)


def test_a_high_power_of_a_root_is_rejected_before_it_is_multiplied_out():
    atoms = [["exp", [[[str(k), [[0, 1]]]], ONE[1]]] for k in range(1, 9)]
    atoms.append(["sqrt", [[["1", [[k, 1]]] for k in range(9)], ONE[1]]])
    atoms.append(["exp", [[["1", [[9, 256]]]], ONE[1]]])
    with pytest.raises(RefusedError, match="too large"):
        replay(handwritten(TRIVIAL, atoms=atoms))


def test_a_coefficient_cannot_grow_behind_a_small_leading_one():
    nodes = [["mul", 3, 3], ["add", 4, 3], ["add", 3, 3], ["number", "3"], ["add", 3, 7]]
    for k in range(8, 200, 3):  # From x + c to x² + x − (x + c)(x − c), which is x + c².
        nodes += [["sub", 6, k], ["mul", k, k + 1], ["sub", 5, k + 2]]
    with pytest.raises(RefusedError, match="too large"):
        replay(handwritten(nodes))


def test_an_excluded_point_that_takes_for_ever_to_write_out_is_rejected():
    # Each atom is erfc(c + c²), where c is the one before.
    nested = [["erfc", [[["1", [[k, 1]]], ["1", [[k, 2]]]], ONE[1]]] for k in range(1, 40)]
    state = Checker(1, math.inf, {})
    state.name_atoms([["erfc", ONE], *nested])
    goal = read_goal(handwritten(TRIVIAL)["goals"][0])
    with pytest.raises(RefusedError, match="too long to print"):
        display.statement(goal, [Piece((), {0: state.symbol(40)})], display.TEXT)


def test_a_replay_stops_at_its_time_limit():
    with pytest.raises(RefusedError, match="takes more than"):
        check(STORED.read_bytes(), -1)


def test_every_step_is_needed_and_a_circular_one_proves_nothing():
    stored = json.loads(STORED.read_bytes())
    del stored["goals"][1:]
    for key in stored["goals"][0]["proof"]["steps"]:
        altered = copy.deepcopy(stored)
        altered["goals"][0]["proof"]["steps"][key] = ["times", ONE]
        with pytest.raises(RefusedError):
            replay(altered)


def test_no_value_in_any_place_gets_past_with_another_kind_of_error():
    def places(data):
        for key in range(len(data)) if isinstance(data, list) else data:
            yield data, key
            if isinstance(data[key], list | dict):
                yield from places(data[key])

    certificate = handwritten([["neg", 2], ["number", "0"]], atoms=[["exp", X]])
    certificate["goals"][0]["proof"]["cover"] = [[0, [[["1/2", []]], ONE[1]], [None] * 3]]
    certificate = json.loads(json.dumps(certificate))
    outcomes = []
    for holder, key in list(places(certificate)):
        original = holder[key]
        for holder[key] in (None, True, -1, 0.5, "", [], [[]], {}):
            try:
                outcomes.append(replay(certificate)[0].statement.split("\n")[0])
            except RefusedError:
                outcomes.append("rejected")
        holder[key] = original
    assert set(outcomes) == {"rejected", "−1 ≤ 0"}
