import ast
import base64
import itertools
import json
import math
import sys
import tracemalloc
import zlib
from fractions import Fraction
from pathlib import Path

import jax
import numpy as np
import pytest

from wvjax.conjecture import gap_certifier, gap_checker
from wvjax.conjecture.gap_bound import ROUNDING, bound_on_boxes
from wvjax.conjecture.gap_certifier import certify_gap
from wvjax.conjecture.gap_checker import ONE, RejectedError, check, read
from wvjax.engine.certify import covering

FIXTURE = Path(__file__).parents[1] / "data" / "gap_certificate_v1.json"


def exact_gap(p):
    """From the definition, in fractions."""
    p, total = list(map(Fraction, p)), 0
    for votes in itertools.product((1, -1), repeat=len(p)):
        mass, antimass = (
            math.prod(x if vote == side else 1 - x for x, vote in zip(p, votes, strict=True))
            for side in (1, -1)
        )
        margin = sum(vote * (2 * x - 1) for x, vote in zip(p, votes, strict=True))
        total += (mass * (margin < 0) + mass * (margin <= 0) - min(mass, antimass)) / 2
    return total


def altered(tree=None, **fields):
    if tree is not None:
        fields["tree"] = base64.b64encode(zlib.compress(tree)).decode()
    return json.dumps(json.loads(FIXTURE.read_text()) | fields).encode()


def test_the_bound_covers_the_gap_and_the_checker_agrees_with_it():
    rng, n, count = np.random.default_rng(0), 5, 1024
    scale = 2.0 ** rng.integers(1, 9, count)
    lower = np.floor(rng.random((n, count)) * scale) / scale
    upper = np.minimum(1, lower + rng.integers(0, 3, (n, count)) / scale)
    bounds, closest = np.asarray(bound_on_boxes(lower, upper)), 0
    for lo, hi, bound in list(zip(lower.T, upper.T, bounds, strict=True))[:120]:
        replayed = gap_checker.bound_on_box(*([int(x * ONE) for x in end] for end in (lo, hi)))
        assert abs(bound - ROUNDING - replayed) < ROUNDING / 8
        for _ in range(4):
            gap = exact_gap((1 + lo + (hi - lo) * rng.integers(0, 5, n) / 4) / 2)
            assert gap <= replayed
            closest = max(closest, replayed and gap / replayed)
    assert closest > 0.9


def test_the_conjecture_is_certified_and_its_certificate_replays():
    result = certify_gap(5, tol=1e-3, certificate=True)
    assert result.verdict == "certified"
    assert all(hasattr(result, field) for field in result.to_dict())
    stated = read(result.certificate.encode())
    assert stated[:2] == (5, Fraction(1, 16) + Fraction(1, 1000))
    assert len(stated.tree) == result.boxes
    assert Fraction(1, 16) <= check(stated) <= result.upper <= stated.bound


def test_crowded_boxes_go_depth_first_and_give_the_same_tree(monkeypatch):
    roomy = certify_gap(5, tol=1e-3, certificate=True)
    monkeypatch.setattr(covering, "_OPEN_NUMBERS", 1000)
    assert certify_gap(5, tol=1e-3, certificate=True).certificate == roomy.certificate


@pytest.mark.parametrize("bound", [0, "1/17", 0.0624])
def test_a_false_bound_is_refuted_with_an_exact_witness(bound):
    result = certify_gap(5, bound=bound, certificate=True)
    assert (result.verdict, result.certificate) == ("refuted", None)
    assert exact_gap(result.witness["p"]) == result.witness_gap > Fraction(str(bound))
    assert result.upper >= 1 / 16


def test_a_limit_gives_undecided_with_a_bound_that_improves():
    few, more = (certify_gap(5, max_boxes=limit) for limit in (300, 5000))
    assert few.verdict == more.verdict == certify_gap(5, seconds=1e-9).verdict == "undecided"
    assert 1 / 16 < more.upper < few.upper < 1
    assert few.boxes <= 300


