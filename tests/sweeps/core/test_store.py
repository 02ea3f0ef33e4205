"""Stores: reading them without us, resuming them, and refusing to harm anything."""

import errno
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from tests import oracle
from wvjax import RandomCommittees, sweep
from wvjax.sweeps.core import running, store
from wvjax.sweeps.core.jobs import Runner
from wvjax.sweeps.core.reading import open_store
from wvjax.sweeps.interface import plan

FIXTURE = Path(__file__).parents[2] / "data" / "sweep_format_1.zarr"
AXES = {"x": [0.1, 0.7, 1.3], "k": range(1, 9)}
# Six chunks, and with the reduction two to a block.
OPTIONS = {"stored": {"chunk_size": 4}}
OPTIONS["reduced"] = OPTIONS["stored"] | {"reduce": ["mean", "max"], "over": "k"}


def wave(x, k):
    return jnp.sin(x * k)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def snapshot(folder):
    return contents(folder), {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    root = tmp_path_factory.mktemp("whole")
    for name, options in OPTIONS.items():
        sweep(wave, AXES, out=root / name, **options)
    return root


@pytest.fixture
def computed(monkeypatch):
    """The chunks that get computed."""
    chunks, compute = [], Runner.compute

    def recording(self, chunk, device):
        chunks.append(chunk)
        return compute(self, chunk, device)

    monkeypatch.setattr(Runner, "compute", recording)
    return chunks


def stop_at_write(monkeypatch, count, problem):
    calls, write = [], store.Store.write

    def failing(self, name, *arguments):
        if name not in AXES and (calls.append(name) or len(calls) == count):
            raise problem
        write(self, name, *arguments)

    monkeypatch.setattr(store.Store, "write", failing)


def test_xarray_alone_opens_a_store_and_finds_its_origin(whole):
    result = xarray.open_zarr(whole / "stored")
    assert_allclose(result.wave, np.sin(np.outer(AXES["x"], AXES["k"])), rtol=1e-14)
    assert result.equals(sweep(wave, AXES, chunk_size=4))
    recorded = json.loads(result.attrs["specification"])
    assert len(recorded["fingerprint"]) == 64
    assert recorded["axes"] == {"x": [0.1, 0.7, 1.3], "k": {"range": [1, 8], "step": 1}}
    assert json.loads(result.attrs["versions"])["numpy"] == np.__version__
    wanted = {"seed": 0, "chunk_size": 4, "format_version": 1, "complete": True, "nan_count": 0}
    assert wanted.items() <= result.attrs.items()


def test_format_version_1_still_opens():
    result = open_store(FIXTURE)
    assert (result.attrs["format_version"], result.attrs["complete"]) == (1, True)
    assert result.error.dims == ("p", "n")
    assert result.ties == "split"
    expected = [[float(oracle.error([p] * n)) for n in (1, 3, 5)] for p in (0.6, 0.75)]
    assert_allclose(result.error.sel(p=[0.6, 0.75], n=[1, 3, 5]), expected, rtol=1e-13)


def test_an_interrupted_store_says_so_reads_as_nan_and_resumes(
    whole, tmp_path, monkeypatch, computed
):
    stop_at_write(monkeypatch, 3, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        sweep(wave, AXES, out=tmp_path, chunk_size=4)
    partial = xarray.open_zarr(tmp_path, chunks=None)
    assert partial.attrs["complete"] is False
    assert np.isnan(partial.wave).values.tolist() == [[False] * 8, [True] * 8, [True] * 8]
    computed.clear()
    (tmp_path / "notes.partial").write_text("mine")
    sweep(wave, AXES, out=tmp_path, chunk_size=4)
    (tmp_path / "notes.partial").unlink()  # It is still there.
    assert sorted(computed) == [2, 3, 4, 5]
    assert contents(tmp_path) == contents(whole / "stored")


def test_random_committees_are_stored_in_pieces_beside_their_results(tmp_path, monkeypatch):
    monkeypatch.setattr("wvjax.sweeps.core.layout._COORDINATE_PIECE", 9)
    result = sweep(lambda p: p, {"p": RandomCommittees(20, 3, lo=0.1, hi=0.9)}, out=tmp_path)
    assert_array_equal(result.p_values, result.value)


def test_a_complete_store_is_neither_computed_nor_touched(whole, computed):
    before = snapshot(whole)
    assert sweep(wave, AXES, out=whole / "stored", chunk_size=4).attrs["complete"]
    assert (computed, snapshot(whole)) == ([], before)


def test_it_resumes_from_the_moment_before_any_file_is_put_in_place(whole, tmp_path, monkeypatch):
    """A copy of the folder, taken as a file is about to be renamed, is what a kill would leave."""
    folder, moments = tmp_path / "live", []
    planned = running.Sweep(plan(wave, AXES, **OPTIONS["reduced"]))

    def copying(rename):
        def copy_first(source, target):
            moments.append(contents(folder))
            return rename(source, target)

        return copy_first

    with monkeypatch.context() as patch:
        patch.setattr(running, "_SAVE_SECONDS", -1)
        for name in ("replace", "link"):
            patch.setattr(os, name, copying(getattr(os, name)))
        planned.run(folder)
    assert len(moments) > 20
    for i, files in enumerate(moments):
        for name, data in files.items():
            (tmp_path / str(i) / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / str(i) / name).write_bytes(data)
        planned.run(tmp_path / str(i))
        assert contents(tmp_path / str(i)) == contents(whole / "reduced"), i


def extremes_in_bits():
    axes = {"p": RandomCommittees(100, 3)}
    result = sweep(lambda p: p.prod(), axes, reduce=["mean", "max"], chunk_size=9)
    return [float(result.value_mean).hex(), float(result.value_max).hex()]


# Starting a process is slow, so one serves both tests. It sweeps on three devices, and then stalls
# in the middle of a store.
RIVAL = """
import sys, jax
jax.config.update("jax_num_cpu_devices", 3)
from tests.sweeps.core.test_store import *

used, executable = set(), Runner._executable
def watched(*choice):
    compiled, turn = executable(*choice)
    def call(*arguments):
        results = compiled(*arguments)
        used.update(*(result.devices() for result in results.values()))
        return results
    return call, turn
Runner._executable = watched
print(*extremes_in_bits(), len(used), flush=True)

running._SAVE_SECONDS, save = -1, store.Store.save
def save_and_wait(self, tally):
    save(self, tally)
    if tally.done == 3:
        print("waiting", flush=True)
        sys.stdin.read()
store.Store.save = save_and_wait
sweep(wave, AXES, out=sys.argv[1], **OPTIONS["reduced"])
"""


@pytest.fixture(scope="module")
def rival(tmp_path_factory):
    """The process, its folder, and the first line that it printed."""
    folder = tmp_path_factory.mktemp("rival")
    command, root = [sys.executable, "-c", RIVAL, str(folder)], Path(__file__).parents[3]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=root, text=True, **pipes) as process:
        try:
            yield process, folder, process.stdout.readline()
        finally:
            process.kill()


def test_chunks_are_shared_among_devices_and_no_bit_changes(rival):
    assert rival[2].split() == [*extremes_in_bits(), "3"]


def test_a_second_writer_is_refused_until_the_first_is_killed(whole, rival, computed):
    first, folder, _ = rival
    assert first.stdout.readline() == "waiting\n"
    before = snapshot(folder)
    with pytest.raises(ValueError, match="another sweep is writing"):
        sweep(wave, AXES, out=folder, **OPTIONS["reduced"])
    assert snapshot(folder) == before
    first.kill()
    assert first.wait() == -signal.SIGKILL
    sweep(wave, AXES, out=folder, **OPTIONS["reduced"])
    assert sorted(computed) == [3, 4, 5]  # Halfway through a block.
    assert contents(folder) == contents(whole / "reduced")


@pytest.mark.parametrize("room", [0, 3, 9])
def test_a_full_disk_is_explained_and_the_store_resumes(room, whole, tmp_path, monkeypatch):
    opened, real_open = [], Path.open

    def open_on_small_disk(path, mode="r", *arguments, **options):
        file = real_open(path, mode, *arguments, **options)
        if "w" in mode and (opened.append(path) or len(opened) > room):
            with file:
                file.write(b"half")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return file

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_on_small_disk)
        with pytest.raises(OSError, match=r"disk is full.*resumes"):
            sweep(wave, AXES, out=tmp_path, chunk_size=4)
    sweep(wave, AXES, out=tmp_path, chunk_size=4)
    assert contents(tmp_path) == contents(whole / "stored")


