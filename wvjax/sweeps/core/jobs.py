"""One sweep, planned: its chunks, its compiled code, and what identifies it."""

import collections
import contextlib
import functools
import hashlib
import math
import threading
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import Literal

from wvjax.engine.jaxprs.compiling import equations_in
from wvjax.machine import physical_memory
from wvjax.numerics.arguments import check_whole
from wvjax.sweeps.core.axes import MAX_COUNT, Static
from wvjax.sweeps.core.evaluators import CHUNK_ENTRIES, Evaluator, default_chunk_size
from wvjax.sweeps.core.grids import Grid, Tiling, tile
from wvjax.sweeps.core.reductions import Reduction, Summary


@dataclass(frozen=True)
class Job:
    """All that a worker needs. It can be pickled.

    The settings of `jax.random` are those of the thread that planned it, wherever it runs.
    """

    evaluator: Evaluator
    grid: Grid
    reduction: Reduction | None
    chunk_size: int
    tiling: Tiling
    generator: str = field(default_factory=lambda: jax.default_prng_impl.value)
    partitionable: bool = field(default_factory=lambda: jax.threefry_partitionable.value)

    @contextlib.contextmanager
    def settings(self) -> Iterator[None]:
        with (
            jax.enable_x64(True),
            jax.default_prng_impl(self.generator),
            jax.threefry_partitionable(self.partitionable),
        ):
            yield


def make_job(
    evaluator: Evaluator, grid: Grid, reduction: Reduction | None, chunk_size: int | None
) -> Job:
    if chunk_size is None:
        with jax.enable_x64(True):
            chunk_size = default_chunk_size(evaluator.demand(), grid.points)
    check_whole("chunk_size", chunk_size, 1, MAX_COUNT)
    tiling = tile(
        grid,
        int(chunk_size),
        single={grid.dimension_of(name) for name in evaluator.stepped},
        reduced=reduction.over if reduction else (),
        cells=CHUNK_ENTRIES // (4 * len(reduction.edges) + 4) if reduction else int(chunk_size),
    )
    return Job(evaluator, grid, reduction, int(chunk_size), tiling)


