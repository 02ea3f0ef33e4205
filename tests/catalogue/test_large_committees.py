"""Each test compiles a bracket for balls alone. CI scans these claims too, with `wvjax verify`."""

import numpy as np
import pytest
from scipy.stats import binom

from wvjax import Real, claim
from wvjax.catalogue import large_committees
from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge, Standing
from wvjax.engine.claims.cases import split_into_cases
from wvjax.engine.claims.sampling import sample


def standings(statement, rows):
    (case,) = split_into_cases(statement.domains)
    judged = [judgement.standing for judgement in Judge(statement, case).judge(rows, Budget(1e8))]
    assert len(judged) == len(rows)
    return judged


@pytest.mark.parametrize("name", ["theorem_1_upper_large", "theorem_1_lower_large"])
def test_theorem_1_is_proved_in_balls_on_large_committees(name):
    statement = getattr(large_committees, name)
    sampled = next(sample(*split_into_cases(statement.domains), 8, [0]))
    coins = np.repeat([[0.5 + 2.0**-52], [0.5 + 2.0**-39]], 2000, axis=1)
    judged = standings(statement, np.concatenate([sampled, coins]))
    # One sampled row has every p at ½, and the first coins are within rounding of that.
    assert judged.count(Standing.PASSES) >= len(judged) - 2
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
