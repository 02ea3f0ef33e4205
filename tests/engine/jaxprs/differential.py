"""Each public function of JAX, in each type, either agrees with JAX or is refused.

    python -m tests.engine.jaxprs.differential [--seed N] [--jobs N] [--write] [NAME ...]

It also fails if an interpreter no longer reads what `supported.tsv` lists, which is what JAX 0.10
gives. `--write`, on that release, rewrites the table and the lists in docs/operations.md.
"""

import argparse
import concurrent.futures
import contextlib
import faulthandler
import gc
import itertools
import math
import multiprocessing
import operator
import os
import sys
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
import scipy.stats
from flint import ctx

from tests.engine.jaxprs import support_table
from tests.engine.jaxprs.public_functions import (
    ARGUMENTS,
    LENGTH,
    RECIPES,
    count_required,
    public_functions,
    ways_to_call,
)
from tests.engine.jaxprs.support_table import BALLS, INTERVALS, VARIANTS
from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import BallWalk, Budget, OutOfBudgetError, exact_balls
from wvjax.engine.claims.domains import is_rounded
from wvjax.engine.intervals import evaluation
from wvjax.engine.intervals.facts import Facts
from wvjax.engine.intervals.graph import Graph
from wvjax.engine.intervals.interpreter import IntervalWalk
from wvjax.engine.jaxprs.compiling import compile_for
from wvjax.engine.jaxprs.library import trace_exactly
from wvjax.engine.jaxprs.walk import UndecidableError, failures_as_doubts

ROW = jax.ShapeDtypeStruct((ARGUMENTS * LENGTH,), np.float64)
# A fitted polynomial is accurate enough to agree with JAX, but it has many long coefficients.
MOST_ROUNDED_CONSTANTS = 5
REFUSED = (UndecidableError, OutOfBudgetError)
# What is read sharply on JAX 0.10 and not on 0.12, as docs/operations.md says. In float32 the newer
# code holds constants that must be widened. Any value that is given must still agree with JAX's.
_MASS_FUNCTIONS = ("bernoulli", "betabinom", "binom", "geom", "nbinom", "poisson")
LOST_AFTER_0_10 = {
    ("jax.nn.soft_sign", "float32"),
    ("jax.nn.squareplus", "float32"),
    ("jax.numpy.histogramdd", "bool"),
    *((f"jax.scipy.stats.{law}.logpmf", "float32") for law in _MASS_FUNCTIONS),
}


def rows_for(name, variant, seed):
    rows = _all_rows(variant, seed)
    # At the ends of a type these lose every digit in floats, or iterate without end.
    is_delicate = name.startswith(("jax.scipy", "jax.lax.igamma", "jax.lax.betainc"))
    is_delicate |= name.endswith(("gcd", "lcm"))
    return rows[:-1] if is_delicate or variant == "slope" else rows


def _all_rows(variant, seed):
    """Ordinary points first, then signs, zeros and ties, then the ends of the type."""
    random = np.random.default_rng(seed)
    size = ARGUMENTS * LENGTH
    small = [random.permutation(LENGTH) + 1.0 for _ in range(ARGUMENTS)]
    if variant == "bool":
        return random.integers(0, 2, (4, size)).astype(float)
    if not variant.startswith(("int", "uint")):
        # With 12 bits, these are exact in float32. Some functions need whole numbers, then a p.
        unit = (random.permutation(2048)[:size] + 1024) / 4096
        counts = np.concatenate([small[0], small[1] + 3, unit[: 2 * LENGTH]])
        mixed = np.concatenate([small[0], unit[LENGTH:]])
        awkward = random.choice([-2.5, -1, -0.375, 0, 0, 0.5, 1, 1, 2.75], (2, size))
        infinite = np.where(random.random(size) < 0.4, random.choice([-1, 1], size) * np.inf, unit)
        return np.stack([unit, 1 + 4 * unit, mixed, counts, *awkward, infinite])
    limits = np.iinfo(variant)
    awkward = random.integers(max(limits.min, -3), 4, (2, size))
    ends = random.choice([limits.min, 0, 1, min(limits.max, 2**62)], size)
    return np.stack([np.concatenate(small), *awkward, ends]).astype(float)


def on_a_row(call, variant):
    """The call as a function from a row of float64 to one flat array of float64, as a claim is."""

    def flat(row):
        vectors = row.reshape(ARGUMENTS, LENGTH).astype(float if variant == "slope" else variant)
        leaves = jax.tree.leaves(call(*vectors))
        return jnp.concatenate([jnp.ravel(jnp.real(jnp.asarray(x))).astype(float) for x in leaves])

    if variant == "slope":
        return lambda row: jax.jvp(flat, (row,), (np.arange(1.0, 1 + row.size) / 8,))[1]
    return flat


