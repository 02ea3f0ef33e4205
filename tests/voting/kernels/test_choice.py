"""Whichever kernel the size of the work selects, the errors are the same."""

import functools
import subprocess
import sys

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import wvjax
from tests import oracle
from wvjax.voting import cores

close = functools.partial(assert_allclose, rtol=1e-12, atol=0)


def awkward_committees(batch, n):
    """Generic competences, among which are equal, certain, useless and nearly certain experts."""
    p = np.random.default_rng(n).random((batch, n))
    p[1], p[2], p[3, :2], p[4, 1::2], p[-2] = 0.6, 0.5, (0, 1), 0.5, p[-2] * 1e-20
    return p, [0, 1, 2, 3, 4, batch // 2, batch // 2 + 1, -2, -1]


def optimal_error(p):
    masses = functools.reduce(np.kron, ([x, 1 - x] for x in p))
    return np.minimum(masses, masses[::-1]).sum() / 2


@pytest.mark.parametrize(
    ("batch", "n"),
    [(9, 9), (601, 9), (6001, 8), (1501, 11), (201, 17), (65, 19), (201, 19), (201, 20)],
)
def test_optimal_errors_of_batches_of_every_size(batch, n):
    p, rows = awkward_committees(batch, n)
    close(np.asarray(wvjax.error(p))[rows], [optimal_error(row) for row in p[rows]])


@pytest.mark.parametrize(
    ("batch", "n", "ties"),
    [(601, 9, "error"), (1401, 11, "split"), (701, 15, "error"), (701, 16, "split")],
)
def test_weighted_errors_of_batches_that_tie_in_some_rows(batch, n, ties):
    p, rows = awkward_committees(batch, n)
    rng = np.random.default_rng(0)
    weights = rng.integers(-(10**6), 10**6, p.shape)
    weights[rows[1::2]] = rng.integers(-3, 4, (len(rows) // 2, n))
    errors = np.asarray(wvjax.error(p, weights, ties=ties))
    for row in rows:
        masses = functools.reduce(np.kron, ([x, 1 - x] for x in p[row]))
        margins = functools.reduce(np.add.outer, ([w, -w] for w in weights[row])).ravel()
        tied = float(oracle.TIE_COST[ties]) * masses[margins == 0].sum()
        close(errors[row], masses[margins < 0].sum() + tied)


def test_a_large_batch_in_float32_agrees_with_all_outcomes():
    p, rows = awkward_committees(401, 17)
    p, weights = np.float32(p), np.random.default_rng(0).integers(-9, 10, p.shape)
    errors = np.asarray(wvjax.error(p, np.float32(weights)))
    assert errors.dtype == np.float32
    for row in rows:
        masses = functools.reduce(np.kron, ([x, 1 - x] for x in np.float64(p[row])))
        margins = functools.reduce(np.add.outer, ([w, -w] for w in weights[row])).ravel()
        assert_allclose(errors[row], masses @ (1 - np.sign(margins)) / 2, rtol=1e-5)


def test_under_vmap_the_whole_batch_chooses_the_kernel():
    def program(function, *shape):
        return jax.jit(function).lower(jax.ShapeDtypeStruct(shape, float)).as_text()

    merges = "stablehlo.while"
    assert merges not in program(wvjax.error, 9)
    assert merges not in program(jax.vmap(wvjax.error), 20, 9)
    assert merges in program(jax.vmap(jax.vmap(wvjax.error)), 20, 20, 9)


def test_a_trace_does_not_grow_with_the_committee():
    lines = [str(jax.make_jaxpr(wvjax.error)(np.ones(n))).count("\n") for n in (11, 48)]
    assert lines[0] == lines[1]


def test_the_loops_compile_beside_constants_repeated_arguments_and_outer_loops():
    p = np.random.default_rng(0).uniform(0.5, 0.9, 17)
    margins = functools.reduce(np.add.outer, ([x, -x] for x in p)).ravel()
    expected = functools.reduce(np.kron, ([x, 1 - x] for x in p))[margins < 0].sum()

    def twice(q):
        return jax.lax.map(lambda x: wvjax.error(x, x), q[None].repeat(2, axis=0))

    close(jax.jit(twice)(p), expected)
    close(jax.jit(lambda: wvjax.error(p, p))(), expected)


def test_a_batch_may_be_spread_over_devices():
    program = """
import jax, numpy as np, wvjax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
jax.config.update("jax_num_cpu_devices", 2)
mesh, rows = Mesh(jax.devices("cpu"), "rows"), PartitionSpec("rows")
p = np.full((4, 17), 0.75)
print(*wvjax.error(jax.device_put(p, NamedSharding(mesh, rows))))
print(*jax.jit(jax.shard_map(wvjax.error, mesh=mesh, in_specs=rows, out_specs=rows))(p))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    close(np.float64(printed.split()), [float(oracle.majority_error([0.75] * 17))] * 8)


def test_a_large_concrete_batch_is_shared_among_the_cores(monkeypatch):
    monkeypatch.setattr(cores, "cores", lambda: 3)
    p, calls = np.random.default_rng(0).random((2, 11, 32)), []

    def first_competence(arrays):
        calls.append({name: x.shape for name, x in arrays.items()})
        return arrays["p"][..., 0]

    shared = cores.on_every_core(first_competence, {"p": p, "weights": p[0, 0]}, {"ties": "split"})
    assert np.array_equal(shared, p[..., 0])
    assert calls == [{"p": (8, 32), "weights": (8, 32)}] * 3


@pytest.mark.parametrize(("batch", "n"), [(1024, 12), (1024, 9), (3, 15)])
def test_several_experts_in_one_half_may_be_certain_or_nearly(batch, n):
    choices = [0, 1, 1e-200, 1e-100, 0.3, 0.5, 0.5, 0.5, 0.7, 0.9]
    p = np.random.default_rng(n).choice(choices, (batch, n))
    p[:2] = 0.5
    p[0, -4:-2], p[1, -4:-2] = 0, 1e-200
    masses = (functools.reduce(np.kron, ([x, 1 - x] for x in row)) for row in p)
    truth = [np.minimum(mass, mass[::-1]).sum() / 2 for mass in masses]
    # XLA flushes a mass below 2.2e-308 to 0.
    assert_allclose(wvjax.error(p), truth, rtol=1e-12, atol=1e-300)
