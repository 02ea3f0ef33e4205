"""Few truths, unequal panels and more classes, on crowds whose every truth the test knows."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import rosen, rosen_der

import wvjax
from tests.tables.simulated import as_frame, as_sample, as_votes, crowd, noisy
from wvjax.tables.crowds import assumptions, sampling, thinning, validation
from wvjax.tables.crowds.descent import minimize
from wvjax.tables.crowds.rules import fit, records, tally
from wvjax.tables.crowds.semi_supervised import learn

PETS = np.array(["cat", "dog", "eel"], object)


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(validation, "_MOST_REPEATS", 1)
    monkeypatch.setattr(assumptions, "_SHUFFLES", 9)


def error(found, truth):
    return np.mean(found.decide()["decision"] != np.where(truth > 0, "yes", "no"))


def first(truth, count):
    return np.where(np.arange(len(truth)) < count, truth, 0)


def seen_by(rng, sizes, voters):
    return rng.random((len(sizes), voters)).argsort(axis=1) < np.array(sizes)[:, None]


def test_larger_panels_on_the_truths_are_thinned():
    rng = np.random.default_rng(0)
    grid, truth = crowd(rng, 1300, [0.75] * 40)
    found = wvjax.assess(
        as_frame(grid * seen_by(rng, [25] * 300 + [3] * 1000, 40), first(truth, 300))
    )
    of_three = 0.25**3 + 3 * 0.25**2 * 0.75
    assert found.majority_error < 0.02
    assert found.by_rule.loc["majority", ["observed", "predicted"]].tolist() == pytest.approx(
        [of_three] * 2, abs=0.04
    )
    assert error(found, truth) < found.recommendation.bound < 0.3
    assert "25 votes each on average, against 3" in found.warnings[0]


def test_thinning_matches_the_sizes_and_leaves_like_panels_alone():
    rng = np.random.default_rng(0)
    grid, truth = crowd(rng, 2000, [0.75] * 12)

    def thinned(sizes):
        known, _, unknown = as_sample(as_votes(grid * seen_by(rng, sizes, 12), first(truth, 500)))
        return thinning.thinned(known, unknown, list("abcdefghijkl"), rng)

    rest = rng.choice([1, 9], 1500, p=[0.1, 0.9])
    sizes = np.concatenate([x.per_item() for x in thinned([9] * 500 + [*rest]).draws])
    assert set(sizes) == {1, 9}
    assert np.mean(sizes == 1) == pytest.approx(np.mean(rest == 1), abs=0.01)
    assert not any(thinned(rng.integers(1, 12, 2000)).warnings for _ in range(20))


def test_an_expert_who_saw_only_the_truths_does_not_flatter_the_bound():
    grid, truth = crowd(np.random.default_rng(0), 1200, [0.97] + [0.7] * 5)
    grid[400:, 0] = grid[:400, 1] = 0
    found = wvjax.assess(as_frame(grid, first(truth, 400)))
    assert "far more often than on the rest: 'v0'" in found.warnings[0]
    assert found.recommendation.bound > error(found, truth) > 0.1
    grid[:400, 3:] = 0
    found = wvjax.assess(as_frame(grid, first(truth, 400)))
    assert found.recommendation.bound == 1
    assert "no bound, for the reason below" in " ".join(repr(found).split())
    assert "other voters than the rest" in found.warnings[0]
    assert "no bound" in found.plot().get_suptitle()


def test_a_few_awkward_truths_do_no_harm():
    grid, truth = crowd(np.random.default_rng(1), 300, [0.85] * 5)
    grid[:4], truth[:4] = [[1] * 5, [-1, -1, 1, -1, 1], [1, -1, -1, 1, -1], [-1, 1, -1, -1, 1]], 1
    few, none = (wvjax.assess(as_frame(grid, first(truth, count))) for count in (4, 0))
    assert few.recommendation.rule == "semi_supervised"
    assert error(few, truth) <= error(none, truth) + 0.004 < 0.06


def test_the_truths_correct_for_voters_who_echo_each_other():
    rng = np.random.default_rng(0)
    opinion, truth = crowd(rng, 1500, [0.65, 0.85, 0.85, 0.85])
    grid = np.c_[opinion[:, 1:], opinion[:, :1] * rng.choice([1, -1], (1500, 6), p=[0.95, 0.05])]
    rest = as_votes(grid[500:], truth[500:])

    def errors(truths):
        known, _, unknown = as_sample(as_votes(grid, first(truth, truths)))
        rules = learn(known, unknown).rule, fit("per_class", records(known))
        return [tally(rule, rest).losses(rest.truth).mean() for rule in rules]

    (none, _), (some, _), (many, naive) = map(errors, (0, 60, 500))
    # The best possible is the vote of the three who think for themselves, which errs 0.06.
    assert none > 0.3 > 0.2 > some > many
    assert many < 0.075 < 0.1 < naive


def test_the_descent_finds_a_known_minimum():
    point, value = minimize(lambda x: (rosen(x), rosen_der(x)), 2)
    assert (*point, value) == pytest.approx((1, 1, 0), abs=0.01)


@pytest.mark.parametrize("truths", [0, 6, 60])
def test_voters_who_only_ever_say_one_thing(truths):
    rng = np.random.default_rng(0)
    truth, own = rng.choice([-1, 1], 1000), np.array([1, 1, 1, -1, -1, -1])
    grid = own * (rng.random((1000, 6)) < np.where(own == truth[:, None], 0.4, 0.1))
    found, lead = wvjax.assess(as_frame(grid, first(truth, truths))), grid.sum(axis=1)
    agree = found.decide()["decision"] == np.where(lead > 0, "yes", "no")
    assert agree[lead != 0].mean() > 0.99
    assert "overturns many unanimous votes" in found.warnings[0]
    assert not found.idle_voters


def test_a_rare_class_does_not_make_the_estimate_suspect():
    grid, truth = crowd(np.random.default_rng(0), 1500, [0.8] * 40, yeses=0.1, seen=0.08)
    assert error(wvjax.assess(as_frame(grid)), truth) < 0.08


@pytest.fixture(scope="module")
def pets():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=900)
    votes = {
        "good": noisy(rng, truth, 0.85, 3),
        "fair": noisy(rng, truth, 0.6, 3),
        "muddled": noisy(rng, (truth + 1) % 3, 0.8, 3),
        "random": rng.integers(3, size=900),
        "stubborn": 0 * truth,
    }
    return pd.DataFrame({name: PETS[x] for name, x in (votes | {"truth": truth}).items()})


def test_three_classes(pets):
    found, votes = wvjax.assess(pets), pets.drop(columns="truth")
    tops = [
        [x for x, n in c.items() if n == max(c.values())] for c in map(Counter, votes.to_numpy())
    ]
    credit = [(truth in top) / len(top) for top, truth in zip(tops, pets["truth"], strict=True)]
    assert found.majority_error == pytest.approx(1 - np.mean(credit))
    assert found.decide(rule="majority")["decision"].tolist() == [
        top[0] if len(top) == 1 else None for top in tops
    ]
    expected = pd.crosstab(pets["truth"], pets["muddled"]).to_numpy().tolist()
    assert found.confusion.loc["muddled"].to_numpy().tolist() == expected
    # Only a confusion matrix can make use of a voter who mistakes one class for another.
    observed = found.by_rule["observed"]
    assert max(observed["per_class"], observed["semi_supervised"]) < observed["bayes"] - 0.02
    assert (found.decide()["decision"] != pets["truth"]).mean() < found.recommendation.bound < 0.17
    assert (found.best_voter, set(found.idle_voters)) == ("good", {"random", "stubborn"})
    report = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert (report["classes"], report["labels"], set(report["assumptions"])) == (
        3,
        [*PETS],
        {"independence"},
    )
    assert {row["voter"]: row["confusion"] for row in report["by_voter"]}["muddled"] == expected
    assert found.by_rule["predicted"].isna().all()
    assert repr(found).startswith("Recommended: ")
    assert "two classes only" in found.notes[0]
    assert len(found.plot().axes) == 4


def test_the_idle_are_found_with_no_truth(pets):
    found = wvjax.assess(pets.drop(columns="truth"))
    assert set(found.idle_voters) == {"random", "stubborn"}


def test_max_error_leaves_the_doubtful_items(pets):
    found = wvjax.assess(pets, max_error=0.06)
    chosen, decided = found.selection, found.decide()
    sure = decided["decision"].notna()
    assert sure.equals(decided["margin"] > chosen.min_margin)
    assert 0.4 < sure.mean() == pytest.approx(chosen.share, abs=0.06)
    assert (decided["decision"] != pets["truth"])[sure].mean() < chosen.bound == 0.06
    hopeless = wvjax.assess(pets[:90], max_error=0.001)
    assert hopeless.decide()["decision"].isna().all()
    assert "at least 2,995 such decisions" in " ".join(repr(hopeless).split())
    with pytest.raises(ValueError, match="needs the truth"):
        wvjax.assess(pets.drop(columns="truth"), max_error=0.1)


@pytest.mark.parametrize("picked", ["one class", "mistakes"])
def test_truths_that_were_picked_do_no_harm(picked):
    grid, truth = crowd(np.random.default_rng(0), 800, [0.85, 0.8, 0.75, 0.7, 0.7])
    wanted = truth > 0 if picked == "one class" else np.sign(grid.sum(axis=1)) != truth
    some = wvjax.assess(as_frame(grid, truth * (wanted & (wanted.cumsum() <= 45))))
    assert error(some, truth) < error(wvjax.assess(as_frame(grid)), truth) + 0.015
    assert "do not look like a random sample" in some.warnings[0]
    assert some.recommendation.bound > 0.9


def test_clear_test_items_give_no_bound_for_the_rest():
    rng = np.random.default_rng(0)
    clear, rest = crowd(rng, 200, [0.92] * 5), crowd(rng, 400, [0.7] * 5)
    grid, truth = map(np.concatenate, zip(clear, rest, strict=True))
    votes = as_frame(grid, first(truth, 200))
    found = wvjax.assess(votes)
    assert found.recommendation.bound == 1
    assert "two of their votes agree" in found.warnings[0]
    assert found.plot()._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="random sample"):
        wvjax.assess(votes, max_error=0.1)


@pytest.mark.parametrize(("truths", "competence", "yeses"), [(8, 0.7, 0.5), (40, 0.97, 0.04)])
def test_a_random_sample_is_seldom_doubted(truths, competence, yeses):
    rng = np.random.default_rng(0)
    doubted = 0
    for _ in range(200):
        grid, truth = crowd(rng, 300, [competence] * 3, yeses=yeses)
        known, _, unknown = as_sample(as_votes(grid, first(truth, truths)))
        doubted += len(sampling.doubts(known, unknown, ["no", "yes"]).warnings)
    assert doubted <= 4


def test_truths_rich_in_the_harder_class_keep_their_bound():
    grid, truth = crowd(np.random.default_rng(0), 900, [0.7] * 5, [0.9] * 5, yeses=0.2)
    balanced = np.where(truth > 0, (truth > 0).cumsum(), (truth < 0).cumsum()) <= 75
    found = wvjax.assess(as_frame(grid, truth * balanced))
    assert "of their votes are for 'yes'" in found.warnings[0]
    assert error(found, truth) < found.recommendation.bound < 0.35