def can_be_traced(call, variant):
    try:
        return jax.eval_shape(on_a_row(call, variant), ROW).size > 0
    except Exception:
        return False


class CountingWalk(BallWalk):
    def __init__(self):
        super().__init__(Budget(1e5), 4)
        self.rounded = set()

    def constant(self, value):
        if value.dtype.kind == "f":
            self.rounded |= {abs(x) for x in value.flat if math.isfinite(x) and is_rounded(x)}
        return super().constant(value)


def ends_of(ball):
    """Floats below and above a ball. A known NaN gives (∞, −∞), and an unknown ball NaN."""
    if scalars.is_nan(ball):
        return math.inf, -math.inf
    if scalars.is_real(ball):
        return float(ball.lower()), float(ball.upper())
    return (ball, ball) if type(ball) is float else (math.nan, math.nan)


def in_balls(jaxpr, rows, faults):
    """For each row that is not refused, by its number, the lower and upper ends of the result."""
    found = {}
    for number, row in enumerate(rows):
        walk = CountingWalk()
        with contextlib.suppress(*REFUSED), ctx.workprec(128), failures_as_doubts("ball"):
            (balls,) = walk.run(jaxpr, [exact_balls(row)])
            found[number] = np.array([ends_of(ball) for ball in balls]).T
            if number == 0 and len(walk.rounded) > MOST_ROUNDED_CONSTANTS:
                faults.append(f"has {len(walk.rounded)} rounded constants, as a fit would")
    return found


def in_intervals(jaxpr, rows, variant):
    graph, real = Graph(), Facts(low_open=True, high_open=True, defined=True)
    is_whole = not variant.startswith(("float", "slope"))
    row = [graph.variable(i, real, is_whole=is_whole) for i in range(ROW.size)]
    try:
        (nodes,) = IntervalWalk(graph).outputs(jaxpr, row)
    except REFUSED:
        return {}
    finite = np.flatnonzero(np.isfinite(rows).all(axis=1))
    forms = evaluation.Program(list(nodes), 2)(np.stack([rows[finite]] * 2, axis=1))
    ends = np.array([(form.low, form.high) for form in forms])
    return {number: ends[..., k].T for k, number in enumerate(finite)}


def disagreement(ends, values, tolerance):
    """Where an answer was given, and JAX's value is not within rounding of it."""
    low, high = ends
    # Floats overflow, and are then no guide. An interval out to ∞ leaves JAX's NaN open too.
    overflows = (low != high) & (np.maximum(abs(low), abs(high)) > 1e37)
    overflows |= np.isfinite(low) & (abs(low) > 1e37)
    slack = np.where(np.isfinite(values), tolerance * (1 + abs(values)), 0)
    agrees = np.where(
        low > high, np.isnan(values), (low - slack <= values) & (values <= high + slack)
    )
    return ~(np.isnan(low) | agrees | (overflows & (low <= high) & ~np.isfinite(values)))


def is_sharp(ends, values, tolerance):
    finite = np.isfinite(values)
    widths = (ends[1] - ends[0])[finite]
    return finite.any() and (widths <= 10 * tolerance * (1 + abs(values[finite]))).all()


def scipy_faults(name, rows, found):
    """JAX agrees with its own approximations, so SciPy is asked too, where it has the function."""
    if not name.startswith("jax.scipy") or name in RECIPES:
        return []
    faults, count = [], count_required(public_functions()[name])
    for number in sorted(set(found) & {0, 1, 2, 3}):
        try:
            peer = operator.attrgetter(name.removeprefix("jax.scipy."))(scipy)
            values = np.ravel(peer(*rows[number].reshape(ARGUMENTS, LENGTH)[:count]))
        except (AttributeError, TypeError, ValueError):
            break
        # JAX gives some masses a value between the integers, where SciPy's are 0.
        inside = np.isfinite(values) & (values != 0)
        if (inside & disagreement(found[number], values, 1e-12)).any():
            faults.append(f"balls give {found[number][0]} and SciPy {values}")
    return faults


