"""Sweeping a claim, and drawing one."""

import io
import math

import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from numpy.testing import assert_allclose, assert_array_equal

from wvjax import AtMost, Each, Equal, Integer, Real, Vector, claim, sweep
from wvjax.engine.claims.domains import Simplex
from wvjax.plots.claims import draw
from wvjax.sweeps.claim_slices import picture_of


@claim(x=Real(0, 1))
def parabola(x):
    return AtMost(x * (1 - x), 0.1875, given=x >= 0.125)


def test_a_sweep_gives_the_sides_and_the_slack_where_the_hypothesis_is_met():
    result = sweep(parabola, {"x": [0, 0.25, 0.5, 1]})
    assert sorted(result) == ["lhs", "rhs", "slack"]
    assert_array_equal(result.lhs, [0, 0.1875, 0.25, 0])
    assert_array_equal(result.slack, [np.nan, 0, -0.0625, 0.1875])
    least = sweep(parabola, reduce="min")
    assert (least.slack_min, least.slack_min_at_x) == (-0.0625, 0.5)


def test_each_part_has_its_results_from_the_entry_with_the_least_slack():
    @claim(v=Vector(Real(0, 9), 2), size=Each(1, 2))
    def parts(v, size):
        return {"below 4": (v[:size], 4), "below-4": Equal(v[0], 3, within=5)}

    result = sweep(parts, {"v": [[1, 6]], "size": [1, 2]}).isel(v=0)
    assert_array_equal(result.below_4_lhs, [1, 6])
    assert_array_equal(result.below_4_2_slack, [3, 3])
    assert_array_equal(result.slack, [3, -2])


def test_a_nan_is_not_hidden_by_another_entry_and_integers_do_not_wrap():
    @claim(n=Integer(1, 10**6))
    def roots(n):
        return AtMost(jnp.stack([n**5, jnp.sqrt(n - 2)]), 1)

    with pytest.warns(RuntimeWarning, match="lhs gave 1 NaN"):
        assert_allclose(sweep(roots, {"n": [1, 10**6]}).slack, [np.nan, -1e30])


def test_integers_do_not_wrap_outside_the_domain_or_in_an_earlier_case():
    power = claim(n=Integer(1, 10), k=Each(5, 1))(lambda n, k: AtMost(n**k, 0))
    assert_allclose(sweep(power, {"n": [10**6]}).lhs, [[1e30, 1e6]])


def test_a_claim_of_pairs_keeps_the_results_that_it_has_as_a_function(tmp_path):
    square = claim(x=Real(0, 1))(lambda x: {"up": (x * x, x)})
    result = sweep(square, {"x": [0.5]})
    assert (result.up_0, result.up_1, result.up_slack) == (0.25, 0.5, 0.25)
    # The first release stored only those, and such a store is still this call's.
    sweep(lambda x: square(x), {"x": [0.5]}, out=tmp_path)
    assert sorted(sweep(square, {"x": [0.5]}, out=tmp_path)) == ["up_0", "up_1"]


@pytest.mark.parametrize("axes", [{"n": [1.5]}, {"n": [1], "c": [3]}])
def test_axes_that_suit_only_the_function_give_its_results_and_a_warning(axes):
    scaled = claim(n=Integer(1, 3))(lambda n, c=2: (c * n, 9))
    with pytest.warns(RuntimeWarning, match="as a plain function, and gives no slack"):
        assert sweep(scaled, axes).value_0.item() == 3


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"m": [1]}, "no variable of both is named 'm'"),
        ({"n": [1]}, "axes.v is missing"),
        ({"v": [0.5]}, "axes.v must hold rows"),
        ({"v": [[0.5, 0.5]], "n": [1.5]}, "axes.n must hold whole numbers"),
    ],
)
def test_axes_that_do_not_suit_the_claim_are_refused(axes, message):
    @claim(v=Simplex(2), n=Integer(1, 3))
    def both(v, n):
        return AtMost(v, n)

    with pytest.raises(ValueError, match=message):
        sweep(both, axes)


