import json
import math
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import oracle
from wvjax.cli import committees, main


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(["error", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def as_json(run):
    def as_json(*arguments):
        status, out, _ = run(*arguments, "--json")
        assert status == 0
        return json.loads(out)

    return as_json


def test_the_table_shows_each_rule_its_route_and_every_bound(run):
    status, out, err = run("0.9", "0.8", "2/3")
    assert (status, err) == (0, "")
    for text in ("n = 3", "p − ½", "0.1066666667", "exact: all outcomes", "Theorem 1(ii)"):
        assert text in out


def test_json_holds_the_error_and_the_potential(as_json):
    result = as_json("0.9", "0.8", "2/3")
    assert_allclose(result["error"], float(oracle.error([0.9, 0.8, 2 / 3])), rtol=1e-12)
    assert_allclose(result["potential"], 0.4 * math.log(9) + (0.6 + 1 / 6) * math.log(2))
    assert result["bounds"]["theorem_1_lower"] < result["error"]
    assert result["error"] < result["bounds"]["theorem_1_upper"]


@pytest.mark.parametrize(("ties", "expected"), [("split", 0.133), ("error", 0.208)])
def test_weights_and_ties(as_json, ties, expected):
    result = as_json("0.6", "0.7", "0.9", "--weights", "0.1,0.2", "0.3", "--ties", ties)
    assert_allclose(result["error"], expected, rtol=1e-12)


def test_digits_near_one_are_kept(as_json):
    assert_allclose(as_json("0.99999999x3")["error"], 2.99999998e-16, rtol=1e-12)


def test_a_count_takes_the_binomial_and_prints_below_the_smallest_float(run, as_json):
    result = as_json("0.9x2001")
    assert (result["n"], result["route"]) == (2001, "binomial")
    assert_allclose(result["log_error"], -1027.1700501086255, rtol=1e-13)
    assert "8.048505803e-447" in run("0.9x2001")[1]


def test_kinds_take_an_exact_route(as_json):
    result = as_json("0.9x50", "0.8x51", "--weights", "2x101")
    assert result["routes"]["optimal"] == "distinct weights"
    assert result["route"] == "integer weights"
    assert_allclose(result["error"], 2.8383146211632151e-17, rtol=1e-10)


def test_a_file_of_generic_experts_gets_a_bracket(run, as_json, tmp_path):
    path = tmp_path / "judges.txt"
    np.savetxt(path, np.random.default_rng(0).uniform(0.5, 0.9, 101), header="competence")
    result = as_json(path)
    lower, upper = result["log_error_interval"]
    assert result["route"] == "Fourier bracket"
    assert lower < result["log_error"] < upper < lower + 1e-4
    lowest, highest = result["log_error_intervals"]["linear"]
    assert upper < lowest < math.log(result["rules"]["linear"]) < highest
    (row,) = (line for line in run(path)[1].splitlines() if "log-odds" in line)
    low, _, high = row.split()[2:5]
    assert float(low) <= math.exp(lower) < math.exp(upper) <= float(high)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_in_common_forms(tmp_path, encoding):
    path = tmp_path / "p.csv"
    path.write_bytes('# judges\r\n"0.75", 1/4;\r\n\r\n0.5x2\t1  # sure'.encode(encoding))
    assert committees.competences([str(path)])[1].tolist() == [0.25, -0.25, 0, 0, 0.5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["0.9", "1.2"], "1.2 is not from 0 to 1"),
        ([], "give each expert's competence"),
        (["nan"], "not a number"),
        (["0.50000000000000000001"], "too near ½"),
        (["1/0"], "not a number"),
        (["missing.txt"], "a file that exists"),
        (["0.6x0"], "at least 1"),
        (["0.6x999999999999"], "the most is"),
        (["0.6x3", "--weights", "1x2"], "2 values for 3 experts"),
        (["0.6", "--weights", "1e999"], "rescale"),
        (["0.6", "--effort", "0"], "--effort"),
        (["bad.txt"], "bad.txt, line 2"),
        (["sheet.csv"], "sheet.csv, line 2"),
        (["empty.txt"], "holds no numbers"),
        (["folder"], "cannot read folder"),
    ],
)
def test_bad_input_gets_one_message(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.txt").write_text("0.6\n60%\n")
    (tmp_path / "sheet.csv").write_text("0.6\n#DIV/0!\n0.7\n")
    (tmp_path / "empty.txt").touch()
    (tmp_path / "folder").mkdir()
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert message in " ".join(err.split())
    assert "Traceback" not in err


def test_a_small_committee_is_answered_without_loading_jax():
    program = "import sys, wvjax.cli; wvjax.cli.main(['error', '0.9']); print('jax' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program]).split()[-1] == b"False"
