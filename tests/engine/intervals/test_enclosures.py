"""Every primitive's range and Taylor form must hold what ball arithmetic computes in the box."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flint import arb, ctx
from jax import lax
from jax.scipy import special

from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import BallWalk, Budget, exact_balls
from wvjax.engine.intervals import facts, forms
from wvjax.engine.intervals.evaluation import Program
from wvjax.engine.intervals.graph import Graph
from wvjax.engine.intervals.interpreter import IntervalWalk
from wvjax.engine.intervals.kernels import ERFC, KERNELS
from wvjax.engine.intervals.operations import Operations
from wvjax.engine.intervals.ranges import FUNCTION, without_subnormals
from wvjax.engine.jaxprs.library import trace_exactly
from wvjax.numerics import enclosed, logit

COUNT = 500
UNARY = (
    "neg abs square sign exp expm1 log log1p sqrt floor ceil tanh atan erf erfc sin cos tan exp2 "
    "rsqrt logistic sinh cosh atanh is_finite lgamma round"
)
BINARY = "add sub mul div rem pow max min lt le gt ge eq ne"
FUNCTIONS = {
    **{name: lambda x, y, name=name: getattr(lax, name)(x) for name in UNARY.split()},
    **{name: getattr(lax, name) for name in BINARY.split()},
    "log2": lambda x, y: jnp.log2(x),
    "powers": lambda x, y: x**3 - y**-2 + x**2.0,
    "clamp": lambda x, y: lax.clamp(-1.0, x, y),
    "where": lambda x, y: jnp.where((x < y) ^ (x > 0) | (y == 1), x * y, x - y),
    "double where": lambda x, y: jnp.where(x > 0, jnp.log(jnp.where(x > 0, x, 1)), y),
    "cond": lambda x, y: lax.cond(x < y, jnp.exp, jnp.sin, x),
    "signs": lambda x, y: (jax.nn.sigmoid(x) - 0.5) * logit(jax.nn.sigmoid(y)),
    "nested": lambda x, y: jnp.tanh(x * y - jnp.abs(x)) / (1 + jnp.exp(y - x * x)),
    "truncation": lambda x, y: 3 * jnp.clip(x, -9, 9).astype(int) - 1,
    "arrays": lambda x, y: (
        (jnp.array([[1.0, -2.0], [0.5, 3.0]]) @ jnp.cumsum(jnp.stack([x, y]))[np.array([1, 0])])
        .at[0]
        .add(y)
        .prod()
    ),
    "loops": lambda x, y: lax.while_loop(
        lambda state: state[0] < 2,
        lambda state: (state[0] + 1, state[1] * y),
        (0, lax.scan(lambda z, k: (z * k + y, z), x, jnp.arange(3.0))[1].sum()),
    )[1],
    "logaddexp": jnp.logaddexp,
    "xlogy": lambda x, y: special.xlogy(jnp.abs(x), y * y),
    "rel_entr": lambda x, y: special.rel_entr(jnp.abs(x), jnp.abs(y)),
    "regularized_incomplete_beta": lambda x, y: special.betainc(
        2.5, 0.75, jnp.abs(x).clip(max=0.97)
    ),
    "binomial tail": lambda x, y: special.betainc(
        k := jnp.floor(jnp.abs(y) * 9).clip(1, 60), 61 - k, jnp.abs(x).clip(max=1)
    ),
    "sort": lambda x, y: jnp.sort(jnp.stack([x, 0.5, y, -x])) @ jnp.arange(4.0),
    "sort by keys": lambda x, y: lax.sort_key_val(jnp.stack([x, 0.0, y]), jnp.arange(3.0))[1][0],
}


def boxes_and_points():
    """Wide, narrow and empty sides, at landmarks, near overflow and underflow, and anywhere."""
    rng, shape = np.random.default_rng(0), (COUNT, 2)
    marks = [
        0,
        1,
        -1,
        0.5,
        -0.41421,
        math.pi,
        math.pi / 2,
        709.7,
        -745,
        1e-310,
        1e-160,
        -1e160,
        1e308,
    ]
    start = np.where(
        rng.random(shape) < 0.3,
        rng.choice(marks, shape),
        rng.normal(size=shape) * 10.0 ** rng.choice([-9, -1, 0, 0, 0, 0, 1, 2], shape),
    )
    width = rng.normal(size=shape) * rng.choice([0, 1e-15, 1e-8, 1e-3, 0.1, 0.1, 1], shape)
    other = start + width * np.where(rng.random(shape) < 0.3, np.abs(start) / 8, 1)
    boxes = np.sort(np.stack([start, other], axis=1), axis=1)
    share = rng.choice([0, 1, 0.5, 0.3, 0.9], shape)
    return boxes, (boxes[:, 0] * (1 - share) + boxes[:, 1] * share).clip(boxes[:, 0], boxes[:, 1])


BOXES, POINTS = boxes_and_points()


def enclosure(function, boxes):
    jaxpr = trace_exactly(lambda: jax.make_jaxpr(lambda row: function(*row) + 0.0)(np.zeros(2)))
    graph, real = Graph(), facts.Facts(low_open=True, high_open=True, defined=True)
    (output,) = IntervalWalk(graph).outputs(jaxpr, [graph.variable(i, real) for i in range(2)])
    program = Program([output.item()], 2)
    batches = np.split(boxes, range(program.batch, len(boxes), program.batch))
    return jax.tree.map(lambda *fields: np.hstack(fields), *(program(x)[0] for x in batches))


@functools.cache
def offsets():
    """Each point's ε, in the frame that the variables' own forms define."""
    low, high = without_subnormals(*BOXES.transpose(1, 2, 0))
    frames = jax.device_get([*map(forms.variable, low, high, np.eye(2))])
    return [
        [
            (arb(x) - centre) / slope if slope else arb(0)
            for x, centre, slope in zip(POINTS[:, i], form.centre, form.slopes[i], strict=True)
        ]
        for i, form in enumerate(frames)
    ]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_enclosure_holds_the_true_value(name):
    form, bounded = enclosure(FUNCTIONS[name], BOXES), 0
    on_rows = jax.vmap(lambda row: FUNCTIONS[name](*row) + 0.0)
    jaxpr = trace_exactly(lambda: jax.make_jaxpr(on_rows)(POINTS))
    with ctx.workprec(1200):
        (truths,) = BallWalk(Budget(1e9), 0).run(jaxpr, [exact_balls(POINTS)])
        for k, (truth, *epsilons) in enumerate(zip(truths, *offsets(), strict=True)):
            low, high, centre, radius = (float(field[k]) for field in form[:4])
            if math.isnan(low):
                assert math.isnan(high)
            elif not scalars.is_real(truth):
                # Balls give up on e^(10³⁰⁸) too. At moderate points they mean NaN or a pole.
                pole = name == "pow" and POINTS[k, 0] == 0 and high == math.inf
                assert np.abs(POINTS[k]).max() > 700 or truth in (low, high) or pole, BOXES[k]
            else:
                assert not truth < low, BOXES[k]
                assert not truth > high, BOXES[k]
                line = centre + sum(e * s for e, s in zip(epsilons, form.slopes[:, k], strict=True))
                assert not abs(truth - line) > radius, BOXES[k]
                bounded += math.isfinite(radius)
    assert bounded > COUNT / 4


def test_every_primitive_and_kernel_is_among_those_tested():
    used_inside = {"add_any", "enclosed"}
    assert set(Operations(Graph()).real) <= set(FUNCTIONS) | used_inside
    assert set(KERNELS) & set(UNARY.split()) >= {"exp", "log1p", "erf", "sin", "floor"}


def test_a_polynomial_takes_its_coefficients_in_the_right_order():
    form = enclosure(lambda x, y: jnp.polyval(jnp.array([1.0, 2, 3]), x), np.full((1, 2, 2), 2.0))
    assert form.low[0] == form.high[0] == 11


def test_an_enclosed_value_may_be_anywhere_between_its_bounds():
    def two_unknowns(x, y):
        return enclosed(x, x, y) > enclosed(x, x, y)

    box = np.array([[[0.0, 2.0], [1.0, 3.0]]])
    assert np.array(enclosure(lambda x, y: enclosed(x, x, y), box)[:2]).tolist() == [[0], [3]]
    assert np.array(enclosure(two_unknowns, box)[:2]).tolist() == [[0], [1]]


def test_the_remainder_shrinks_as_the_square_of_the_box():
    boxes = np.array([[[0.5, 2], [0.5 + width, 2 + width]] for width in (1e-2, 1e-4)])
    form = enclosure(lambda x, y: jnp.log(x * y) - jnp.log(x) - jnp.log(y), boxes)
    assert 0 < form.high[1] < 2e-4 * form.high[0] < 1e-6


@pytest.mark.parametrize(
    "name", ["exp", "expm1", "log", "log1p", "tanh", "atan", "erf", "erfc", "sin", "cos"]
)
def test_xla_is_well_within_the_error_that_is_assumed_of_it(name):
    rng = np.random.default_rng(1)
    sizes = [rng.random(2000), 10 ** rng.uniform(-250, 2.8, 500), np.arange(1, 400) * math.pi / 2]
    x = np.concatenate([*sizes, rng.uniform(0, 30, 500)])
    x = x if name == "log" else np.concatenate([x, -x[x < (1 if name == "log1p" else 600)]])
    x = x[x < 26] if name == "erfc" else x  # Past that it underflows.
    computed = np.asarray(getattr(lax, name)(x))
    with ctx.workprec(200):
        errors = [abs(y / getattr(arb(v), name)() - 1) for v, y in zip(x, computed, strict=True)]
    assert all(error < (ERFC if name == "erfc" else FUNCTION) / 4 for error in errors)
