"""Nearly every ensemble here has the same number of voters, so that each bound compiles once."""

import itertools

import jax
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import binom

from tests.pacbayes import plain
from wvjax import Real, claim, verify
from wvjax.pacbayes import (
    METHODS,
    Statistics,
    bound,
    certificate,
    optimize,
    predict,
    statistics,
)

VOTERS = 6
UNIFORM = np.full(VOTERS, 1 / VOTERS)
PATTERNS = np.array(list(itertools.product([False, True], repeat=VOTERS))).T
PAIRWISE = METHODS[1:]


def mixture(*kinds):
    """The law of the patterns of mistakes, when voters are independent given an example's kind."""
    rates = [(share, np.broadcast_to(rate, VOTERS)[:, None]) for share, rate in kinds]
    return sum(share * np.where(PATTERNS, r, 1 - r).prod(axis=0) for share, r in rates)


LAWS = {
    "shared hard examples": mixture((0.9, np.linspace(0.01, 0.08, VOTERS)), (0.1, 0.7)),
    "cancelling": mixture(*((1 / VOTERS, 0.03 + 0.9 * row) for row in np.eye(VOTERS))),
    "some worse than chance": mixture((0.9, [0.02, 0.04, 0.9, 0.9, 0.95, 0.95]), (0.1, 0.6)),
    "all worse than chance": mixture((0.5, 0.7), (0.5, 0.95)),
    # Half of the voters are wrong together, or none is: every oracle bound is then an equality.
    "tight": mixture((0.8, 0), (0.1, [1, 1, 1, 0, 0, 0]), (0.1, [0, 0, 0, 1, 1, 1])),
}


def draw(law, examples, random):
    wrong = PATTERNS[:, random.choice(len(law), examples, p=law)]
    return wrong, random.random(wrong.shape) < 0.7


def stats_of(wrong, mask):
    return statistics(wrong, np.zeros(wrong.shape[1], bool), mask)


def ensemble(name, examples=3000):
    return stats_of(*draw(LAWS[name], examples, np.random.default_rng(0)))


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize(("examples", "delta"), [(25, 0.5), (700, 0.05), (8000, 1e-6)])
def test_bounds_are_those_of_brute_force(name, examples, delta):
    random = np.random.default_rng(examples)
    wrong, mask = draw(LAWS[name], examples, random)
    rho, prior = random.dirichlet(3 * np.ones(VOTERS), 2)
    stats = stats_of(wrong, mask)
    found = {m: float(bound(stats, m, rho, prior=prior, delta=delta)) for m in METHODS}
    assert found == pytest.approx(plain.bounds(wrong, mask, rho, prior, delta), rel=1e-9)


def test_the_mu_grid_is_paid_for():
    wrong, mask = draw(LAWS["cancelling"], 3000, np.random.default_rng(0))
    expected = plain.bounds(wrong, mask, UNIFORM, UNIFORM, mu_points=100)["ccpbb"]
    stats = stats_of(wrong, mask)
    assert bound(stats, "ccpbb") < bound(stats, "ccpbb", mu_points=100) == pytest.approx(expected)


def test_the_best_of_several_splits_delta():
    stats, names = ensemble("cancelling"), ["fo", "tnd", "cctnd"]
    each = {name: float(bound(stats, name, delta=0.05 / 3)) for name in names}
    record = certificate(stats, names)
    assert record.bound == bound(stats, [*names, "fo"]) == min(each.values())
    assert record.method == min(each, key=each.get)
    best = optimize(stats, names)
    assert best.bound == min(optimize(stats, name, delta=0.05 / 3).bound for name in names)
    assert best.delta == 0.05


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", LAWS)
def test_optimize_returns_the_bound_at_its_weights(name, method):
    stats = ensemble(name)
    for prior in (None, [0.01, 0.04, 0.15, 0.2, 0.2, 0.4], [0, 0.5, 0.5, 0, 0, 0]):
        best = optimize(stats, method, prior=prior)
        assert best.converged
        assert best.bound == bound(stats, method, best.rho, prior=prior)
        assert best.bound <= bound(stats, method, prior=prior)
        assert best.bound <= bound(stats, method, prior, prior=prior)
    assert best.rho[[0, 3, 4, 5]].sum() == 0


