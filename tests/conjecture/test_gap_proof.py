"""The proof for every n. The whole replay is too slow for here, and `.ci/run` does it.

These tests use the checker's own tables, cut short at fewer budgets.
"""

import ast
import json
import math
import random
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest
from flint import arb
from scipy.special import ndtr

from tests import oracle
from wvjax.conjecture import gap_proof, proof_checker, proof_constants, proof_search
from wvjax.conjecture.gap_proof import GapProof, check_gap_proof, prove_gap
from wvjax.conjecture.proof_checker import LAST, ROOT, STEP, UNIT, ZERO, RejectedError
from wvjax.conjecture.proof_slices import tiles

CERTIFICATE = Path(__file__).parents[2] / "proofs" / "gap.json"
TREE = proof_checker.read(CERTIFICATE.read_bytes())
LEAVES = proof_checker.leaves(TREE)
BUDGETS = 288  # Enough for a tail with a perfect expert, who costs 255.
COLUMNS = [*range(0, LAST, 64), ZERO - 1, ZERO + 1, LAST]


@pytest.fixture(scope="module")
def by_cap():
    return {t.cap: t._replace(losing=t.losing.copy()) for t in proof_checker.tables(BUDGETS)}


@pytest.fixture
def short_tables(by_cap, monkeypatch):
    for module in (proof_checker, proof_search):
        monkeypatch.setattr(module, "tables", by_cap.values)


def file_of(tree=TREE, **fields):
    return json.dumps({"format": "wvjax gap proof", "version": 1, "tree": tree} | fields).encode()


def budget(tail):
    """Lemma 4's definition, for edges in decreasing order."""
    costs, t = 0, mpmath.mpf(1) / 32
    for x in tail:
        if x > Fraction(1, 8):
            costs += math.floor(256 * Fraction(math.ceil(512 * x) - 1, 512) ** 2)
        else:
            t /= 1 - float(x * x) / t
    return costs + math.floor(256 * t - 8)


def law_of_margin(edges, scale):
    """The exact law of scale · S, as whole masses over (2 scale)ⁿ, from its least value up."""
    law = np.array([1], object)
    for x in (int(edge * scale) for edge in edges):
        none = np.zeros(2 * x, object)
        law = np.append(law * (scale - x), none) + np.append(none, law * (scale + x))
    return np.arange(len(law)) - len(law) // 2, law, (2 * scale) ** len(edges)


def edges(scale, *numerators):
    return sorted((Fraction(k, scale) for k in numerators), reverse=True), scale


TAILS = {
    "none": edges(1),
    "perfect": edges(8, 8, 1, 1),
    "ties": edges(4, 2, 2, 1, 1, 1, 1),
    "off the grid": edges(1000, 701, 333, 126, 125, 124, 7),
    "the weakest strong": edges(512, *[65] * 20),
    "the strongest weak": edges(8, *[1] * 60),
    "hundreds of weak": edges(32, *[1] * 400),
    "mixed": edges(64, 33, 17, 9, *[3] * 100, *[1] * 200),
}


@pytest.mark.parametrize("name", TAILS)
def test_the_tables_bound_a_tail(name, by_cap):
    tail, scale = TAILS[name]
    margins, masses, total = law_of_margin(tail, scale)
    j, closest = budget(tail), 0
    with mpmath.workdps(40):
        w = mpmath.fprod((1 - x) / (1 + x) * mpmath.exp(2 * x) for x in map(mpmath.mpmathify, tail))
    losing = {
        column: Fraction(int(masses[margins * STEP <= (ZERO - column) * scale].sum()), total)
        for column in COLUMNS
    }
    v, largest = sum(x * x for x in tail), max(tail, default=0)
    for tables in (t for t in by_cap.values() if t.cap >= largest):
        assert int(tables.weight[j]) <= w * UNIT
        assert v * STEP**2 <= int(tables.squares[j])
        for column, chance in losing.items():
            assert chance * UNIT <= int(tables.losing[j, column])
        closest = max(closest, losing[ZERO] * UNIT / int(tables.losing[j, ZERO]))
    assert closest > 0.4 or name == "perfect"


