"""Axes, chunks and reductions, against NumPy on the whole grid."""

import itertools
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from wvjax import Each, RandomCommittees, Real, sweep
from wvjax.sweeps.core.axes import Random, as_axis, spaced
from wvjax.sweeps.core.grids import make_grid, tile


def test_a_product_of_axes_is_labelled_and_traced_once():
    traces = []

    def plane(x, k, scale):
        traces.append(scale)
        return {"height": scale * x + k, "positive": x > 0}

    x = np.linspace(-1, 1, 7)
    result = sweep(plane, {"x": x, "k": range(100, -2, -2), "scale": 2}, chunk_size=20)
    assert traces == [2]
    assert result.height.dims == ("x", "k")
    assert_array_equal(result.k, np.arange(100, -2, -2))
    assert_array_equal(result.height, 2 * x[:, None] + result.k.values)
    assert_array_equal(result.positive.sel(k=4), x > 0)
    assert result.scale == 2
    assert result.attrs["complete"] is True


def test_choosing_the_chunk_size_costs_no_trace():
    traces = []
    sweep(lambda x, k: traces.append(x) or x * k, {"x": [0.5, 2], "k": range(51)})
    assert len(traces) == 1


def test_zipped_static_and_vector_axes():
    def weighted(p, a, b, size, mode):
        return a * p + b * jnp.ones(size).sum() * (mode == "on")

    axes = {"p": [[1, 2], [3, 4]], "a": [1, 2, 3], "size": Each(2, 5), "b": [10, 20, 30]}
    result = sweep(weighted, axes | {"mode": ["on", "off"]}, zipped=[("a", "b")])
    assert dict(result.sizes) == {
        **{"p": 2, "a": 3, "size": 2, "mode": 2},
        **{"weighted_entry": 2, "p_entry": 2},
    }
    assert_array_equal(result.b.sel(a=2), 20)
    assert_array_equal(result.p_values, axes["p"])
    assert_array_equal(result["weighted"].sel(p=1, a=2, size=5), [[106, 108], [6, 8]])


@given(
    st.lists(st.tuples(st.integers(1, 6), st.booleans(), st.booleans()), min_size=1, max_size=4),
    st.integers(1, 60),
)
def test_chunks_cover_every_point_once(dimensions, chunk_size):
    sizes, single, reduced = (
        dict(zip("abcd", x, strict=False)) for x in zip(*dimensions, strict=True)
    )
    grid = make_grid({name: range(size) for name, size in sizes.items()}, (), 0)
    single, reduced = ([name for name in x if x[name]] for x in (single, reduced))
    tiling = tile(grid, chunk_size, single=single, reduced=reduced, cells=chunk_size)
    visits = np.zeros(tuple(tiling.sizes.values()), int)
    for chunk in range(tiling.chunks):
        assert tiling.points_before(chunk) == visits.sum()
        visits[tuple(tiling.region(chunk).values())] += 1
    assert (visits == 1).all()
    assert np.prod(list(tiling.extents.values())) <= chunk_size
    assert all(tiling.extents[name] == 1 for name in single)


def test_linear_spacings_hold_the_decimals_that_one_types():
    axis = spaced(Fraction(1, 2), Fraction(1), 51, "linear")
    assert axis.table.tolist() == [float(f"{i}e-2") for i in range(50, 101)]


@pytest.mark.parametrize(("scale", "peer"), [("linear", np.linspace), ("log", np.geomspace)])
def test_a_long_spacing_is_made_on_the_device_and_meets_both_ends(scale, peer):
    axis = spaced(Fraction(1, 10), Fraction(1), 300_001, scale)
    result = sweep(lambda x: x, {"x": axis})
    assert axis.table is None
    assert_allclose(result.value, peer(0.1, 1, 300_001), rtol=1e-14)
    assert_array_equal(result.value, result.x)
    assert result.value[[0, -1]].values.tolist() == [0.1, 1]