@pytest.mark.parametrize("method", METHODS)
def test_optimize_matches_a_peer_even_from_a_vacuous_start(method):
    for name in ("shared hard examples", "some worse than chance"):
        stats = ensemble(name, 20_000)
        peer = minimize(
            lambda x, stats=stats: float(bound(stats, method, softmax(x))),
            [2.0, 2, 0, 0, 0, 0],
            method="SLSQP",
            tol=1e-9,
        )
        assert optimize(stats, method).bound <= peer.fun + 1e-6 < 0.9
    assert bound(stats, method) == 1


def test_a_search_that_is_cut_short_says_so():
    record = optimize(ensemble("shared hard examples"), "tnd", max_steps=1)
    assert record.converged is False
    assert "did not converge" in repr(record)


@pytest.mark.parametrize("name", LAWS)
def test_coverage(name):
    law, random, trials, delta = LAWS[name], np.random.default_rng(1), 20, 0.1
    failures = np.zeros((len(METHODS), 2), int)
    for _ in range(trials):
        stats = stats_of(*draw(law, 1500, random))
        for row, method in zip(failures, METHODS, strict=True):
            records = [make(stats, method, delta=delta) for make in (certificate, optimize)]
            # Ties count as errors, which is the harder direction.
            row += [law[r.rho @ PATTERNS >= 0.5 - 1e-12].sum() > r.bound + 1e-12 for r in records]
    assert failures.max() <= delta * trials


def test_coverage_where_the_bounds_are_tight_is_summed_over_all_samples():
    # Three voters err together on a tenth of the examples, and tie the vote. A bound that
    # forgot its confidence term would fail about half of the time.
    n, error, delta = 800, 0.1, 0.1
    counts = np.arange(55, 106)
    chances = binom.pmf(counts, n, error)
    samples = [np.outer([1, 1, 1, 0, 0, 0], np.arange(n) < k).astype(bool) for k in counts]
    for method in METHODS:
        values = np.array([bound(stats_of(x, None), method, delta=delta) for x in samples])
        assert values[counts == 80] < 1
        assert 1 - chances[values >= error].sum() <= delta


@pytest.mark.parametrize("method", METHODS)
def test_voters_worse_than_chance_get_a_vacuous_certificate(method):
    record = certificate(ensemble("all worse than chance"), method)
    assert (record.bound, record.vacuous, record.contradictory) == (1, True, False)
    assert "vacuous" in repr(record)
    stats = ensemble("cancelling")
    assert not certificate(stats, method).vacuous
    assert bound(stats, method, prior=np.eye(VOTERS)[0]) == 1


@pytest.mark.parametrize("method", ["ctd", "cctnd"])
def test_contradictory_statistics_are_flagged(method):
    # Each voter errs only where it alone is held out, so pairs look far better than voters.
    alone = np.repeat(np.eye(VOTERS, dtype=bool), 40_000, axis=1)
    shared = stats_of(np.zeros((VOTERS, 60_000), bool), None)
    record = certificate(stats_of(alone, alone) + shared, method)
    assert (record.bound, record.contradictory) == (1, True)
    assert "contradict" in repr(record)


@pytest.mark.parametrize("method", METHODS)
def test_perfect_voters_and_the_smallest_sample(method):
    perfect = optimize(stats_of(np.zeros((VOTERS, 5000), bool), None), method)
    assert perfect.converged
    assert 0 < perfect.bound < 0.05
    assert optimize(stats_of(np.zeros((VOTERS, 2), bool), None), method).vacuous


