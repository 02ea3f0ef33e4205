import pytest

import wvjax
from wvjax import Committee, Each, claim
from wvjax.catalogue import large_committees
from wvjax.voting.interval import log_error_interval


@pytest.mark.parametrize("name", ["theorem_1_upper_large", "theorem_1_lower_large"])
def test_theorem_1_holds_on_large_committees(name):
    result = wvjax.verify(getattr(large_committees, name))
    assert result.verdict == "holds"
    assert result.points > 100


@pytest.mark.parametrize(("ceiling", "verdict"), [(-2.9, "undecided"), (-5.0, "refuted")])
def test_a_bracket_refutes_only_when_all_of_it_is_wrong(ceiling, verdict):
    # Experts this alike are as good as a lattice, so their bracket is wide: it holds −2.9.
    @claim(p=Committee(64, 0.6015625, 0.6015625 + 2**-30), bound=Each(ceiling), points=4, attacks=0)
    def below(p, bound):
        return log_error_interval(p, ties="error", effort=1 / 1024).upper, bound

    assert wvjax.verify(below).verdict == verdict