def test_values_past_32_bits():
    result = sweep(lambda k: k - 2**40, {"k": range(2**40, 2**40 + 3)})
    assert result.value.values.tolist() == [0, 1, 2]


def test_random_vectors_are_splitmix64():
    # The generator's first outputs from the state 0, as its reference implementation gives them.
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F, 0xF88BB8A8724C81EC]
    drawn = Random(2, 2).take(np.arange(2))
    assert drawn.ravel().tolist() == [(bits >> 12) / 2**52 for bits in published]


def test_random_committees_follow_the_seed_and_not_the_chunks():
    def drawn(count, **options):
        axes = {"p": RandomCommittees(count, 3, 0.6, 0.9)}
        return sweep(lambda p: p, axes, **options)

    first = drawn(2000, seed=1)
    assert_array_equal(first.value, first.p_values)
    assert_array_equal(drawn(50, seed=1, chunk_size=7).value, first.value[:50])
    assert not np.isin(drawn(2000, seed=2).value, first.value).any()
    assert 0.6 <= first.value.min() < 0.601 < 0.899 < first.value.max() <= 0.9
    assert abs(first.value.mean() - 0.75) < 4 * 0.3 / np.sqrt(12 * 6000)


def rugged():
    """Few distinct values, so that extremes tie; NaN; and a slice of nothing else."""
    table = np.random.default_rng(0).integers(-3, 4, (4, 5, 6)).astype(float)
    table[table == 0] = np.nan
    table[2] = np.nan
    table[3] = np.where(np.isnan(table[3]), np.nan, np.inf)
    table[3, 0, 0] = np.nan
    return table


@pytest.mark.parametrize(("over", "chunk_size"), [("jk", 4), ("i", 9), ("ijk", 7), ("ik", 200)])
def test_reductions_agree_with_the_whole_grid(over, chunk_size):
    table, edges = rugged(), [-2, 0, 1, 2]
    axes = {name: range(size) for name, size in zip("ijk", table.shape, strict=True)}
    with pytest.warns(RuntimeWarning, match=f"{np.isnan(table).sum()} NaN in 120 points"):
        result = sweep(
            lambda i, j, k: {"v": jnp.asarray(table)[i, j, k]},
            axes,
            reduce=["min", "max", "mean", "sum", "count", "histogram"],
            over=list(over),
            bins=edges,
            chunk_size=chunk_size,
        )
    kept = [name for name in "ijk" if name not in over]
    for position in itertools.product(*(axes[name] for name in kept)):
        where = dict(zip(kept, position, strict=True))
        cell = result.isel(where)
        part = table[tuple(where.get(name, slice(None)) for name in "ijk")]
        numbers = part[~np.isnan(part)]
        assert (cell.v_count, cell.v_nan_count) == (numbers.size, part.size - numbers.size)
        assert cell.v_sum == numbers.sum()
        assert_array_equal(cell.v_mean, numbers.mean() if numbers.size else np.nan)
        assert_array_equal(cell.v_histogram, np.histogram(numbers, edges)[0])
        assert (cell.v_below_bins, cell.v_above_bins) == ((numbers < -2).sum(), (numbers > 2).sum())
        for name, extreme in (("min", np.min), ("max", np.max)):
            best = extreme(numbers) if numbers.size else np.nan
            first = np.argwhere(part == best)[0] if numbers.size else [np.nan] * len(over)
            assert_array_equal(cell[f"v_{name}"], best)
            assert_array_equal([cell[f"v_{name}_at_{axis}"] for axis in over], first)


def test_functions_of_one_name_get_labels_of_their_own():
    labels = as_axis([lambda x: x, abs, lambda x: -x]).sample()
    assert labels.tolist() == ["<lambda> 0", "abs", "<lambda> 2"]


def test_a_vector_cannot_take_the_name_of_an_axis_of_vectors():
    with pytest.raises(ValueError, match="the name of an axis"):
        sweep(lambda p: {"p": p[:1]}, {"p": [[1, 2]]}, reduce="max")