def test_a_grid_too_large_for_the_disk_is_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match="but the disk has"):
        sweep(wave, {"x": range(10**8), "k": range(10**9)}, out=tmp_path / "new" / "store")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("function", "axes", "options", "message"),
    [
        (lambda x, k: {"wave": jnp.cos(x * k)}, {}, {}, "differs in the function"),
        (wave, {"x": [0.1, 0.7, 1.4]}, {}, r"differs in axes\.x\)"),
        (wave, {}, {"seed": 1}, "differs in seed"),
        (wave, {}, {"chunk_size": 8}, "chunk_size"),
        (wave, {}, {"reduce": "max"}, "reduce"),
    ],
)
def test_a_different_sweep_is_refused(function, axes, options, message, whole):
    before = snapshot(whole)
    with pytest.raises(ValueError, match=message):
        sweep(function, AXES | axes, out=whole / "stored", **{"chunk_size": 4} | options)
    assert snapshot(whole) == before


def test_a_constant_is_not_known_by_its_address(tmp_path):
    maps = [functools.partial(lambda x, k: k * x, k=2) for _ in range(2)]
    for same in maps:
        assert sweep(lambda x, f: f(x), {"x": [3], "f": same}, out=tmp_path).value == 6


def test_a_callback_could_have_changed_so_its_store_is_not_reused(tmp_path):
    def scaled(factor):
        return lambda x: jax.pure_callback(lambda y: factor * y, x, x, vmap_method="expand_dims")

    assert sweep(scaled(1), {"x": [1.0, 2.0]}, out=tmp_path).value.values.tolist() == [1, 2]
    with pytest.raises(ValueError, match="uses a callback"):
        sweep(scaled(2), {"x": [1.0, 2.0]}, out=tmp_path)


