"""Each test compiles a bracket for balls alone. CI scans these claims too, with `wvjax verify`."""

import numpy as np
import pytest
from scipy.stats import binom

from wvjax import Real, claim
from wvjax.catalogue import large_committees
from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.cases import split_into_cases
from wvjax.engine.confirm import Judge, Standing
from wvjax.engine.sampling import sample


def standings(statement, rows=None):
    (case,) = split_into_cases(statement.domains)
    rows = next(sample(case, 8, [0])) if rows is None else rows
    judged = [judgement.standing for judgement in Judge(statement, case).judge(rows, Budget(1e8))]
    assert len(judged) == len(rows)
    return judged


@pytest.mark.parametrize("name", ["theorem_1_upper_large", "theorem_1_lower_large"])
def test_theorem_1_is_proved_in_balls_on_large_committees(name):
    judged = standings(getattr(large_committees, name))
    # One row has every p at ½.
    assert judged.count(Standing.PASSES) >= len(judged) - 1
    assert set(judged) <= {Standing.PASSES, Standing.OUTSIDE}


def test_a_bracket_refutes_only_when_all_of_it_is_wrong():
    # Experts this alike are a lattice, so their bracket is wide around the true error.
    p = np.full(1000, 17 / 32)
    truth = binom.logcdf(500, 1000, 17 / 32)

    @claim(ceiling=Real(-99, 0))
    def below(ceiling):
        return large_committees.theorem_1_upper_large(p, p).lhs, ceiling

    ceilings = np.array([[0], [truth], [truth - 5]])
    assert standings(below, ceilings) == [Standing.PASSES, Standing.STRADDLES, Standing.VIOLATES]
