import dataclasses
import json

import pytest

import wvjax
from wvjax.catalogue.registry import all_claims
from wvjax.cli import main
from wvjax.cli.verdict_lines import CatalogueLines

CLAIMS = """
import jax.numpy as jnp
from wvjax import Integer, claim

print("loading")

@claim(n=Integer(1, 50))
def log_below_line(n):
    print("tracing")
    return jnp.log(1.0 + n), n

@claim(n=Integer(1, 50){options})
def cube_below_power(n):
    return n**3, 2.0**n
"""


def run(capsys, *arguments):
    status = main(["verify", *map(str, arguments)])
    return status, *capsys.readouterr()


def write(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "my claims.py"
    path.write_text(text, encoding, newline="\r\n")
    return path


def test_a_file_of_claims_gives_strict_json_alone(tmp_path, capsys):
    path = write(tmp_path, CLAIMS.format(options=""), "utf-8-sig")
    status, out, err = run(capsys, path, "--json", "--seed", 5)
    true, false = json.loads(out, parse_constant=pytest.fail)
    assert status == 1
    assert "loading" in err
    assert (true["name"], true["verdict"], true["points"]) == ("log_below_line", "holds", 50)
    assert (false["verdict"], false["expected"]) == ("refuted", "holds")
    assert 2 <= false["witness"]["n"] <= 9


def test_expected_verdicts_give_a_table_and_status_0(tmp_path, capsys):
    path = write(tmp_path, CLAIMS.format(options=', expect="refuted"'))
    status, out, _ = run(capsys, path, "threshold_as_printed", "--effort", 0.5)
    assert status == 0
    assert "witness gamma = " in out
    assert "holds: 1, refuted: 2, undecided: 0" in out
    assert out.endswith("All as expected.\n")


def test_a_witness_is_printed_whole_and_on_one_line(tmp_path, capsys):
    name = "a_long_name" * 9
    text = f"""
import numpy as np
from wvjax import Each, Integer, Vector, claim

@claim(v=Vector(Integer(10**9, 10**9 + 1), 16), w=Each(np.array([1 + 2**-30])), points=16)
def {name}(v, w):
    return v[15] * w[0], 1
"""
    path = write(tmp_path, text)
    headline, witness, *_ = run(capsys, path)[1].splitlines()
    assert headline.split()[:3] == [name, "refuted", "!"]
    assert headline.endswith(" points")
    assert witness.count("100000000") == 16
    assert f"w = ({1 + 2**-30})" in witness
    assert main(["certify", str(path)]) == 1
    assert capsys.readouterr().out.count("100000000") == 16


def test_claims_of_one_name_are_told_apart(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "import wvjax\n@wvjax.claim(n=wvjax.Integer(1, 2))\ndef small(n):\n    return n, {}\n"
    (tmp_path / "false.py").write_text(text.format(1))
    (tmp_path / "both.py").write_text(text.format(1) + text.format(2))
    status, out, err = run(capsys, "both.py", "false.py")
    assert status == 1
    assert out.split()[:2] == ["both.py:small", "holds"]
    assert out.endswith("Not as expected (!): false.py:small.\n")
    assert err == "wvjax: both.py, line 3: small is replaced on line 7; to check both, rename one\n"
    listed = run(capsys, "both.py", "false.py", "--list")[1]
    assert "both.py:small" in listed
    assert "false.py:small" in listed


def test_a_claim_replaced_by_an_assignment_draws_a_warning(tmp_path, capsys):
    text = """import wvjax
def small(n):
    return n, 1
small = wvjax.claim(n=wvjax.Integer(1, 2))(small)
small = wvjax.claim(n=wvjax.Integer(1, 2))(lambda n: (n, 2))
"""
    err = run(capsys, write(tmp_path, text), "--list")[2]
    assert err.count("is replaced") == 1
    assert "line 4: small is replaced on line 5" in err


def test_each_claim_gets_a_plot(tmp_path, capsys):
    path = write(tmp_path, CLAIMS.format(options=""))
    status, out, _ = run(capsys, path, "--json", "--plot", tmp_path / "tight.svg")
    assert (status, len(json.loads(out))) == (1, 2)
    for name in ("log_below_line", "cube_below_power"):
        assert name in (tmp_path / f"tight-{name}.svg").read_text("utf-8")


def test_the_catalogue_is_printed_in_order_as_soon_as_it_can_be(capsys):
    claims = [all_claims()[name] for name in ("threshold_as_printed", "kearns_saul", "c_bound")]
    refuted = wvjax.verify(claims[0])
    held = dataclasses.replace(refuted, verdict="holds", expected="holds", witness=None)
    results = [refuted, *(dataclasses.replace(held, name=claim.name) for claim in claims[1:])]
    lines = CatalogueLines(claims)
    lines.tell(claims[2], results[2])
    assert capsys.readouterr().out == ""
    lines.tell(claims[0], results[0])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == [
        *("Berend", "The", "threshold_as_printed")
    ]
    lines.tell(claims[1], results[1])
    lines.finish(results)
    verdicts, summary = capsys.readouterr().out.split("Refuted, with witnesses")
    assert verdicts.index("kearns_saul") < verdicts.index("Wu et al.") < verdicts.index("c_bound")
    assert "witness gamma = " in summary


def test_the_list_states_every_claim(capsys):
    status, out, _ = run(capsys, "--list", "--json")
    statements = {row["name"]: row["statement"] for row in json.loads(out)}
    assert status == 0
    assert statements["theorem_1_upper"].startswith("Theorem 1(i)")
    assert all(statements.values())


def assert_refused(outcome, message):
    status, out, err = outcome
    # The user's own line of code may follow the message, indented.
    assert (status, out, err.count("\n") - err.count(".py, line 2: f = ")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["theorem1_upper"], "did you mean theorem_1_upper"),
        (["missing.py"], "missing.py: no such file"),
        (["lemma_3", "--effort", "0"], "effort must be above 0"),
        (["lemma_3", "--seed", "-1"], "seed must be a whole number"),
        (["lemma_3", "--seed", "x"], "--seed"),
        (["--plot", "all.png"], "--plot needs the claims"),
        (["lemma_3", "--plot", "a.doc"], "needs a .png"),
        (["--sed", "1"], "--sed"),
    ],
)
def test_a_bad_argument_gets_one_message(capsys, arguments, message):
    assert_refused(run(capsys, *arguments), message)


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("x = 1\n", "utf-8", "holds no claims"),
        ("x = 1\ndef f(:\n", "utf-8", "line 2: invalid syntax"),
        ("x = 1\nimport nothing_such\n", "utf-8", "line 2: ModuleNotFoundError"),
        ("raise SystemExit(0)\n", "utf-8", "line 1: SystemExit"),
        ("x = 1\n", "utf-16", "save it as UTF-8"),
        ("from wvjax import *\nf = claim()(lambda: (error([1.2]), 1))\n", "utf-8", "p[0] is 1.2"),
    ],
)
def test_a_bad_file_gets_one_message(tmp_path, capsys, text, encoding, message):
    assert_refused(run(capsys, write(tmp_path, text, encoding)), message)
