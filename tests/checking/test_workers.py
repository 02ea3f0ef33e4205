import os
import time

import pytest

import wvjax
from wvjax.checking import workers
from wvjax.checking.claim_files import claims_in

NAMES = ["threshold_as_printed", "majority_rate_as_printed"]
CLAIMS = """
import os
from wvjax import Each, Integer, claim

print("loading")

@claim(n=Integer(1, 9))
def in_a_worker(n):
    print("tracing")
    return n + os.getpid() * (os.getpid() != {parent}), 9

@claim(n=Integer(1, 9), f=Each(lambda n: n + 1))
def with_a_value_that_cannot_be_sent(n, f):
    return f(n), n

@claim(n=Integer(1, 9))
def untraceable(n):
    return (n, 1) if n else (n, 2)
"""


@pytest.fixture
def worker_first(monkeypatch):
    """One worker, who is left to take every claim that it can."""
    results = workers._Jobs.results

    def after_the_worker(jobs):
        deadline = time.monotonic() + 300
        while not jobs._waiting.empty():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return results(jobs)

    monkeypatch.setattr(workers._Jobs, "results", after_the_worker)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "_CLAIMS_PER_PROCESS", 1)
    monkeypatch.setattr(workers.jax, "default_backend", lambda: "cpu")
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")


def test_workers_give_the_same_results_in_the_order_asked(worker_first):
    own = wvjax.claim(n=wvjax.Integer(1, 9))(lambda n: (n, 5))
    claims = [NAMES[0], own, NAMES[1]]
    assert wvjax.verify(claims, seed=2) == tuple(wvjax.verify(one, seed=2) for one in claims)


def test_a_file_is_shared_and_what_a_worker_cannot_answer_is_done_here(worker_first, tmp_path):
    path = tmp_path / "claims.py"
    path.write_text(CLAIMS.format(parent=os.getpid()), "utf-8")
    claims = claims_in(path)
    results = workers.side_by_side(claims, 0, 1)
    assert wvjax.verify(claims[0]).verdict == "holds"
    assert next(results)[1].verdict == "refuted"
    assert next(results)[1].witness["f"](1) == 2
    with pytest.raises(ValueError, match="untraceable cannot be traced"):
        next(results)
