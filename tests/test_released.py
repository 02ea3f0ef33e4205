"""What a release offered, every later one offers too.

Each file in `data/releases` was written at its release by `python -m tests.test_released`.
"""

import contextlib
import importlib
import inspect
import io
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import wvjax
from wvjax.cli import app, main
from wvjax.conjecture import gap_checker

DATA = Path(__file__).parent / "data"
RELEASES = {path.stem: json.loads(path.read_bytes()) for path in DATA.glob("releases/*.json")}
PACKAGES = ("wvjax", "wvjax.bounds", "wvjax.pacbayes", "wvjax.numerics")
CLAIMS = """
from wvjax import Real, claim

@claim(x=Real(0, 1), points=16, attacks=0, expect="refuted")
def false(x):
    return x, 0.5
"""
TRUE_CLAIMS = """
from wvjax import Real, claim

@claim(x=Real(0, 1), points=16, attacks=0)
def true(x):
    return x * x, x
"""
COMMANDS = (
    "assess votes.csv",
    "assess ensemble.npz",
    "certify claims.py",
    "certify gap --n 2 --tol 0.01",
    "certify --check gap_certificate_v1.json",
    "decide rule_v1.json new.csv --decisions decided.csv",
    "error 0.9 0.8 2/3",
    "prove true.py claims.py",
    "prove --check proof_v1.json",
    "search gap --n 2",
    "verify claims.py",
    "verify claims.py --list",
)


def parameters(function):
    """Each parameter's name, kind and default. A name that cannot be called has none."""
    if not (inspect.isclass(function) or inspect.isfunction(inspect.unwrap(function))):
        return []
    found = inspect.signature(function).parameters.values()
    return [[x.name, x.kind.name, None if x.default is x.empty else repr(x.default)] for x in found]


def flags(command):
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
    return sorted(name for argument in arguments for name in argument.names if name[0] == "-")


def write_inputs():
    """Fill the current folder with the files that `COMMANDS` name."""
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=60)
    votes = truth ^ (rng.random((3, 60)) < 0.2)
    table = np.vstack([votes, truth]).T
    np.savetxt("votes.csv", table, "%d", ",", header="ann,bo,cy,truth", comments="")
    # With one example to a pair, only the quickest bounds are optimised.
    np.savez("ensemble.npz", predictions=votes[:, :1], labels=truth[:1])
    Path("claims.py").write_text(CLAIMS, "utf-8")
    Path("true.py").write_text(TRUE_CLAIMS, "utf-8")
    Path("new.csv").write_text("item,bo,cy\na,cat,cat\nb,dog,eel\nc,eel,dog\n", "ascii")
    for stored in DATA.glob("*_v1.json"):
        shutil.copy(stored, ".")


def keys(value, above=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, above)}
    if not isinstance(value, dict):
        return set()
    return {key for name, x in value.items() for key in {above + name, *keys(x, f"{above}{name}.")}}


def json_keys(command):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main([*command.split(), "--json"]) == 0
    return sorted(keys(json.loads(printed.getvalue())))


def records():
    """The public fields and methods of what the main functions return."""
    line = {"x": wvjax.Real(0, 1)}
    false = wvjax.claim(**line, points=16, attacks=0)(lambda x: (x, 0.5))
    found = {
        "verify": wvjax.verify(false),
        "verify, several": wvjax.verify([false]),
        "certify": wvjax.certify(false),
        "certify, several": wvjax.certify([false]),
        "certify_gap": wvjax.certify_gap(2, tol=0.01),
        "prove": wvjax.prove(false),
        "load_rule": wvjax.load_rule("rule_v1.json"),
        "search": wvjax.search(lambda x: x, line, starts=2, steps=2, points=4),
        "assess": wvjax.assess("votes.csv"),
        "assess, ensemble": wvjax.assess("ensemble.npz"),
    }
    return {name: [x for x in dir(record) if x[0] != "_"] for name, record in found.items()}


def released(part):
    pairs = [
        pytest.param(name, value, id=f"{release}-{name}")
        for release, offered in RELEASES.items()
        for name, value in offered[part].items()
    ]
    return pytest.mark.parametrize(("name", "promised"), pairs)


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()


@released("names")
def test_names_and_parameters(name, promised):
    package = importlib.import_module(name)
    assert set(promised) <= set(package.__all__)
    for function, before in promised.items():
        now = parameters(getattr(package, function))
        # A new default for a parameter that had none breaks no call.
        was_required = {x[0] for x in before if x[2] is None}
        now = [[*x[:2], None] if x[0] in was_required else x for x in now]
        positional = [x for x in before if x[1].startswith("POSITIONAL")]
        assert now[: len(positional)] == positional, function
        assert all(x in now for x in before), function
        required = [x for x in now if x[2] is None and not x[1].startswith("VAR")]
        assert all(x in before for x in required), function


@released("flags")
def test_flags(name, promised):
    assert set(promised) <= set(flags(name))


@pytest.mark.parametrize("command", sorted({x for r in RELEASES.values() for x in r["json"]}))
def test_json_keys(command, inputs):
    promised = {key for offered in RELEASES.values() for key in offered["json"].get(command, ())}
    assert promised <= set(json_keys(command))


def test_records(inputs):
    now = records()
    for offered in RELEASES.values():
        for name, promised in offered["records"].items():
            assert set(promised) <= set(now[name]), name


def test_a_copy_of_the_gap_checker_works_by_itself(inputs):
    shutil.copy(gap_checker.__file__, "checker.py")
    # These options hide every installed package, ours included.
    replay = "c = runpy.run_path('checker.py'); c['check'](c['read'](open(sys.argv[1]).read()))"
    command = [sys.executable, "-I", "-S", "-c", f"import runpy, sys; {replay}"]
    command.append("gap_certificate_v1.json")
    assert subprocess.run(command, capture_output=True).returncode == 0
    damaged = json.loads(Path(command[-1]).read_bytes()) | {"bound": "1/32"}
    Path(command[-1]).write_text(json.dumps(damaged), "ascii")
    assert subprocess.run(command, capture_output=True).returncode == 1


if __name__ == "__main__":
    packages = {name: importlib.import_module(name) for name in PACKAGES}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_inputs()
        offer = {
            "names": {
                name: {x: parameters(getattr(package, x)) for x in package.__all__}
                for name, package in packages.items()
            },
            "flags": {name: flags(name) for name in app if name[0] != "-"},
            "json": {command: json_keys(command) for command in COMMANDS},
            "records": records(),
        }
    parts = (
        f'"{part}": {{\n'
        + ",\n".join(f"  {json.dumps(name)}: {json.dumps(x)}" for name, x in entries.items())
        + "\n}"
        for part, entries in offer.items()
    )
    print("{" + ",\n".join(parts) + "}")