def test_an_extreme_is_located_by_committee_and_by_name():
    axes = {"p": [[0.5, 0.6], [0.9, 0.8], [0.7, 0.7]], "how": ["sum", "prod"]}
    result = sweep(lambda p, how: getattr(p, how)(), axes, reduce=["min", "max"])
    assert (result.value_max_at_how, result.value_min_at_how) == ("sum", "prod")
    assert result.value_max_at_p.values.tolist() == [0.9, 0.8]


@pytest.mark.parametrize("dtype", [float, "Float64", object])
def test_a_pandas_table_is_an_axis_of_its_rows(dtype):
    table = pd.DataFrame([[0.5, 0.75], [0.25, 1.0]], dtype=dtype)
    assert sweep(lambda p: p.sum(), {"p": table}, zipped=None).value.values.tolist() == [1.25, 1.25]


def test_a_sweep_is_in_64_bits_whatever_the_caller_is_in():
    with jax.enable_x64(False):
        assert sweep(lambda x: x + 1e-12, {"x": [1.0]}).value == 1 + 1e-12


@pytest.mark.parametrize(
    ("axes", "options", "message"),
    [
        ({"x": []}, {}, "axes.x: the axis is empty"),
        ({"x": range(3, 1)}, {}, "axes.x: the axis is empty"),
        ({"x": [1, np.nan]}, {}, "axes.x: it holds NaN"),
        ({"x": np.nan}, {}, "axes.x is NaN"),
        ({"x": [[1], [1, 2]]}, {}, "axes.x: its rows"),
        ({"x": [1, "2/3"]}, {}, "axes.x: it mixes"),
        ({"x": Real(0, 1)}, {}, "axes.x: give a list"),
        ({"x": [1], "y": [1]}, {}, r"must take each axis \(x, y\)"),
        ({"x": [1], "y": [1, 2]}, {"zipped": [("x", "y")]}, "x has 1, y has 2"),
        ({"x": [1]}, {"zipped": [("x", "z")]}, "no axis is named 'z'"),
        ({"x": [1]}, {"zipped": 3}, "zipped must list groups"),
        ({"x": [1]}, {"zipped": [[["x"]]]}, "zipped: no axis"),
        ({"x": [10**400]}, {}, "too large for a float"),
        ({"x_entry": [1]}, {}, "kept for a vector's entries"),
        ({"x": [1]}, {"out": ""}, "out must be the path"),
        ({"x": [1]}, {"reduce": "maxi"}, "did you mean max"),
        ({"x": [1]}, {"reduce": "max", "over": "y"}, "over: no axis"),
        ({"x": [1]}, {"over": "x"}, "over needs statistics"),
        ({"x": [1]}, {"reduce": "histogram"}, "bins"),
        ({"x": [1]}, {"reduce": "histogram", "bins": [1, 0]}, "increasing"),
        ({"x": [1]}, {"chunk_size": 0}, "chunk_size"),
        ({"x": [1]}, {"seed": -1}, "seed"),
        ({"x": [1]}, {"scheduler": 8786}, "scheduler must be an address"),
        ({"x": range(10**15)}, {}, "half of this machine's memory"),
    ],
)
def test_bad_input_is_named(axes, options, message):
    with pytest.raises(ValueError, match=message):
        sweep(lambda x: x, axes, **options)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: jnp.ones(x), "Each"),
        (lambda x: 1 if x > 1 else 0, "jnp.where"),
        (lambda x: None, "returned nothing"),
        (lambda x: {"x": x}, "named x"),
        (lambda x: {"../y": x}, "cannot name a result"),
        (lambda x: 1j * x, "real numbers"),
        (lambda x: object(), "real numbers"),
        (lambda x: np.zeros(0), "is empty"),
        (lambda x: {"a": {"b": x}, "a_b": x}, "would be named a_b"),
    ],
)
def test_a_function_that_cannot_be_swept_is_explained(function, message):
    with pytest.raises(ValueError, match=message):
        sweep(function, {"x": [1, 2]})
