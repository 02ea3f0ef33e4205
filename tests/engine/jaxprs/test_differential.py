"""The quick form of `differential`, and the manual's lists."""

import random

import numpy as np
import pytest

from tests.engine.jaxprs import differential, support_table
from tests.engine.jaxprs.public_functions import public_functions
from wvjax.engine.balls import operations
from wvjax.engine.jaxprs.kinds import REAL

TABLE = support_table.read()
# These were once misread, or are written with other primitives in JAX 0.12 than in 0.10.
DELICATE = [
    "x.at[i].apply",
    *(f"jax.numpy.{name}" for name in ("argmax", "mean", "modf", "searchsorted", "sinc")),
    *(f"jax.scipy.{name}" for name in ("special.factorial", "stats.norm.cdf")),
]
SAMPLE = random.Random(0).sample([name for name in sorted(TABLE) if "scipy" not in name], 6)


def examine(name):
    with differential.as_a_user_would():
        return differential.examine(name)


@pytest.mark.parametrize("name", sorted({*DELICATE, *SAMPLE} & set(public_functions())))
def test_a_function_agrees_with_jax_wherever_the_table_promises_it(name):
    readers, faults = examine(name)
    assert faults + differential.broken_promises(name, readers, TABLE) == []


def test_a_wrong_rule_and_a_lost_one_are_both_caught(monkeypatch):
    rules = operations.ELEMENTWISE[REAL]
    monkeypatch.setitem(rules, "neg", np.frompyfunc(lambda x: -x * (1 + 1e-7), 1, 1))
    assert any("float64, balls" in fault for fault in examine("jax.lax.neg")[1])
    monkeypatch.delitem(rules, "neg")
    assert differential.broken_promises("jax.lax.neg", examine("jax.lax.neg")[0], TABLE)


def test_the_manual_lists_what_the_table_does():
    assert support_table.PAGE.read_text("utf-8") == support_table.page_for(TABLE)
