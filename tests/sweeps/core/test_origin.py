"""A sweep never returns another store's numbers, and says why it refuses a store."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
import xarray
import zarr
from numpy.testing import assert_allclose

from wvjax import sweep
from wvjax.cli import main
from wvjax.sweeps.core.reading import open_store

FIXTURE = Path(__file__).parents[2] / "data" / "sweep_format_1.zarr"
OLD_VERSIONS = json.dumps({"wvjax": "0.0.1", "jax": "0.4.0", "jaxlib": "0.4.0"})


def double(x):
    return 2 * x


def doubled(x, out):
    return sweep(double, {"x": [x]}, out=out)


def rewrite(folder, **changes):
    root = json.loads((folder / "zarr.json").read_text())
    root["attributes"] |= changes
    (folder / "zarr.json").write_text(json.dumps(root))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folders_name_is_never_read_as_a_url(tmp_path):
    doubled(1, "run")
    names = ["run#2", "run?x=1", "run;2", "run::b", "ru%6E", "file:run", tmp_path / "s3:" / "x"]
    for x, name in enumerate(names, 2):
        assert doubled(x, name).double.values.tolist() == [2 * x]
        assert open_store(name).double.values.tolist() == [2 * x]


def test_the_commands_read_the_folder_that_they_are_given():
    for name, p in (("run", 0.6), ("run#2", 0.9)):
        Path("spec.toml").write_text(f"quantities = 'error'\naxes = {{ p = {p}, n = [1, 3] }}")
        assert main(["sweep", "spec.toml", "--out", name, "--csv", "table.csv"]) == 0
    rows = Path("table.csv").read_text().splitlines()[1:]
    assert_allclose([float(row.split(",")[-1]) for row in rows], [0.1, 0.028])


@pytest.mark.parametrize("url", ["memory://x", "file:///x", "simplecache::memory://x", "memory://"])
def test_a_url_is_refused_and_makes_no_folder(url, tmp_path, capsys):
    with pytest.raises(ValueError, match="looks like a URL"):
        doubled(1, url)
    for line in (["sweep", "spec.toml", "--out", url], ["plot", url]):
        assert main(line) == 2
        assert "looks like a URL" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_result_keeps_to_its_store_when_the_working_folder_changes(tmp_path, monkeypatch):
    first = doubled(1, "run")
    doubled(5, "inner/run")
    monkeypatch.chdir(tmp_path / "inner")
    assert first.double.values.tolist() == [2]


def test_a_result_does_not_read_the_sweep_that_replaced_its_own():
    first = doubled(1, "run")
    shutil.rmtree("run")
    doubled(5, "run")
    with pytest.raises(ValueError, match="no longer holds the sweep"):
        first.load()


def test_a_result_does_not_read_another_callback_that_replaced_its_own():
    def constant(value):
        return sweep(
            lambda x: jax.pure_callback(
                lambda _: np.float64(value), x, x, vmap_method="sequential"
            ),
            {"x": [1.0]},
            out="run",
        )

    first = constant(1)
    shutil.rmtree("run")
    assert constant(2).value.values.tolist() == [2]
    with pytest.raises(ValueError, match="no longer holds the sweep"):
        first.load()


def test_the_sign_of_a_zero_tells_two_sweeps_apart():
    doubled(0.0, "run")
    with pytest.raises(ValueError, match=r"differs in axes\.x"):
        doubled(-0.0, "run")


def test_an_upgrade_is_named_as_a_cause_with_a_way_to_open_the_store(tmp_path):
    folder = tmp_path / "run#2"
    specification = json.loads(doubled(1, folder).attrs["specification"])
    traced_otherwise = json.dumps(specification | {"fingerprint": "0" * 64})
    rewrite(folder, versions=OLD_VERSIONS, specification=traced_otherwise)
    with pytest.raises(ValueError, match=r"versions.*wvjax 0\.0\.1, jax 0\.4\.0") as refusal:
        doubled(1, folder)
    assert f"xarray.open_zarr(zarr.storage.LocalStore({str(folder)!r}))" in str(refusal.value)
    assert xarray.open_zarr(zarr.storage.LocalStore(str(folder))).double.values.tolist() == [2]
    rewrite(folder, complete=False)
    with pytest.raises(ValueError, match=r"begun with wvjax 0\.0\.1.*finish it with"):
        doubled(1, folder)


def test_a_complete_store_of_an_earlier_release_is_returned_whatever_the_default_chunk(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "old")
    rewrite(folder, versions=OLD_VERSIONS)
    old = open_store(folder)
    again = sweep("error", {"p": old.p.values, "n": range(1, 6, 2), "ties": "split"}, out=folder)
    assert again.identical(old)
