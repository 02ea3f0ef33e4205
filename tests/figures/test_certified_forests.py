import numpy as np
import pytest

from wvjax.figures import certified_forests
from wvjax.plots import certified_forests as drawings

pytest.importorskip("sklearn")


def test_the_figure_shows_each_bound_above_its_test_error():
    columns = certified_forests.comparison(trees=6, splits=1)
    uniform, optimised = (
        columns["bound"][columns["weights"] == w] for w in ("uniform", "optimised")
    )
    assert len(uniform) == 16
    assert (optimised <= uniform).all()
    assert (optimised < uniform).any()
    assert (columns["test_error"] < columns["bound"]).all()
    assert "0 are below" in certified_forests.findings(columns)[1]
    heights = [bar.get_height() for bar in drawings.comparison(columns).axes[0].patches]
    np.testing.assert_allclose(heights, [*uniform[:4], *optimised[:4]])
