import wvjax
from wvjax.checking import workers

NAMES = ["threshold_as_printed", "majority_rate_as_printed"]


def test_workers_give_the_same_results_in_the_order_asked(monkeypatch):
    own = wvjax.claim(n=wvjax.Integer(1, 9))(lambda n: (n, 5))
    claims = [NAMES[0], own, NAMES[1]]
    here = wvjax.verify(claims, seed=2)
    started, start = [], workers._worker
    monkeypatch.setattr(workers, "_worker", lambda: started.append(1) or start())
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    monkeypatch.setattr(workers, "_CLAIMS_PER_WORKER", 1)
    assert wvjax.verify(claims, seed=2) == here
    assert len(started) == 2