def test_batches_gradients_and_traced_statistics():
    stats, random = ensemble("cancelling"), np.random.default_rng(0)
    rhos = random.dirichlet(30 * np.ones(VOTERS), 3)
    expected = [[bound(stats, "tnd", rho, delta=d) for rho in rhos] for d in (0.01, 0.1)]
    np.testing.assert_allclose(bound(stats, "tnd", rhos, delta=[[0.01], [0.1]]), expected, 1e-13)
    compiled = jax.jit(jax.value_and_grad(lambda rho, stats: bound(stats, "tnd", rho)))

    def traced(rho, stats):
        return jax.device_get(compiled(rho, stats))

    nudge = 1e-6 * (rhos[1] - rhos[0])
    change = bound(stats, "tnd", rhos[0] + nudge) - bound(stats, "tnd", rhos[0] - nudge)
    assert traced(rhos[0], stats)[1] @ nudge == pytest.approx(float(change) / 2, rel=1e-5)
    assert np.isfinite(traced(np.eye(VOTERS)[0], stats)[1]).all()
    empty = Statistics(*np.zeros((3, VOTERS, VOTERS), int))
    for value, slope in (traced(2 * rhos[0], stats), traced(rhos[0], empty)):
        assert np.isnan([value, *slope]).all()


@pytest.mark.parametrize("method", ["cctnd", "ccpbb"])
def test_float32_stays_float32(method):
    rho = UNIFORM.astype(np.float32)
    lowered = jax.jit(lambda stats, rho: bound(stats, method, rho)).lower(ensemble("tight"), rho)
    assert "f64" not in lowered.as_text()


def test_a_record_does_not_depend_on_the_float_type_of_its_weights():
    stats, weights = ensemble("cancelling"), [0.125] * 4 + [0.25] * 2
    for make, name in ((certificate, "rho"), (optimize, "prior")):
        single, double = (make(stats, "cctnd", **{name: x}) for x in (np.float32(weights), weights))
        assert (single.bound, single.delta) == (double.bound, 0.05)


def test_balls_confirm_a_bound_inside_a_claim():
    stats = ensemble("cancelling")

    @claim(delta=Real(0.01, 0.1), points=16)
    def too_hopeful(delta):
        return bound(stats, ["cctnd", "ccpbb"], delta=delta), 0.01

    result = verify(too_hopeful)
    assert result.verdict == "refuted"
    expected = float(bound(stats, ["cctnd", "ccpbb"], **result.witness))
    assert result.tightest.lhs == pytest.approx(expected, rel=1e-12)


def test_pairs_need_examples_in_common():
    mask = np.ones((VOTERS, 300), bool)
    mask[1, :150] = mask[4, 150:] = False
    stats = stats_of(np.zeros_like(mask), mask)
    assert bound(stats, "fo") < 0.1
    for method, call in itertools.product(PAIRWISE, (bound, optimize)):
        with pytest.raises(ValueError, match="voters 1 and 4 have no held-out example in common"):
            call(stats, method)
    with pytest.raises(ValueError, match="only one held-out example in common"):
        bound(stats + stats_of(np.zeros((VOTERS, 1), bool), None), "ccpbb")
    mask[2] = False
    with pytest.raises(ValueError, match="voter 2 has no held-out example"):
        bound(stats_of(np.zeros_like(mask), mask), "fo")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rho": np.ones(VOTERS)}, "rho must lie on the simplex, but its weights sum to 6"),
        ({"rho": [-0.5, 1.5, 0, 0, 0, 0]}, r"rho\[0\] is -0.5"),
        ({"rho": [0.5, 0.5]}, "2 weights, but there are 6 voters"),
        ({"prior": np.zeros(VOTERS)}, "prior must lie on the simplex"),
        ({"rho": [UNIFORM, UNIFORM]}, "for a batch"),
        ({"delta": 95}, "delta is 95"),
        ({"delta": 0}, "delta is 0"),
        ({"method": "TND"}, "method must be one of 'fo'"),
        ({"method": []}, "method must be one of"),
        ({"mu_points": 0}, "mu_points"),
        ({"stats": np.eye(3)}, "stats must come from"),
        ({"stats": Statistics([[1]], [[0]], [[9]])}, "arrays of counts"),
        ({"stats": Statistics(*np.reshape([-1, 0, 9], (3, 1, 1)))}, "none negative"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        certificate(**{"stats": ensemble("tight", 50), "method": "tnd", **options})


def test_the_optimised_vote_beats_its_bound_and_the_plain_majority():
    law = LAWS["some worse than chance"]
    best = optimize(ensemble("some worse than chance"), "cctnd")
    assert law @ predict(PATTERNS, best.rho) < best.bound < law @ predict(PATTERNS)