def test_one_variable_is_drawn_with_both_sides_the_slack_and_the_point():
    sides, slack = draw(parabola, {"x": 0.5001}).axes
    x, lhs = sides.lines[0].get_data()
    assert_allclose(lhs, x * (1 - x))
    assert_allclose(
        slack.lines[0].get_ydata(), np.where(x < 0.125, np.nan, 0.1875 - lhs), atol=1e-16
    )
    assert_array_equal(slack.lines[2].get_xdata(), x[(x > 0.25) & (x < 0.75)])
    assert 0.5001 in x
    assert sides.lines[2].get_xdata()[0] == 0.5001


def test_rounding_is_not_drawn_as_a_failure():
    logarithm = claim(x=Real(1e-20, 1, scale="log"))(lambda x: (jnp.log(1 + x), x))
    (panel,) = picture_of(logarithm, None).panels
    assert (panel.margin.slack < -1e-3 * panel.margin.rhs).any()
    assert not panel.fails.any()


def test_a_simplex_of_three_is_a_map_of_a_triangle_and_names_stay_text():
    squares = claim(p=Simplex([2, 3]))(lambda p: {"$x^$": (p @ p, 0.75)})
    (panel,) = picture_of(squares, {"p": [1, 0, 0]}).panels
    a, b = np.meshgrid(*(ruler.values for ruler in panel.rulers), indexing="ij")
    expected = np.where(a + b > 1 + 1e-9, np.nan, 0.75 - a**2 - b**2 - (1 - a - b) ** 2)
    assert_allclose(panel.margin.slack, expected, atol=1e-14)
    assert_array_equal(panel.fails, expected < -1e-9)
    figure = draw(squares, {"p": [1, 0, 0]})
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("p[0]", "p[1]")
    figure.savefig(io.BytesIO(), dpi=20)


def test_a_map_shows_a_small_failure_beside_a_huge_one_and_all_of_its_legend():
    @claim(x=Real(0, 1), y=Real(0, 1))
    def steep(x, y):
        return AtMost(jnp.exp(40 * x) + jnp.sqrt(y - 0.125), 9, given=y < 0.875)

    figure = draw(steep, {"x": 1, "y": 0.5})
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    column, row = figure.axes[0].transData.transform((0.2, 0.5)).astype(int)
    red, green, _, _ = np.asarray(canvas.buffer_rgba())[-row, column].tolist()
    assert red > green + 20
    assert figure.legends[0].get_window_extent().x0 >= 0


def test_slices_pass_through_the_point_and_stay_in_the_domain():
    @claim(p=Simplex(3), v=Vector(Real(0, 1), 2, ordered=True), t=Real(0, math.inf))
    def many(p, v, t):
        return {"loose": (0, 1), "tight": (p.sum() + t, 1 + 1e4 + v[1] - v[0])}

    picture = picture_of(many, {"p": [0.5, 0.25, 0.25], "v": [0.25, 0.5], "t": 1e4})
    assert [panel.rulers[0].label for panel in picture.panels] == ["p[0]", "v[0]", "t", "p[1]"]
    along_p, along_v, along_t, _ = picture.panels
    assert_allclose(along_p.margin.slack, 0.25, rtol=1e-10)
    assert_allclose(along_v.margin.slack, (0.5 - along_v.rulers[0].values).clip(0), atol=1e-10)
    assert_array_equal(along_t.fails, along_t.rulers[0].values > 1e4 + 0.25)
    assert along_t.fails.any()
    assert picture.notes[1:] == ["4 of 6 directions", "1 of 2 parts"]


def test_a_claim_with_only_static_values_is_drawn_over_them():
    square = claim(k=Each(1, 2, 3))(lambda k: (k * k, 2 * k))
    assert draw(square, {"k": 3}).axes[1].lines[0].get_ydata().tolist() == [1, 0, -3]
    with pytest.raises(ValueError, match="k = 4 is not a point"):
        draw(square, {"k": 4})