def test_an_interrupt_gives_undecided(monkeypatch):
    calls = itertools.count()

    def interrupted(*ends):
        if next(calls) == 15:
            raise KeyboardInterrupt
        return bound_on_boxes(*ends)

    monkeypatch.setattr(gap_certifier, "bound_on_boxes", interrupted)
    result = certify_gap(5)
    assert (result.verdict, result.reason) == ("undecided", "it was interrupted")
    assert 1 / 16 < result.upper < 0.5


@pytest.mark.parametrize(
    "options",
    [
        {"n": 0},
        {"n": 21},
        {"n": 2.5},
        {"tol": -1},
        {"tol": math.nan},
        {"bound": "1/0"},
        {"seconds": 0},
    ],
)
def test_bad_input_is_refused(options):
    with pytest.raises(ValueError, match="must be"):
        certify_gap(**{"n": 3} | options)


def test_a_version_1_certificate_still_opens():
    stated = read(FIXTURE.read_bytes())
    assert stated[:2] == (3, Fraction(29, 400))
    assert Fraction(1, 16) < check(stated) <= stated.bound


def test_every_truncation_is_rejected():
    text = FIXTURE.read_bytes().rstrip()
    packed = base64.b64decode(json.loads(text)["tree"])
    cut_streams = (base64.b64encode(packed[:k]).decode() for k in range(len(packed)))
    for cut in [*(text[:k] for k in range(len(text))), *map(_with_stream, cut_streams)]:
        with pytest.raises(RejectedError, match="truncated"):
            read(cut)


def _with_stream(stream):
    return json.dumps(json.loads(FIXTURE.read_text()) | {"tree": stream}).encode()


def test_a_wrong_tree_or_statement_is_rejected():
    stated = read(FIXTURE.read_bytes())
    tree, just_below = bytes(iter(stated.tree)), check(stated) - Fraction(1, 2**70)
    for text, cause in [
        (altered(tree[:-1]), "left uncovered"),
        (altered(b""), "left uncovered"),
        (altered(tree + b"\0"), "goes on"),
        (altered(b"\0"), "but a box gives"),
        (altered(b"\4" + tree[1:]), "cannot be halved"),
        (altered(bound=str(just_below)), "but a box gives"),
        (altered(n=4), "but a box gives"),
        (altered(version=2), "version 2"),
        (altered(bound=0.07), "not a certificate"),
        (b"[]", "not a certificate"),
        (b"{}", "no field"),
    ]:
        with pytest.raises(RejectedError, match=cause):
            check(read(text))


@pytest.mark.parametrize(
    ("unit", "cause"), [(b"\0", "goes on"), (b"\1", "deeper than"), (b"\1\0", "more than")]
)
def test_a_tree_that_inflates_hugely_is_rejected_in_little_memory(unit, cause, monkeypatch):
    monkeypatch.setattr(gap_checker, "MOST_BOXES", 2**23)
    text = altered(unit * 2**24)
    tracemalloc.start()
    try:
        with pytest.raises(RejectedError, match=cause):
            read(text)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("piece", [1, 2, 7, 64])
def test_a_tree_reads_the_same_in_pieces_of_any_size(piece, monkeypatch):
    packed = base64.b64decode(json.loads(FIXTURE.read_text())["tree"])
    monkeypatch.setattr(gap_checker, "PIECE", piece)
    assert bytes(iter(read(FIXTURE.read_bytes()).tree)) == zlib.decompress(packed)
    with pytest.raises(RejectedError, match="something after it"):
        read(_with_stream(base64.b64encode(packed + b"\0").decode()))


def test_certifying_when_the_platforms_leave_the_cpu_out(monkeypatch):
    def no_cpu(backend=None):
        raise RuntimeError(f"Unknown backend {backend}")

    monkeypatch.setattr(jax, "devices", no_cpu)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert certify_gap(5, tol=1e-3).verdict == "certified"
    monkeypatch.setattr(jax, "default_backend", lambda: "tpu")
    with pytest.raises(ValueError, match="add cpu to JAX_PLATFORMS"):
        certify_gap(5, tol=1e-3)


def test_the_checker_imports_the_standard_library_alone():
    nodes = list(ast.walk(ast.parse(Path(gap_checker.__file__).read_text("utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert {module.split(".")[0] for module in modules} <= sys.stdlib_module_names
