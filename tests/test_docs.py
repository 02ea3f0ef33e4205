"""The README, the manual and the docstrings must agree with the product."""

import doctest
import importlib
import inspect
import json
import operator
import re
import runpy
import shlex
from pathlib import Path

import pytest

import wvjax
from wvjax.catalogue.registry import all_claims
from wvjax.cli import app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def holding(marker, paths):
    found = [path.relative_to(ROOT) for path in paths if marker in path.read_text("utf-8")]
    return pytest.mark.parametrize("path", found, ids=str)


@pytest.fixture
def text(path, tmp_path, monkeypatch, capsys):
    """A page, and a folder with the example files and those that the page says to save."""
    monkeypatch.chdir(tmp_path)
    text = (ROOT / path).read_text("utf-8")
    main(["examples"])
    capsys.readouterr()
    for name, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", text, re.DOTALL):
        Path(name).write_text(code, "utf-8")
    return text


# The reference repeats the docstrings.
@holding(
    ">>> ", [*(x for x in PAGES if x.name != "reference.md"), *sorted(ROOT.glob("wvjax/**/*.py"))]
)
def test_examples_print_what_they_show(path, text):
    names = {}
    if path.suffix == ".py":
        names = dict(vars(importlib.import_module(".".join(path.with_suffix("").parts))))
        names["wvjax"] = wvjax
    # The end of a code block or of a docstring ends the expected output.
    text = text.replace('"""' if path.suffix == ".py" else "```", "")
    examples = doctest.DocTestParser().get_doctest(text, names, str(path), str(path), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=FLAGS).run(examples)
    assert attempted
    assert not failed


@holding("\n$ wvjax ", PAGES)
def test_transcripts(text, capsys):
    for command, shown in re.findall(r"\n\$ wvjax (.*?)\n(.*?)(?=```|\n\$ )", text, re.DOTALL):
        assert main(shlex.split(command)) == 0
        printed = capsys.readouterr().out
        assert doctest.OutputChecker().check_output(shown, printed, FLAGS), printed


def test_every_command_that_is_shown_parses():
    text = "\n".join(path.read_text("utf-8") for path in [*PAGES, *ROOT.glob("sweeps/*.toml")])
    blocks = "".join(text.split("```")[1::2])
    commands = re.findall(r"^wvjax (.*)", blocks, re.MULTILINE)
    commands += re.findall(r"^#  +wvjax (.*)", text, re.MULTILINE)
    commands += re.findall(r"\| `wvjax (\w+ [^`]+)`", text)
    assert len(commands) > 30
    for command in commands:
        app.parse_args(shlex.split(command, comments=True), exit_on_error=False)


@holding("](", [*PAGES, *sorted(ROOT.glob("notebooks/*.ipynb"))])
def test_links(path):
    text = re.sub(r"```.*?```", "", (ROOT / path).read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        target = ROOT / (path.parent / name if name else path)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]


def test_the_table_of_statements_has_every_claim_and_bound():
    text = (ROOT / "docs/statements.md").read_text("utf-8").partition("\n## Limits")[0]
    rows = [line.split("|") for line in text.splitlines() if line.startswith("| ")]
    functions = {name for row in rows for name in re.findall(r"`(.+?)`", row[2])}
    claims = {name: bold for row in rows for bold, name in re.findall(r"(\*\*)?`(.+?)`", row[3])}
    assert all(callable(operator.attrgetter(name)(wvjax)) for name in functions)
    assert functions >= {f"bounds.{name}" for name in wvjax.bounds.__all__}
    assert claims == {name: "**" * (x.expect == "refuted") for name, x in all_claims().items()}


def test_the_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/make_reference.py"))["page"]()
    assert (ROOT / "docs/reference.md").read_text("utf-8") == page, "run docs/make_reference.py"


@pytest.mark.parametrize("package", [wvjax, wvjax.bounds, wvjax.pacbayes, wvjax.numerics])
def test_every_public_function_says_what_it_returns_and_has_an_example(package):
    for name in package.__all__:
        if inspect.isfunction(function := getattr(package, name)):
            assert "Returns:" in function.__doc__, name
            assert ">>> " in function.__doc__, name


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_notebooks_are_saved_with_small_and_clean_outputs(path):
    text = path.read_text("utf-8")
    code = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    assert len(text) < 500_000
    assert not re.findall(r"[ '\"]/(?:home|Users|tmp|root|work|var)/", text)
