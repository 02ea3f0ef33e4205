"""Every `>>>` example in the README, the manual and the docstrings must print what it shows."""

import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("wvjax/**/*.py"))]
WITH_EXAMPLES = [path.relative_to(ROOT) for path in FILES if ">>> " in path.read_text("utf-8")]


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=str)
def test_examples(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / path).read_text("utf-8"), {}
    if path.suffix == ".py":
        names = dict(vars(importlib.import_module(".".join(path.with_suffix("").parts))))
    # The end of a code block or of a docstring ends the expected output.
    text = text.replace("```", "").replace('"""', "")
    examples = doctest.DocTestParser().get_doctest(text, names, str(path), str(path), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted
    assert not failed
