"""The layers of the package, and the one direction in which they may import each other."""

import ast
import collections
import graphlib
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import wvjax

ROOT = Path(wvjax.__file__).parent
SOURCES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(ROOT.rglob("*.py"))
}

_BASE = {"numerics", "precision", "text", "progress", "machine"}
_FORMULAS = _BASE | {"voting", "bounds", "pacbayes"}
_SUBJECTS = {"catalogue", "conjecture", "sweeps", "figures", "tables"}
MAY_IMPORT = {
    **{layer: set() for layer in _BASE},
    "engine": _BASE,
    "voting": {"numerics", "machine"},
    "bounds": {"numerics", "voting"},
    "pacbayes": {"numerics", "voting"},
    **dict.fromkeys(_SUBJECTS, _FORMULAS | {"engine"}),
    "checking": _FORMULAS | {"engine", "catalogue", "conjecture"},
    "plots": _FORMULAS | _SUBJECTS | {"engine"},
    "__main__": {"cli"},
    "cli": _FORMULAS | _SUBJECTS | {"engine", "checking", "plots"},
}


def imported_modules(source, folder=""):
    """Our modules that `source` imports, be it inside a function or for type checking alone."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.level:
            # A checker that is meant to be copied imports its neighbours so.
            assert node.level == 1, "an import from another folder must be absolute"
            names = [f"{folder}.{node.module or alias.name}" for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            names = [name if name in SOURCES else node.module for name in names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name for name in names if name.split(".")[0] == "wvjax")


def part_of(module, depth):
    """The layer at depth 1, the folder within it at depth 2, and so on."""
    return [*module.split("."), ""][depth]


def imported_layers(source):
    """A record's `plot` method may hand its data to `plots`, from any layer."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == "plot":
            lines = [x for x in node.body if not ast.unparse(x).startswith("from wvjax.plots")]
            node.body = lines or [ast.Pass()]
    return {part_of(module, 1) for module in imported_modules(ast.unparse(tree))}


def folder_of(path):
    return ".".join(path.parent.relative_to(ROOT.parent).parts)


def imports_within(package):
    return {
        module: set(imported_modules(path.read_text("utf-8"), folder_of(path)))
        for module, path in SOURCES.items()
        if f"{module}.".startswith(f"{package}.")
    }


def test_every_form_of_import_is_seen():
    source = "import wvjax\nfrom wvjax import bounds\ndef f():\n    import wvjax.cli.output"
    assert set(imported_layers(source)) == {"", "bounds", "cli"}


@pytest.mark.parametrize("layer", sorted({part_of(name, 1) for name in SOURCES} - {""}))
def test_imports_run_one_way_and_only_the_command_line_prints(layer):
    for path in (path for module, path in SOURCES.items() if part_of(module, 1) == layer):
        source = path.read_text("utf-8")
        assert set(imported_layers(source)) <= MAY_IMPORT[layer] | {layer}, path
        names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
        # A checker that a referee runs as a script prints its verdict.
        is_script = path.name in ("proof_checker.py", "__main__.py")
        assert layer == "cli" or is_script or "print" not in names, path


def test_no_circle_of_modules():
    imports = imports_within("wvjax")
    # Sorting raises an error that names the circle, if there is one.
    assert set(graphlib.TopologicalSorter(imports).static_order()) == set(SOURCES)


def test_no_circle_among_the_parts_of_the_engine():
    parts = collections.defaultdict(set)
    for module, imported in imports_within("wvjax.engine").items():
        own = part_of(module, 2)
        parts[own] |= {part_of(x, 2) for x in imported if part_of(x, 1) == "engine"} - {own}
    assert set(graphlib.TopologicalSorter(parts).static_order()) == set(parts)


def test_the_core_of_sweeps_knows_nothing_of_voting():
    for imported in imports_within("wvjax.sweeps.core").values():
        outside = {x for x in imported if not x.startswith("wvjax.sweeps.core")}
        assert {part_of(x, 1) for x in outside} <= _BASE | {"engine"}


def test_each_folder_says_what_to_read_first():
    for path in ROOT.glob("*/**/__init__.py"):
        first = re.search(r"Read `(\w+)/?` first", ast.get_docstring(ast.parse(path.read_bytes())))
        assert first, path
        assert first[1] in {neighbour.stem for neighbour in path.parent.iterdir()}


def test_no_module_shares_a_name_with_an_exported_function():
    packages = [m.name for m in pkgutil.walk_packages([str(ROOT)], "wvjax.") if m.ispkg]
    for package in map(importlib.import_module, ["wvjax", *packages]):
        modules = {module.name for module in pkgutil.iter_modules(package.__path__)}
        exported = set(getattr(package, "__all__", ()))
        for name in modules & exported:
            assert inspect.ismodule(getattr(package, name)), f"{package.__name__}.{name}"
        assert all(hasattr(package, name) for name in exported)
