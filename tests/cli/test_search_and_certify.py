import json
from fractions import Fraction

import pytest

from tests.conjecture.test_gap_certificates import exact_gap
from wvjax.cli import main


def run(capsys, *arguments):
    status = main([*map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


def test_search_finds_a_sixteenth_and_draws_it(capsys, tmp_path):
    status, (found,) = run(capsys, "search", "gap", "--n", 3, "--plot", tmp_path / "gap.svg")
    assert (status, found["n"]) == (0, 3)
    assert 1 / 16 - 1e-6 < found["value"] == float(exact_gap(found["p"])) <= 1 / 16
    assert "the committee found" in (tmp_path / "gap.svg").read_text("utf-8")


def test_search_finds_an_eighth_with_ties_as_errors(capsys):
    _, (found,) = run(capsys, "search", "gap", "--n", 3, "--ties", "error")
    assert 1 / 8 - 1e-3 < found["value"] < 1 / 8
    small, middle, large = sorted(p - 0.5 for p in found["p"])
    assert small + middle == large


def test_a_certificate_is_saved_checked_and_not_lost_to_a_failed_run(capsys, tmp_path):
    file, gap = tmp_path / "gap.json", ("certify", "gap", "--n", 5, "--tol", 0.01)
    status, (proved,) = run(capsys, *gap, "--out", file)
    assert (status, proved["name"], proved["verdict"]) == (0, "gap", "certified")
    status, (refuted,) = run(capsys, *gap, "--bound", "1/32", "--out", file)
    assert (status, refuted["verdict"]) == (1, "refuted")
    status, (checked,) = run(capsys, "certify", "--check", file)
    assert (status, checked["boxes"], checked["n"]) == (0, proved["boxes"], 5)
    assert Fraction(29, 400) <= checked["upper"] == pytest.approx(0.0725)
    assert set(checked) <= set(proved)
    file.write_bytes(file.read_bytes()[:-20])
    assert main(["certify", "--check", str(file)]) == 1
    assert "truncated" in capsys.readouterr().out


def test_a_file_of_claims_is_certified(capsys, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import wvjax\n@wvjax.claim(x=wvjax.Real(0, 1), points=64)\ndef square(x): return x * x, x"
    )
    assert main(["certify", str(tmp_path / "mine.py")]) == 0
    assert "lhs ≤ rhs + 1e-06" in capsys.readouterr().out


def test_an_interrupted_proof_is_shown_and_ends_in_status_130(capsys, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("wvjax.engine.certify.certification.verify_claims", interrupt)
    assert main(["certify", "footnote_6"]) == 130
    assert "it was interrupted" in capsys.readouterr().out


def test_an_oversized_certificate_is_rejected_unread(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("wvjax.cli.certify._LARGEST_FILE", 2**20)
    (tmp_path / "large.json").write_bytes(b" " * 2**21)
    assert main(["certify", "--check", str(tmp_path / "large.json")]) == 1
    assert "larger than 1 MiB" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("search gap --n 3 99", "from 1 to 16"),
        ("search gap --n 3 --plot gap.txt", ".png"),
        ("certify gap", "--n 8"),
        ("certify gap --n 3 --out no/such/folder.json", "no folder"),
        ("certify gap --n 3 --bound much", "bound must be"),
        ("certify lemma_4 --bound 1", "belong to"),
        ("certify --check missing.json", "missing.json"),
        ("certify --check missing.json --n 3", "no other option"),
    ],
)
def test_bad_input_gets_one_message(capsys, command, message):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