def test_the_fast_step_is_the_step_of_lemma_4():
    tables = proof_checker.tables(70)
    first, second = (next(tables).losing.astype(np.int64) for _ in range(2))
    for high in range(65, 81):
        low, cost = high - 1, (high - 1) ** 2 // 1024
        for j in range(cost, len(first)):
            rest, column = first[j - cost], np.arange(LAST + 1)
            if_right = rest[np.minimum(column + low, LAST)]
            if_wrong = np.where(column < high, UNIT, rest[column - high])
            mean = -(-((512 + low) * if_right + (512 - low) * if_wrong) // 1024)
            top = np.where(column > ZERO, UNIT // 2, UNIT)
            first[j] = np.maximum(first[j], np.minimum(top, mean))
    assert (first == second).all()


def test_the_weak_table_is_above_lemma_3_at_every_budget():
    table = proof_checker.weak_table(proof_checker.BUDGETS)[::7] / UNIT
    s = (np.arange(LAST + 1) - ZERO) / STEP
    for share in (0, 0.999):
        v = (np.arange(0, proof_checker.BUDGETS, 7)[:, None] + share) / 256
        z = (s + v) / np.sqrt(v + 1 / 32)
        lemma = 4 / 3 * (ndtr(-z) + np.exp(-(z**2) / 2) / np.sqrt(128 * (v + 1 / 32)))
        assert (np.minimum(lemma, np.where(s > 0, 0.5, 1)) <= table).all()


def leaf_of(x):
    """The leaf to which the tree sends edges in decreasing order."""
    x = [*x, *[0] * 9]
    return next(
        leaf
        for leaf in LEAVES
        if x[len(leaf.head)] <= leaf.cap
        and all(low <= edge <= high for edge, (low, high) in zip(x, leaf.head, strict=False))
    )


def test_a_leaf_bounds_the_gap_of_its_committees(by_cap):
    rng, ratios = random.Random(0), []
    committees = [edges(2, 2, 1, 1), edges(2, 2, 1, 1, 1, 1), edges(3, 3, 1, 1, 1, 1, 1)]
    committees += [edges(2, 2, 2, 1, 1), edges(1024, 1024, 513, 513), edges(8, 5, 4, 2, 2, 1)]
    for _ in range(60):
        scale = rng.choice([8, 16, 100])
        rest = (rng.randint(0, 5 * scale // 8) for _ in range(rng.randint(2, 4)))
        committees.append(edges(scale, rng.randint(3 * scale // 4, scale), *rest))
    for x, _ in committees:
        head, cap = leaf_of(x)
        if (j := budget(x[len(head) :])) < BUDGETS:
            bound = Fraction(int(proof_checker.node_bounds(head, by_cap[cap])[j]), UNIT)
            gap = oracle.gap([(1 + edge) / 2 for edge in x])
            assert gap <= bound
            assert bound < Fraction(1, 16) or proof_checker.excused(head, by_cap[cap])[j]
            ratios.append(gap / bound if bound else 0)
    assert len(ratios) > 50
    assert max(ratios) > 0.9


@pytest.mark.parametrize("weak", [[1] * 300, [2] * 100 + [1] * 100])
def test_a_leaf_bounds_the_gap_with_hundreds_of_weak_experts(weak, by_cap):
    x, scale = edges(64, 64, 33, 32, *weak)
    margins, masses, total = law_of_margin(x, scale)
    # The first expert is perfect, so the optimal rule never errs.
    gap = Fraction(int(masses[margins < 0].sum() + masses[margins <= 0].sum()), 2 * total)
    head, cap = leaf_of(x)
    bound = proof_checker.node_bounds(head, by_cap[cap])[budget(x[len(head) :])]
    assert Fraction(1, 64) < gap <= Fraction(int(bound), UNIT) < Fraction(1, 16)


def test_lemma_6_excuses_only_its_own_committees(by_cap):
    head = [(Fraction(7, 8), Fraction(1)), *[(Fraction(3, 8), Fraction(5, 8))] * 2]
    tail, nudge = by_cap[Fraction(1, 8)], Fraction(1, 512)

    def excused(*ranges):
        return np.flatnonzero(proof_checker.excused(ranges, tail)).tolist()

    assert excused(*head) == list(range(16))
    assert excused(*head, (Fraction(0), Fraction(1, 8))) == list(range(12))
    assert not excused(*head[:2])
    assert not excused((head[0][0] - nudge, 1), *head[1:])
    assert not excused(head[0], (head[1][0], head[1][1] + nudge), head[2])
    assert not excused(*head[:2], (head[2][0] - nudge, head[2][1]))


def test_the_search_and_the_replay_on_the_short_tables(short_tables, monkeypatch):
    # A larger constant needs a far smaller tree.
    monkeypatch.setattr(proof_checker, "BOUND", Fraction(1, 13))
    monkeypatch.setattr(proof_search, "BOUND", Fraction(1, 13))
    monkeypatch.setattr(proof_search, "_NEARLY_FAILING", Fraction(3, 40))
    found = prove_gap(progress=False)
    assert (found.verdict, found.as_expected) == ("proved", True)
    assert found.leaves == json.loads(found.certificate)["tree"].count(".") > 20
    assert "1/16" in found.to_dict()["statement"]
    assert "refereed" in repr(found)


def test_the_committed_certificate_opens_with_any_layout(short_tables):
    spaced = file_of("\r\n".join(TREE[i : i + 80] for i in range(0, len(TREE), 80)))
    assert proof_checker.read(spaced.decode().encode("utf-16")) == TREE
    assert check_gap_proof(spaced).certificate == CERTIFICATE.read_text()


def test_a_coarsened_tree_is_rejected(short_tables):
    for tree in [".", "c..", TREE.replace("3..", "."), TREE.replace("c..", ".")]:
        result = check_gap_proof(file_of(tree))
        assert (result.verdict, result.certificate) == ("rejected", None)
        assert "is not below 1/16" in result.reason


def test_a_false_constant_is_rejected(short_tables, monkeypatch):
    monkeypatch.setattr(proof_checker, "BOUND", Fraction(6, 100))
    assert "is not below 3/50" in check_gap_proof(file_of()).reason


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (file_of(TREE[:-1]), "left uncovered"),
        (file_of(""), "left uncovered"),
        (file_of(TREE + "."), "goes on"),
        (file_of("1.."), "cannot be split by '1'"),
        (file_of("c.0.."), "cannot be split by '0'"),
        (file_of("c" * 29 + "." * 30), "cannot be split by 'c'"),
        (file_of("c." * 10 + "."), "cannot be split by 'c'"),
        (file_of("c." + "1" * 16 + "." * 17), "cannot be split by '1'"),
        (file_of(TREE + " " * 2**16), "at most 65,536 bytes"),
        (file_of(version=2), "version 2"),
        (file_of(version=True), "version True"),
        (file_of(format="wvjax gap certificate"), "its format"),
        (file_of(bound="1/20"), "nothing else"),
        (file_of(["."]), "a tree as text"),
        (file_of()[:-2], "truncated"),
        (b"[" * 60_000, "not JSON"),
        (b"\xff\xfe\x00", "not JSON"),
        (b"[]", "its format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_rejected_before_any_table(text, cause, monkeypatch):
    monkeypatch.delattr(proof_checker, "tables")
    result = check_gap_proof(text)
    assert (result.verdict, result.as_expected) == ("rejected", False)
    assert cause in result.reason


def test_a_tree_that_would_take_minutes_is_rejected():
    tree = "."
    for code in "123456789":
        tree = code + tree + tree
    with pytest.raises(RejectedError, match="outcomes in all"):
        proof_checker.leaves("c." * 9 + tree)


def test_the_tiles_of_a_slice_cover_its_ordered_half():
    found = np.array([(*tile.leader, *tile.followers) for tile in tiles(LEAVES)])
    second, first = np.sort(np.random.default_rng(0).random((2, 500, 1)), axis=0)
    left, right, bottom, top = found.T
    inside = (left <= first) & (first <= right) & (bottom <= second) & (second <= top)
    assert (inside.sum(axis=1) == 1).all()


def test_only_a_proof_is_drawn():
    figure = GapProof("proved", certificate=file_of("c..").decode()).plot()
    assert [len(axes.patches) for axes in figure.axes] == [4, 4]
    with pytest.raises(ValueError, match="no cover to draw"):
        GapProof("rejected").plot()


def test_every_cap_has_its_tables(by_cap):
    node, caps = ROOT, [ROOT.cap]
    while node.cap > proof_checker.WEAK:
        node = proof_checker.children(node, "c")[0]
        caps.append(node.cap)
    assert sorted(caps) == list(by_cap)
    assert len(caps) == gap_proof._CAPS


def test_a_lemma_whose_numbers_fail_costs_the_proof(monkeypatch):
    assert all(step.proved for step in proof_constants.inequalities())
    assert not proof_constants.Inequality("", arb(1) / 3, arb(1) / 3).proved
    monkeypatch.setattr(proof_constants, "BUDGETS", 1465)
    result = check_gap_proof(file_of())
    assert result.verdict == "undecided"
    assert "Lemma 4, the largest budget" in result.reason


def test_a_copy_of_the_checker_needs_numpy_alone(tmp_path):
    nodes = list(ast.walk(ast.parse(Path(proof_checker.__file__).read_text("utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert {module.split(".")[0] for module in modules} <= {"numpy", *sys.stdlib_module_names}
    assert not [x for x in nodes if isinstance(x, ast.Constant) and isinstance(x.value, float)]
    copy = shutil.copy(proof_checker.__file__, tmp_path)
    (tmp_path / "gap.json").write_bytes(file_of(TREE[:-1]))
    run = subprocess.run([sys.executable, "-I", copy, tmp_path / "gap.json"], capture_output=True)
    assert run.returncode == 1
    assert b"left uncovered" in run.stderr
