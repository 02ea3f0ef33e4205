"""Specifications as people write them, and the ones that we ship."""

from pathlib import Path

import pytest

from wvjax.sweeps import specification

SHIPPED = sorted((Path(__file__).parents[2] / "sweeps").glob("*.toml"))
PLAIN = """\
quantities = ["sanov_rate"]  # the limit as n → ∞
[axes]
p = ["2/3", 0.9, 1]
"""


@pytest.fixture
def load(tmp_path):
    def loaded(content):
        path = tmp_path / "spec.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return specification.load(path)

    return loaded


def test_all_four_are_shipped():
    assert len(SHIPPED) >= 4


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_every_shipped_specification_loads(path, monkeypatch):
    # Loading ends by tracing every variant, which the tests of the quantities cover more cheaply.
    monkeypatch.setattr(specification, "Sweep", lambda job, notes: job)
    job = specification.load(path)
    assert job.grid.points > 1000
    assert "version = 1" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("→ ∞", "é").encode("cp1252"),
        PLAIN.replace('"2/3"', '" 2 / 3 "').replace('["sanov_rate"]', '"sanov_rate"'),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "cp1252", "loose"],
)
def test_files_as_editors_save_them(content, load):
    assert load(content).job.grid.axes["p"].table.tolist() == [2 / 3, 0.9, 1]


@pytest.mark.parametrize(
    ("axis", "values"),
    [
        ("{ range = [1, 7], step = 3 }", [1, 4, 7]),
        ("{ log = [1, 1e3], count = 4, round = true }", [1, 10, 100, 1000]),
        ("{ log = [1, 3], count = 9, round = true }", [1, 2, 3]),
        ("{ linear = [9, 3], count = 3 }", [9, 6, 3]),
    ],
)
def test_kinds_of_axis(axis, values, load):
    grid = load(f'quantities = "majority_upper"\n[axes]\np = "3/4"\nn = {axis}').job.grid
    assert [grid.value("n", i) for i in range(grid.points)] == values
    assert grid.constants == {"p": 0.75}


def test_zips_random_committees_and_reductions(load):
    job = load("""
        quantities = "potential"
        seed = 7
        axes.p = { random = 1e9, n = 4, lo = "1/2" }
        reduce = { statistics = "histogram", bins = { linear = [0, 1], count = 3 } }
    """).job
    assert job.grid.describe()["axes"] == {"p": {"random": 10**9, "n": 4, "lo": 0.5, "hi": 1}}
    assert (job.grid.seed, job.reduction.edges.tolist()) == (7, [0, 0.5, 1])
    zipped = 'quantities = "majority_upper"\nzipped = [["n", "p"]]\naxes = {p = [1, 1], n = [1, 2]}'
    assert load(zipped).job.grid.dimensions == {"n": ("n", "p")}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("quantities", "quantity", "quantity: no key is named 'quantity'; did you mean quantities"),
        ("sanov_rate", "os.system", "quantities: no quantity is named 'os.system'"),
        ("0.9", "1.2", "axes.p holds 1.2, but must be a probability"),
        ("0.9", "true", "axes.p: True is not a finite number"),
        ("0.9", "nan", "axes.p: nan is not a finite number"),
        ("0.9", '"1/0"', "axes.p: '1/0' is not"),
        ("0.9", '"0,9"', "axes.p: '0,9' is not"),
        ("0.9", '"1e999999999"', "axes.p: '1e999999999' is not"),
        ('"2/3"', "2/3", "line 3.*in straight quotes"),
        ('["2/3", 0.9, 1]', "[]", "axes.p: the axis is empty"),
        ('["2/3", 0.9, 1]', "{ range = [1, 0] }", "axes.p: the axis is empty"),
        ('["2/3", 0.9, 1]', "{ linear = [0, 1], count = 0 }", "axes.p.count is 0"),
        ('["2/3", 0.9, 1]', "{ linear = [0, 1], cont = 3 }", "axes.p.cont.*did you mean count"),
        ('["2/3", 0.9, 1]', "{ linear = [0, 1.2], count = 1e12 }", "axes.p holds 1.2"),
        ('["2/3", 0.9, 1]', "{ log = [0, 1], count = 3 }", "axes.p: a log spacing needs"),
        ('["2/3", 0.9, 1]', "{ linspace = [0, 1] }", "axes.p has the keys linspace"),
        ("[axes]", "version = 2\nnovelty = 1\n[axes]", "version is 2.*upgrade"),
        ("[axes]", 'seed = "1"\n[axes]', "seed is '1'"),
        ("[axes]", '[reduce]\nstatistic = "max"\n[axes]', "reduce.statistic.*mean statistics"),
        ("[axes]", 'family = "beta"\n[axes]', "family: sanov_rate takes no committee"),
        (PLAIN, "", "quantities is missing"),
    ],
)
def test_a_mistake_names_the_file_and_the_field(old, new, message, load):
    with pytest.raises(ValueError, match=f"spec.toml.*{message}"):
        load(PLAIN.replace(old, new))
