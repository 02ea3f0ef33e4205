import json
import subprocess
import sys
from pathlib import Path

import pytest

from wvjax.checking import proving
from wvjax.cli import main
from wvjax.conjecture.gap_proof import GapProof

STORED = Path(__file__).parents[1] / "data" / "proof_v1.json"
CLAIMS = """
from wvjax import Committee, Real, claim

@claim(x=Real(0, 1), points=64, attacks=0)
def variance(x):
    print("tracing")
    return x * (1 - x), 1 / 4

@claim(p=Committee(2))
def vector(p):
    return p.sum(), 2
"""


def run(capsys, *arguments):
    status = main(["prove", *map(str, arguments)])
    return status, *capsys.readouterr()


@pytest.fixture
def claims(tmp_path):
    path = tmp_path / "claims.py"
    path.write_text(CLAIMS)
    return path


def test_what_is_saved_replays_as_the_same_statement(claims, tmp_path, capsys):
    folder = tmp_path / "new" / "proofs"
    status, out, err = run(capsys, claims, "--out", folder, "--json")
    variance, vector = json.loads(out)
    assert (status, variance["verdict"], vector["verdict"]) == (1, "proved", "undecided")
    assert "vector was not proved" in err
    assert [path.name for path in folder.iterdir()] == ["variance.json"]
    status, out, _ = run(capsys, "--check", folder / "variance.json", "--json")
    (checked,) = json.loads(out)
    assert (status, checked["name"], checked["verdict"]) == (0, "variance", "proved")
    assert checked["statement"] == variance["statement"] == "x·(1 − x) ≤ 1/4\n  for all x ∈ [0, 1]"


def test_the_gap_is_proved_by_name_and_by_default(monkeypatch, tmp_path, capsys):
    found = GapProof("proved", 7, certificate="{}")
    monkeypatch.setattr(proving, "prove_gap", lambda progress: found)
    status, out, _ = run(capsys, "gap", "--out", tmp_path)
    assert (status, out.splitlines()[0]) == (0, "gap: proved (7 leaves)")
    assert (tmp_path / "gap.json").read_text() == "{}"
    assert proving.provable()[-1] == "gap"


def test_each_file_gets_its_own_verdict_from_its_own_checker(tmp_path, capsys):
    gap, junk = tmp_path / "a.json", tmp_path / "b.json"
    gap.write_text('{"format": "wvjax gap proof", "version": 1, "tree": "c."}')
    junk.write_text("[" * 100_000)
    status, out, _ = run(capsys, "--check", gap, junk, STORED, "--json")
    results = json.loads(out)
    assert status == 1
    assert [result["verdict"] for result in results] == ["rejected", "rejected", "proved"]
    assert "cut short" in results[0]["reason"]


def test_no_other_certificate_passes_for_the_gap(tmp_path, capsys):
    path = tmp_path / "gap.json"
    path.write_text(STORED.read_text().replace('"name":"stored"', '"name":"gap"'))
    status, out, _ = run(capsys, "--check", path, "--json")
    assert (status, json.loads(out)[0]["verdict"]) == (1, "rejected")


def test_a_replay_does_not_import_jax():
    program = (
        "import sys; from wvjax.cli import main; status = main(sys.argv[1:]); "
        "sys.exit(status or 'jax' in sys.modules)"
    )
    command = [sys.executable, "-X", "utf8", "-c", program, "prove", "--check", str(STORED)]
    assert "undefined, at x = 1/2" in subprocess.check_output(command, encoding="utf-8")


def test_bad_input_is_status_2_before_any_proof(claims, tmp_path, capsys):
    twin = tmp_path / "twin.py"
    twin.write_text(CLAIMS)
    for arguments, message in [
        (["--check"], "one or more certificates"),
        (["--check", tmp_path / "absent.json"], "absent.json"),
        (["lemma_44"], "did you mean"),
        ([claims, "--seconds", 0], "--seconds"),
        ([claims, "--out", claims], "needs a folder"),
        ([claims, twin, "--out", tmp_path], "two claims are named"),
    ]:
        status, out, err = run(capsys, *arguments)
        assert (status, out) == (2, "")
        assert message in err
        assert "tracing" not in err


def test_ctrl_c_ends_with_status_130(monkeypatch, claims, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("wvjax.engine.prove.search.steps.Search.answer", interrupt)
    assert run(capsys, "footnote_6")[0] == 130
