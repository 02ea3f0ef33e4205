"""Cores and clusters share the work, and give the bits that one device gives."""

import os
import signal
import socket
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from wvjax import RandomCommittees, error, sweep
from wvjax.sweeps.core import origin, running, workers
from wvjax.sweeps.core.jobs import Runner
from wvjax.sweeps.interface import plan


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ValueError, match=f"no Dask scheduler answers at {address}"):
            sweep(lambda x: x, {"x": [1]}, out=tmp_path / "store", scheduler=address)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
            env={"JAX_ENABLE_X64": "0"},
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_named_quantities_on_a_cluster_found_by_its_address(client):
    axes = {"low": [0.55, 0.6, 0.7], "high": 0.9, "n": [2, 3]}
    there = sweep("potential", axes, chunk_size=2, scheduler=client.scheduler.address)
    assert there.identical(sweep("potential", axes, chunk_size=2))


def test_a_worker_with_other_versions_is_refused(client, tmp_path, monkeypatch):
    ours = origin.versions(*origin.MUST_MATCH) | {"jax": "0.0.1"}
    with monkeypatch.context() as patch:
        patch.setattr(workers, "versions", lambda *packages: ours)
        with pytest.raises(ValueError, match=r"jax is .* on the Dask worker tcp.*0\.0\.1 here"):
            sweep(lambda x: x, {"x": [1]}, out=tmp_path / "store", scheduler=client)
    assert not list(tmp_path.iterdir())
    # A worker that joins later meets only the check within each task.
    monkeypatch.setattr(workers, "_own_versions", lambda: ours)
    with pytest.raises(ValueError, match="install the same versions"):
        sweep(lambda x: x, {"x": [1]}, scheduler=client)


def test_workers_draw_as_the_client_does_and_leave_the_gpu_free(client):
    def noise(k):
        return jax.random.uniform(jax.random.key(k), (3,))

    with jax.threefry_partitionable(False):
        there = sweep(noise, {"k": range(8)}, chunk_size=1, scheduler=client)
        assert there.noise[7].values.tolist() == noise(7).tolist()
    assert there.noise[7].values.tolist() != noise(7).tolist()
    assert "false" in client.run(os.getenv, "XLA_PYTHON_CLIENT_PREALLOCATE").values()


def test_every_core_gets_a_chunk_at_once(monkeypatch):
    together, compute = threading.Barrier(6), Runner.compute

    def meeting(self, chunk, device):
        if chunk < together.parties:
            together.wait(timeout=120)
        return compute(self, chunk, device)

    monkeypatch.setattr(workers, "cores", lambda: together.parties)
    monkeypatch.setattr(Runner, "compute", meeting)
    assert sweep(lambda x: x, {"x": range(9)}, chunk_size=1).value.values.tolist() == [*range(9)]


def test_a_short_grid_of_costly_points_is_cut_for_many_cores():
    assert plan("error", {"p": RandomCommittees(512, 36)}).tiling.chunks >= 64
    assert plan(lambda p: 2 * error(p), {"p": RandomCommittees(512, 36)}).tiling.chunks >= 64
    assert plan("error", {"p": RandomCommittees(512, 3)}).tiling.chunks == 1


def test_a_worker_killed_midway_changes_nothing(client, tmp_path, monkeypatch):
    captured = jnp.array([1 / 3, 1e-12, np.pi])
    axes = {"p": RandomCommittees(60, 3), "k": range(3)}
    options = {"reduce": ["mean", "max"], "over": "p", "chunk_size": 4}

    def score(p, k):
        return (p * captured).sum() + k

    alone = sweep(score, axes, **options)
    processes, written = client.run(os.getpid), running.Sweep._written

    def kill_midway(self, tally, target):
        if tally.done == 5:
            # Kill the holder of the job itself, which the cluster then has to make again.
            holders = next(x for key, x in client.who_has().items() if key.startswith("bytes"))
            os.kill(processes.pop(holders[0]), signal.SIGKILL)
        return written(self, tally, target)

    monkeypatch.setattr(running.Sweep, "_written", kill_midway)
    there = sweep(score, axes, out=tmp_path, scheduler=client, **options)
    assert len(processes) == 1
    assert there.attrs["complete"]
    assert there.equals(alone)
    assert client.status == "running"
