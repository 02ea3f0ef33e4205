"""The layers of the package, and the one direction in which they may import each other."""

import ast
import importlib
import inspect
import pkgutil
from pathlib import Path

import pytest

import wvjax

ROOT = Path(wvjax.__file__).parent
SOURCES = sorted(path for path in ROOT.rglob("*.py") if path.parent != ROOT)

_FORMULAS = {"numerics", "voting", "bounds", "pacbayes"}
_SUBJECTS = {"catalogue", "studies", "tables"}
MAY_IMPORT = {
    "numerics": set(),
    "engine": {"numerics"},
    "voting": {"numerics"},
    "bounds": {"numerics", "voting"},
    "pacbayes": {"numerics", "voting"},
    **dict.fromkeys(_SUBJECTS, _FORMULAS | {"engine"}),
    "plots": _FORMULAS | _SUBJECTS | {"engine"},
    "cli": _FORMULAS | _SUBJECTS | {"engine", "plots"},
}


def imported_layers(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute, so that this test can read them"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, layer, *_ in (f"{name}.".split(".") for name in names):
            if package == "wvjax":
                yield layer


def test_every_form_of_import_is_seen():
    source = "import wvjax\nfrom wvjax import bounds\ndef f():\n    import wvjax.cli.output"
    assert set(imported_layers(source)) == {"", "bounds", "cli"}


@pytest.mark.parametrize("layer", sorted({path.relative_to(ROOT).parts[0] for path in SOURCES}))
def test_imports_run_one_way_and_only_the_command_line_prints(layer):
    for path in (ROOT / layer).rglob("*.py"):
        source = path.read_text("utf-8")
        assert set(imported_layers(source)) <= MAY_IMPORT[layer] | {layer}, path
        names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
        assert layer == "cli" or "print" not in names, path


def test_no_module_shares_a_name_with_an_exported_function():
    packages = [m.name for m in pkgutil.walk_packages([str(ROOT)], "wvjax.") if m.ispkg]
    for package in map(importlib.import_module, ["wvjax", *packages]):
        modules = {module.name for module in pkgutil.iter_modules(package.__path__)}
        exported = set(getattr(package, "__all__", ()))
        for name in modules & exported:
            assert inspect.ismodule(getattr(package, name)), f"{package.__name__}.{name}"
        assert all(hasattr(package, name) for name in exported)