def test_names_that_differ_only_in_case_are_not_stored(tmp_path):
    with pytest.raises(ValueError, match="both x and X"):
        sweep(lambda x: {"X": x}, {"x": [1]}, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_fingerprint_sees_one_entry_of_a_captured_array(tmp_path):
    def lookup(table):
        return lambda k: jnp.asarray(table)[k]

    table = np.arange(5000.0)
    sweep(lookup(table), {"k": [1, 2]}, out=tmp_path)
    sweep(lookup(table.copy()), {"k": [1, 2]}, out=tmp_path)
    with pytest.raises(ValueError, match="differs in the function"):
        sweep(lookup(np.where(table == 2500, 0, table)), {"k": [1, 2]}, out=tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes.txt", "mine"),
        ("zarr.notes.partial", "mine"),
        ("zarr.json", '{"attributes": {}}'),
        ("zarr.json", "["),
    ],
)
def test_a_folder_that_is_not_ours_is_refused(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    before = snapshot(tmp_path)
    with pytest.raises(ValueError, match="not empty and holds no sweep"):
        sweep(wave, AXES, out=tmp_path)
    with pytest.raises(ValueError, match="is a file"):
        sweep(wave, AXES, out=tmp_path / name)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "upgrade wvjax"),
        ({"complete": False, "versions": '{"wvjax": "0.0.1"}'}, "begun with wvjax 0.0.1"),
    ],
)
def test_a_store_from_another_release_is_not_continued(changes, message, whole, tmp_path):
    folder = shutil.copytree(whole / "stored", tmp_path / "copy")
    root = json.loads((folder / "zarr.json").read_text())
    root["attributes"] |= changes
    (folder / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(ValueError, match=message):
        sweep(wave, AXES, out=folder, chunk_size=4)


def test_a_disk_without_locks_is_explained_but_a_complete_store_opens(whole, tmp_path, monkeypatch):
    def no_locks(descriptor, operation):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr("fcntl.flock", no_locks)
    with pytest.raises(ValueError, match=r"no file locks.*local disk"):
        sweep(wave, AXES, out=tmp_path / "new" / "store")
    assert not list(tmp_path.iterdir())
    assert sweep(wave, AXES, out=whole / "stored").attrs["complete"]


def test_nan_results_are_counted_across_a_resumption(tmp_path, monkeypatch):
    def run():
        return sweep(lambda x: jnp.sqrt(x), {"x": [-1, -1, -1, 4]}, out=tmp_path, chunk_size=1)

    stop_at_write(monkeypatch, 3, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        run()
    with pytest.warns(RuntimeWarning, match="value gave 3 NaN in 4 points"):
        assert_array_equal(run().value, [np.nan, np.nan, np.nan, 2])