class Runner:
    """Evaluates a job's chunks, from any thread and on any device, always in 64-bit mode."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._compiled = jax.jit(functools.partial(_evaluate_chunk, job), static_argnums=0)
        self._tables: dict[Any, dict[str, Array]] = {}
        self._executables: dict[tuple[Hashable, Any], tuple[Any, Any]] = {}
        # Two threads that met a new variant together would each compile it.
        self._compiling = collections.defaultdict[Hashable, threading.Lock](threading.Lock)
        # A user's function is traced by one thread at a time.
        self._tracing = threading.Lock()

    @functools.cached_property
    def outputs(self) -> dict[str, tuple[int, ...]]:
        """The shape of each output at one point. Tracing every variant finds faults early."""
        shapes = [
            {name: leaf.shape[1:] for name, leaf in traced.out_info.items()}
            for traced in self._traces
        ]
        for other in shapes:
            if other != shapes[0]:
                raise ValueError(
                    f"the function must return the same names and shapes at every point, but "
                    f"gave {shapes[0]} and {other}"
                )
        return shapes[0]

    def specification(self) -> dict[str, Any]:
        """JSON data that two sweeps share only if one may resume the other."""
        job = self.job
        return {
            **(job.evaluator.describe() or {"fingerprint": self._fingerprint()}),
            **job.grid.describe(),
            "reduce": job.reduction.describe() if job.reduction else None,
            "seed": job.grid.seed,
            "chunk_size": job.chunk_size,
            "chunk_shape": list(job.tiling.extents.values()),
        }

    def compute(self, chunk: int, device: Any) -> dict[str, Summary]:
        """Each output's summary; or, with no reduction, its "values" and their "nan_count"."""
        job, region = self.job, self.job.tiling.region(chunk)
        stepped = {name: job.grid.dimension_of(name) for name in job.evaluator.stepped}
        variant = job.evaluator.variant({name: region[key].start for name, key in stepped.items()})
        starts = [span.start for span in region.values()]
        with job.settings():
            arguments = self._arguments(starts, device)
            executable, turn = self._executable(variant, device, arguments)
            with turn:
                results = jax.block_until_ready(executable(*arguments))
        return {name: self._summary(np.asarray(x), region) for name, x in results.items()}

    def _executable(self, variant: Hashable, device: Any, arguments: Any) -> tuple[Any, Any]:
        """The compiled code, and a semaphore that admits as many chunks as memory has room for."""
        key = variant, device
        with self._compiling[key]:
            if key not in self._executables:
                with self._tracing:
                    lowered = self._compiled.trace(variant, *arguments).lower()
                compiled = lowered.compile()
                needed = getattr(compiled.memory_analysis(), "temp_size_in_bytes", 0)
                room = physical_memory() // 4 // max(needed, 1)
                self._executables[key] = compiled, threading.Semaphore(max(room, 1))
        return self._executables[key]

    def _summary(self, flat: np.ndarray, region: dict[str, slice]) -> Summary:
        tiling = self.job.tiling
        padded = flat.reshape((*tiling.extents.values(), *flat.shape[1:]))
        values = np.asarray(padded[tuple(slice(x.stop - x.start) for x in region.values())])
        if self.job.reduction is None:
            return {"values": values, "nan_count": np.asarray(np.count_nonzero(np.isnan(values)))}
        reduced = range(len(tiling.kept), len(region))
        values = np.moveaxis(values, reduced, range(-len(reduced), 0))
        return self.job.reduction.summarise(values, tiling, region)

    def _arguments(self, starts: list[int], device: Any) -> tuple[Any, dict[str, Array]]:
        if device not in self._tables:
            tables = {name: axis.table for name, axis in self.job.grid.axes.items()}
            self._tables[device] = jax.device_put(tables, device)
        return jax.device_put(np.array(starts, np.int64), device), self._tables[device]

    @functools.cached_property
    def _traces(self) -> list[Any]:
        evaluator, grid = self.job.evaluator, self.job.grid
        variants = dict.fromkeys(map(evaluator.variant, grid.positions(evaluator.stepped)))
        with self.job.settings():
            arguments = self._arguments([0] * len(grid.dimensions), jax.local_devices()[0])
            return [self._compiled.trace(variant, *arguments) for variant in variants]

    def _fingerprint(self) -> str | None:
        """A digest of what is computed, which sees through helpers, closures and globals.

        It cannot see into a callback, so a function with one has none.
        """
        equations = (x for traced in self._traces for x in equations_in(traced.jaxpr.jaxpr))
        called = {x.primitive.name for x in equations} - {"debug_callback"}
        if any(name.endswith("_callback") for name in called):
            return None
        digest = hashlib.sha256()
        for traced in self._traces:
            with self.job.settings():
                digest.update(traced.lower().as_text().encode())
            # JAX may pass large constants as arguments, and leave them out of the text.
            for constant in _constants(traced.jaxpr):
                is_key = jnp.issubdtype(constant.dtype, jax.dtypes.prng_key)
                plain = jax.random.key_data(constant) if is_key else constant
                digest.update(np.asarray(plain).tobytes())
        return digest.hexdigest()


def _constants(code: Any) -> Iterator[Any]:
    """The arrays that a jaxpr holds, at any depth, as constants or as literals."""
    yield from getattr(code, "consts", ())
    jaxpr = getattr(code, "jaxpr", code)
    atoms = [*(atom for equation in jaxpr.eqns for atom in equation.invars), *jaxpr.outvars]
    yield from (x.val for x in atoms if isinstance(x, Literal) and hasattr(x.val, "dtype"))
    for equation in jaxpr.eqns:
        for parameter in equation.params.values():
            for inner in parameter if isinstance(parameter, tuple) else (parameter,):
                if hasattr(inner, "eqns"):
                    yield from _constants(inner)


def _evaluate_chunk(
    job: Job, variant: Hashable, starts: Array, tables: dict[str, Array]
) -> dict[str, Array]:
    shape = tuple(job.tiling.extents.values())
    size, points = math.prod(shape), {}
    for i, (dimension, extent) in enumerate(job.tiling.extents.items()):
        # A chunk at the grid's edge repeats the last value, and so needs no code of its own.
        index = jnp.minimum(starts[i] + jnp.arange(extent), job.tiling.sizes[dimension] - 1)
        for name in job.grid.dimensions[dimension]:
            axis = job.grid.axes[name]
            if isinstance(axis, Static):
                continue
            values = axis.at(index, tables[name])
            if 1 < extent < size:
                own = range(len(shape), len(shape) + len(axis.entries))
                values = lax.broadcast_in_dim(values, shape + axis.entries, (i, *own))
            points[name] = values.reshape(-1, *axis.entries)
    # Fused with the kernel, the arithmetic on indices would stop it from being vectorised.
    results = job.evaluator.evaluate(variant, lax.optimization_barrier(points))
    return {
        name: jnp.broadcast_to(result.astype(np.float64), (size, *result.shape[1:]))
        for name, result in results.items()
    }
