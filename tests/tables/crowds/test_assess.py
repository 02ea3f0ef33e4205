import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import wvjax
from tests.tables.simulated import as_frame, crowd

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture(scope="module")
def judges():
    return wvjax.assess(EXAMPLES / "synthetic_judges.csv")


@pytest.fixture(scope="module")
def frame():
    return pd.read_csv(EXAMPLES / "synthetic_judges.csv", index_col="item")


def test_the_example_is_what_its_generator_writes():
    rows = runpy.run_path(str(EXAMPLES / "make_synthetic_judges.py"))["rows"]()
    lines = (EXAMPLES / "synthetic_judges.csv").read_text().splitlines()
    assert [line.split(",") for line in lines] == rows


def test_counts_and_records(judges, frame):
    votes, known = frame.drop(columns="truth"), frame.dropna(subset="truth")
    assert (judges.items, judges.voters, judges.labelled) == (1000, 7, 900)
    assert judges.votes == votes.count().sum()
    right, seen = known[votes.columns].eq(known["truth"], axis=0), known[votes.columns].notna()
    lead = 2 * right.sum(axis=1) - seen.sum(axis=1)
    assert judges.majority_error == pytest.approx((lead < 0).mean() + (lead == 0).mean() / 2)
    rows = judges.by_voter.loc[votes.columns]
    k, m, yes = right.sum(), seen.sum(), known["truth"] == "yes"
    expected = {
        "right": k,
        "competence": k / m,
        "on_yes": right[yes].sum() / seen[yes].sum(),
        "on_no": right[~yes].sum() / seen[~yes].sum(),
        "low_confidence": k / m - 0.5,
        "high_confidence": np.log(k / (m - k)),
        "bayes": np.log((k + 1) / (m - k + 1)),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(rows[name], values, rtol=1e-12, err_msg=name)
    np.testing.assert_allclose(binom.cdf(k, m, rows["upper"]), 0.025)
    np.testing.assert_allclose(binom.sf(k - 1, m, rows["lower"]), 0.025)
    assert judges.by_voter.index[[0, -1]].tolist() == ["careful", "contrary"]


def test_the_planted_faults_are_found_and_the_bound_is_binomial(judges):
    violated = {name for name, finding in judges.assumptions.items() if finding.violated}
    assert violated == {"independence", "equal_on_both_classes"}
    assert "'echo' and 'hasty'" in judges.warnings[0]
    advice = judges.recommendation
    assert (advice.fitted_on, advice.held_out) == (600, 300)
    assert binom.cdf(advice.mistakes, 300, advice.bound) == pytest.approx(0.05)


def test_layout_and_order_change_nothing(judges, frame):
    long = frame.reset_index().melt(["item", "truth"], var_name="worker", value_name="label")
    assert wvjax.assess(long.sample(frac=1, random_state=0)).to_dict() == judges.to_dict()


def test_decisions_follow_the_published_weights(judges, frame):
    advice = json.loads(json.dumps(judges.to_dict(), allow_nan=False))["recommendation"]
    lead = advice["bias"] + sum(
        frame[row["voter"]].map({"yes": row["if_yes"], "no": row["if_no"]}).fillna(0)
        for row in advice["weights"]
    )
    decided = judges.decide()
    assert decided.index.equals(frame.index)
    assert decided["decision"].tolist() == np.where(lead > 0, "yes", "no").tolist()
    np.testing.assert_allclose(decided["margin"], abs(lead))
    pd.testing.assert_frame_equal(judges.decide(frame.iloc[:3, -2::-1]), decided[:3])


def test_new_votes(judges):
    def decision(votes, **options):
        return judges.decide(votes, **options)["decision"].tolist()

    assert decision({"careful": "YES", "hasty": "no"}) == ["yes"]
    assert decision({"contrary": True}) == ["no"]
    assert decision({"careful": "yes", "hasty": "no"}, rule="majority") == [None]
    assert decision({"new": "yes", "careful": "no", "newer": True}, rule="majority") == ["yes"]
    assert decision({"hasty": "no", "steady": "yes", "echo": "no"}, rule="best_voter") == ["yes"]
    assert decision({"careful": ["no", "?"], "echo": ["yes", None]}, abstain="?") == ["no", None]
    with pytest.warns(UserWarning, match="count for nothing: 'new'"):
        assert decision({"careful": "no", "new": "yes"}) == ["no"]
    for votes, options, message in [
        ({"new": "yes"}, {}, "none of the voters 'new' was assessed"),
        ({"careful": "yse", "hasty": "no"}, {}, "third label"),
        (None, {"rule": "best"}, "one of majority"),
    ]:
        with pytest.raises(ValueError, match=message):
            judges.decide(votes, **options)


def test_new_votes_are_read_as_the_assessed_ones_were():
    table = {"key": [1, 0, 1], "set": [1, 0, 1], "a": [0, 1, 1], "b": [0, 1, 0], "c": [1, 0, 0]}
    found = wvjax.assess(table, columns={"truth": "key"}, ignore="set")
    assert found.decide(table, rule="majority").equals(found.decide(rule="majority"))
    found = wvjax.assess({"item": [0] * 3, "voter": ["gold", "model", "vote"], "vote": [1, 0, 1]})
    assert found.decide({"gold": 1, "model": 1, "vote": 1}, rule="majority")["margin"][0] == 3


def test_with_no_truth_no_error_is_promised():
    grid, truth = crowd(np.random.default_rng(0), 1500, [0.95, 0.7, 0.6, 0.6, 0.6, 0.2])
    found = wvjax.assess(as_frame(grid))
    assert (found.majority_error, found.recommendation.bound, found.by_rule.empty) == (
        None,
    ) * 2 + (True,)
    assert found.to_dict()["competences_from"] == "dawid_skene"
    assert "Dawid-Skene" in repr(found)
    assert found.by_voter.index[[0, -1]].tolist() == ["v0", "v5"]
    assert (found.decide()["decision"] == np.where(truth > 0, "yes", "no")).mean() > 0.93


def test_with_no_truth_short_records_decide_nearly_as_well_as_their_majority():
    grid, truth = crowd(np.random.default_rng(0), 600, [0.8] * 500, seen=0.01)
    found = wvjax.assess(as_frame(grid))
    wrong = (found.decide()["decision"] != np.where(truth > 0, "yes", "no")).mean()
    assert wrong < np.mean(1 - np.sign(grid.sum(axis=1)) * truth) / 2 + 0.03
    assert "--rule majority" in found.notes[-1]
    assert "no error is promised" in found.warnings[0]


@pytest.mark.parametrize(
    ("grid", "truth"),
    [
        ([[1, -1]], [1]),
        ([[1], [-1]], [1, -1]),
        ([[1, -1], [1, 1], [-1, 1]], [1, 1, 1]),
        ([[1, 0], [0, -1], [0, 0]], [1, 0, -1]),
        ([[1, -1, 1], [-1, 1, -1]] * 20, [1, -1] * 20),
    ],
)
def test_degenerate_tables_get_a_report(grid, truth):
    found = wvjax.assess(as_frame(np.array(grid), np.array(truth)))
    json.dumps(found.to_dict(), allow_nan=False)
    assert "nan" not in repr(found)
    assert 0 < found.recommendation.bound <= 1
    assert found.by_rule["observed"].between(0, 1).all()
    assert found.by_rule["predicted"][:5].between(0, 1).all()
    assert len(found.decide()) == len(grid)


def test_a_notebook_shows_names_as_text():
    found = wvjax.assess({"<b>x</b>": [1, 0, 1], "a": [1, 0, 0], "truth": [1, 0, 1]})
    assert "&lt;b&gt;x" in found._repr_html_()
    assert "<b>" not in found._repr_html_()


@pytest.mark.parametrize(
    ("votes", "options", "message"),
    [
        ("votes.csv", {"delta": 95}, "95% is 0.05"),
        (np.ones((2, 2)), {}, "a path or a pandas DataFrame, not ndarray"),
        ("forest.npz", {"truth": "truth.csv"}, "--truth is for a table"),
    ],
)
def test_bad_arguments(votes, options, message):
    with pytest.raises(ValueError, match=message):
        wvjax.assess(votes, **options)