def examine(name, seed=0):
    """For each variant the interpreters that read the function, and the faults that were seen."""
    ways = ways_to_call(name, public_functions()[name])
    call = next((x for x in ways for v in ("float64", "int64") if can_be_traced(x, v)), None)
    if call is None:
        return {}, []
    answers, faults = {}, []
    # None marks a type that JAX itself refuses.
    readers = {variant: "" if can_be_traced(call, variant) else None for variant in VARIANTS}
    for variant in [x for x in VARIANTS if readers[x] is not None]:
        function, rows = on_a_row(call, variant), rows_for(name, variant, seed)
        try:
            jaxpr = trace_exactly(lambda function=function: jax.make_jaxpr(function)(ROW))
        except Exception:  # We refuse the function, or its exact form cannot be traced.
            continue
        found = in_balls(jaxpr, rows, faults), in_intervals(jaxpr, rows, variant)
        if any(found):
            answers[variant] = dict(zip((BALLS, INTERVALS), found, strict=True))
    for variant, values in values_in_jax(name, call, list(answers), seed).items():
        # JAX computes in float32 for every narrower type.
        tolerance = 1e-9 if variant in ("float64", "int64", "slope") else 1e-4
        for reader, found in answers[variant].items():
            if any(is_sharp(ends, values[k], tolerance) for k, ends in found.items()):
                readers[variant] += reader
            for k, ends in found.items():
                if (wrong := disagreement(ends, values[k], tolerance)).any():
                    faults.append(
                        f"{variant}, {support_table.NAMES[reader]}: {ends.T[wrong][0]} where JAX "
                        f"has {values[k][wrong][0]}, in entry {wrong.argmax()} "
                        f"at {rows_for(name, variant, seed)[k].tolist()}"
                    )
    if "float64" in answers:
        faults += scipy_faults(name, rows_for(name, "float64", seed), answers["float64"][BALLS])
    return readers, [f"{name}: {fault}" for fault in faults]


def values_in_jax(name, call, variants, seed):
    """For each variant, JAX's result on each of its rows, all from one compilation."""
    if not variants:
        return {}
    rows = [rows_for(name, variant, seed) for variant in variants]

    def in_all_variants(*row):
        return [on_a_row(call, variant)(x) for variant, x in zip(variants, row, strict=True)]

    try:
        compiled = compile_for(0, in_all_variants, *(x[0] for x in rows))
    except (jax.errors.JaxRuntimeError, NotImplementedError):
        # XLA lacks a few operations on some types, where there is then nothing to agree with.
        alone = [values_in_jax(name, call, [x], seed) for x in variants if len(variants) > 1]
        return {variant: values for found in alone for variant, values in found.items()}
    runs = [compiled(*(x[k % len(x)] for x in rows)) for k in range(max(map(len, rows)))]
    return dict(zip(variants, map(np.array, zip(*runs, strict=True)), strict=True))


@contextlib.contextmanager
def as_a_user_would():
    """With JAX's usual broadcasting, on the CPU, and without the warnings that odd types draw."""
    with (
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        jax.numpy_rank_promotion("allow"),
        jax.default_device(jax.devices("cpu")[0]),
    ):
        yield


def broken_promises(name, readers, table):
    """What the table promises of this function, and was not found."""
    return [
        f"{name}: {support_table.NAMES[reader]} no longer read it in {variant}"
        for variant, promised in table.get(name, {}).items()
        for reader in promised
        if (found := readers.get(variant, "")) is not None and reader not in found
        if jax.__version_info__ < (0, 11) or (name, variant) not in LOST_AFTER_0_10
    ]


def prepare_worker():
    jax.config.update("jax_enable_x64", True)
    # Nearly all of the time would otherwise go on optimising programs that run a few times.
    os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
    evaluation.BATCH = 8
    # Tracing makes many small objects, and each full collection would walk all of JAX again.
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)


def examine_in_worker(name, seed):
    # A loop inside XLA cannot be interrupted, and would otherwise hold the run up for ever.
    faulthandler.dump_traceback_later(120, exit=True)
    with as_a_user_would():
        try:
            found = examine(name, seed)
        except Exception as problem:
            found = {}, [f"{name}: the test itself failed with {problem!r}"]
    faulthandler.cancel_dump_traceback_later()
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the starts of the names to try; all by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    table, failures = support_table.read(), 0
    names = [x for x in public_functions() if x.startswith(tuple(options.names or [""]))]
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(options.jobs, context, prepare_worker) as pool:
        results = pool.map(examine_in_worker, names, itertools.repeat(options.seed))
        for name, (readers, faults) in zip(names, results, strict=True):
            if options.write and readers:
                table[name] = readers
                support_table.write(table)
            for fault in faults + broken_promises(name, readers, table):
                failures += 1
                print(fault, flush=True)
    print(f"{len(names)} functions of JAX {jax.__version__}: {failures} faults")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
