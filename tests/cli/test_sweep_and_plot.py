"""`wvjax sweep` and `wvjax plot`"""

import csv
import re

import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from wvjax import sweep
from wvjax.cli import main, plot
from wvjax.plots.slices import choose
from wvjax.plots.sweeps import draw
from wvjax.sweeps.core import export

SPECIFICATION = """
quantities = ["majority_upper"]
[axes]
p = { linear = [0.5, 1], count = 11 }
n = [1, 5, 9]
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spec.toml").write_text(SPECIFICATION)

    def command(line):
        status = main(line.split())
        return status, "".join(capsys.readouterr())

    return command


@pytest.fixture(scope="module")
def cube():
    axes = {"x": range(20), "y": range(10), "z": [3, 1, 2], "w": [30, 10, 20]}
    return sweep(lambda x, y, z, w: x + 100 * y + 1000 * z, axes, zipped=[("z", "w")])


def test_sweep_export_and_plot(run, tmp_path, monkeypatch):
    status, planned = run("sweep spec.toml --out store --dry-run")
    assert (status, "Points: 33\n" in planned, (tmp_path / "store").exists()) == (0, True, False)
    assert run("sweep spec.toml --out store")[0] == 0
    used = sum(path.stat().st_size for path in (tmp_path / "store").rglob("*") if path.is_file())
    assert used < int(re.search(r"Bytes: ([\d,]+)", planned)[1].replace(",", "")) < 50_000

    monkeypatch.setattr(export, "_ROWS_AT_ONCE", 2)
    (tmp_path / "spec.toml").write_text("# A comment changes nothing.\n" + SPECIFICATION)
    assert "already complete" in run("sweep spec.toml --out store --csv table.csv")[1]
    header, *rows = csv.reader((tmp_path / "table.csv").read_text().splitlines())
    p, n, bound = np.array(rows, float).T
    assert (header, len(set(zip(p, n, strict=True)))) == (["p", "n", "majority_upper"], 33)
    assert_allclose(bound, np.exp(-2 * n * (p - 0.5) ** 2), rtol=1e-14)

    assert run("plot store --log value") == (0, f"Wrote {tmp_path / 'store.png'}.\n")
    assert (tmp_path / "store.png").read_bytes().startswith(b"\x89PNG")
    for options, message in [
        ("--out store", "is a folder"),
        ("--out picture.pgf", "must end in .png, .pdf or .svg"),
        ("--at n=1 n=5", "fixes n twice"),
    ]:
        status, printed = run(f"plot store {options}")
        assert (status, message in printed) == (2, True)


def test_each_store_has_a_picture_of_its_own(tmp_path):
    pictures = [plot._picture(tmp_path / name, None).name for name in ("p0.6", "p0.7.zarr")]
    assert pictures == ["p0.6.png", "p0.7.png"]


def test_a_table_is_written_through_a_link(cube, tmp_path):
    (tmp_path / "link.csv").symlink_to("table.csv")
    export.write_csv(cube, tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink()
    assert (tmp_path / "table.csv").read_text().startswith("x,y,z,w,value\n")


def test_no_column_of_a_table_overwrites_another(tmp_path):
    result = xarray.Dataset({"a": ("a_entry", [1, 2]), "a_1": 3})
    with pytest.raises(ValueError, match="columns would be named a_1"):
        export.write_csv(result, tmp_path / "table.csv")
    assert not list(tmp_path.iterdir())


def test_an_infinite_label_can_be_chosen_but_has_no_place_on_a_map(cube):
    endless = cube.isel(x=[0, 1]).assign_coords(x=[0, np.inf])
    assert "x = inf" in choose(endless, at={"x": "inf"}).title
    with pytest.raises(ValueError, match="no place for x"):
        draw(choose(endless, x="x", y="y"))


def test_a_full_reduction_is_printed_with_its_nan(run, tmp_path):
    (tmp_path / "spec.toml").write_text("""
        quantities = "theorem_1_upper_tightness"
        axes = { p = [0.5, 1], n = 1 }
        reduce.statistics = "max"
    """)
    status, printed = run("sweep spec.toml --csv table.csv")
    assert status == 0
    assert re.search(r"tightness_max_at_p +0\.5", printed)
    assert "gave 1 NaN in 2 points" in printed
    assert len((tmp_path / "table.csv").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sweep spec.toml", "--out DIR or --csv FILE"),
        ("sweep absent.toml --out store", "absent.toml: No such file"),
        ("sweep spec.toml --out .", "not empty"),
        ("sweep spec.toml --csv spec.toml", "is the specification"),
        ("sweep spec.toml --out store --csv absent/table.csv", "does not exist"),
        ("sweep spec.toml --out store --csv store/table.csv", "inside the store"),
        ("plot absent", "does not exist"),
        ("plot .", "does not hold a sweep"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(line, message, run, tmp_path):
    status, printed = run(line)
    assert (status, message in printed, printed.count("\n")) == (2, True, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["spec.toml"]


def test_a_heat_map_has_its_axes_where_they_were_asked_for(cube):
    figure = draw(choose(cube, x="y", y="x", at={"w": "19"}))
    axes = figure.axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("y", "x")
    assert "w = 20" in figure.get_suptitle()
    assert_array_equal(axes.collections[0].get_array(), cube.value.sel(z=2))


def test_lines_are_sorted_along_x_and_say_what_they_leave_out(cube):
    view = choose(cube.isel(x=[0, 7], y=[1, 2]), x="w", lines="x", at={"y": "2"})
    line = draw(view).axes[0].lines[1]
    assert line.get_label() == "7"
    assert line.get_xydata().tolist() == [[10, 1207], [20, 2207], [30, 3207]]
    unfinished = choose(cube.assign_attrs(complete=False), x="y", lines="z")
    assert "unfinished" in unfinished.title
    assert "drawn at x = 10" in unfinished.notes[1]


def test_labels_are_drawn_as_plain_text(cube, tmp_path):
    named = cube.isel(y=[0, 1], x=[0]).assign_coords(y=np.array(["_a", "$x^$"], object))
    figure = draw(choose(named, x="z", lines="y"))
    figure.savefig(tmp_path / "lines.png", dpi=20)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_a", "$x^$"]


def test_the_default_view_shows_every_axis(cube):
    assert choose(cube).roles == {"x": "x", "y": "y", "panels": "z"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "q"}, "no axis of value is named 'q'"),
        ({"x": "z", "y": "w"}, "can have one use"),
        ({"value": "valeu"}, "did you mean value"),
        ({"at": {"x": "99"}}, "not from 0 to 19"),
        ({"y": "y", "lines": "z"}, "give one of them"),
    ],
)
def test_a_view_that_cannot_be_drawn_is_explained(options, message, cube):
    with pytest.raises(ValueError, match=message):
        choose(cube, **options)
