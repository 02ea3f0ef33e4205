"""More than two classes, and the tables that must not be mistaken for them."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from tests.tables.simulated import noisy
from wvjax.tables.reading import vote_table
from wvjax.tables.reading.vote_table import read_votes

PETS = np.array(["cat", "dog", "horse", "rabbit"])


def judged(words=PETS, items=200, p=0.7):
    rng = np.random.default_rng(0)
    truth = rng.integers(len(words), size=items)
    votes = {f"judge_{x}": np.array(words)[noisy(rng, truth, p, len(words))] for x in "abc"}
    return pd.DataFrame({"item": range(items), **votes, "truth": np.array(words)[truth]})


def with_cell(frame, word, rows=(7,)):
    frame = frame.astype(object)
    frame.loc[list(rows), "judge_b"] = word
    return frame


def remedy(votes, **options):
    with pytest.raises(ValueError, match="--") as caught:
        read_votes(votes, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "words", [PETS, list("FNTYZ"), [0, 1, 2], list(range(1, 13)), ["maybe", "no", "yes"]]
)
@pytest.mark.parametrize("dropped", [[], ["item"], ["truth"], ["item", "truth"]])
def test_any_classes_wide_or_long(words, dropped):
    wide = judged(words)
    long = wide.melt(["item", "truth"], var_name="voter", value_name="vote")
    for frame in (wide.drop(columns=dropped), long.drop(columns=list(set(dropped) - {"item"}))):
        table = read_votes(frame)
        assert (list(table.labels.words), table.notes, table.warnings) == (list(words), [], [])
        assert np.array(words)[table.votes.said].tolist() == wide.iloc[:, 1:4].stack().tolist()


@pytest.mark.parametrize(
    ("words", "slip"),
    [(PETS, x) for x in ("rabit", "hrose", "dog.", "cag", "?", "**cat**")]
    + [(["no", "yes"], "yse"), ([0, 1], "11")],
)
def test_a_slip_stops_the_run_unless_it_is_declared_a_class(words, slip):
    frame = with_cell(judged(words), slip)
    message = remedy(frame)
    assert f"row 7: {slip!r} in column 'judge_b'" in message
    (classes,) = shlex.split(message.partition("--classes")[2])
    assert set(read_votes(frame, classes=classes).labels.words) == {*words, slip}
    assert read_votes(frame, abstain=slip).votes.classes == len(words)


def test_rare_classes_and_likely_abstentions_are_pointed_out():
    assert (
        "rare, and each was read as a class: 'zebra'"
        in read_votes(with_cell(judged(), "zebra")).warnings[0]
    )
    unsure = with_cell(judged(["no", "yes"]), "unsure", range(40))
    assert re.search("'unsure'.*--abstain", read_votes(unsure).warnings[0])
    dialect = judged().replace({"judge_a": {"dog": "hound"}})
    assert "one voter only, and was read as a class: 'hound'" in read_votes(dialect).warnings[0]
    confirmed = with_cell(judged(), "bat")
    confirmed.loc[7, "truth"] = "bat"
    assert (read_votes(confirmed).votes.classes, read_votes(confirmed).warnings) == (5, [])
    graded = judged(["mild", "none", "severe"])
    assert "--classes mild,severe,none" in read_votes(graded).notes[0]
    assert read_votes(graded, classes="mild,severe,none").votes.classes == 3


@pytest.mark.parametrize("words", [[0, 1], PETS])
@pytest.mark.parametrize("dropped", [[], ["truth"]])
@pytest.mark.parametrize(
    "values", [["train", "test"], ["one"], [1, 2, 3, 4, 5], np.arange(200) / 7]
)
def test_a_column_of_something_else_adds_no_classes(words, dropped, values):
    frame = judged(words).drop(columns=dropped).assign(extra=np.resize(values, 200))
    assert re.findall(r"--ignore '(\w+)'", remedy(frame)) == ["extra"]


def test_columns_of_confidences_add_no_classes():
    rng = np.random.default_rng(0)
    frame = judged([0, 1]).drop(columns="truth")
    frame[["sure_a", "sure_b"]] = rng.integers(1, 6, (200, 2))
    assert re.findall(r"--ignore '(\w+)'", remedy(frame)) == ["sure_a", "sure_b"]


@pytest.mark.parametrize("voters", [list("pqr"), [0, 1, 2]])
def test_a_long_table_with_no_usual_names_is_not_taken_for_a_wide_one(voters):
    said = np.random.default_rng(0).integers(3, size=90)
    message = remedy({"item": np.arange(90) // 3, "who": voters * 30, "said": said})
    assert re.search(r"--\w+", message)[0] == "--columns"


def test_the_first_voter_of_a_tiny_table_is_not_taken_for_its_items():
    votes = {"a": ["cat", "dog", "eel"], "b": ["dog", "dog", "eel"], "c": ["cat", "eel", "eel"]}
    assert read_votes(votes).voters == ["a", "b", "c"]


def test_a_column_that_scores_the_majority_is_refused():
    frame = judged([0, 1])
    frame["ok"] = (frame.iloc[:, 1:4].sum(axis=1) > 1) == frame["truth"]
    assert remedy(frame).endswith("--ignore 'ok'")


def test_truths_in_other_labels_add_no_classes():
    frame = judged([0, 1])
    with pytest.raises(ValueError, match=r"is for '2', which many truths are|labels of its own"):
        read_votes(frame.assign(truth=frame["truth"] + 1))


def test_the_limits_on_classes(monkeypatch):
    with pytest.raises(ValueError, match=r"101 labels .* the limit is 100 classes"):
        read_votes(judged(range(101), items=2000))
    monkeypatch.setattr(vote_table, "MAX_WEIGHTS", 32)
    with pytest.raises(ValueError, match="with 4 classes, has more than 2 voters"):
        read_votes(judged())
    with pytest.raises(ValueError, match="different labels"):
        read_votes(judged(), classes="cat,CAT")


@pytest.mark.parametrize("words", [[0, 1], ["bad", "good"], PETS])
@pytest.mark.parametrize(("name", "score"), [("{}_correct", np.equal), ("{} (x)", np.not_equal)])
def test_a_column_that_scores_a_voter_is_refused(words, name, score):
    frame = judged(words)
    scores = {name.format(x): score(frame[x], frame["truth"]) for x in ("judge_a", "judge_c")}
    leaky = pd.concat([pd.DataFrame(scores), frame], axis=1)
    assert re.findall(r"--ignore '(.+?)'", remedy(leaky)) == list(scores)
    assert "gives the truth away" in remedy(
        leaky.drop(columns="truth"), truth=frame[["item", "truth"]]
    )
    assert len(read_votes(leaky, ignore=list(scores)).voters) == 3


@pytest.mark.parametrize("name", ["golden", "human_label", "expert_label", "Human"])
def test_a_column_that_may_be_the_truth_is_flagged(name):
    frame = judged([0, 1])
    assert (
        f"suggest otherwise: {name!r}"
        in read_votes(frame.rename(columns={"truth": name})).warnings[0]
    )
    assert (
        "without one exception: 'copy'" in read_votes(frame.assign(copy=frame["truth"])).warnings[0]
    )
    assert not read_votes(frame.rename(columns=lambda x: x.replace("judge", "human"))).warnings


@pytest.mark.parametrize(("items", "voters"), [(200, 20), (40, 40), (30, 90)])
def test_truths_that_fit_the_voters_are_refused(items, voters, tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=items)
    item, voter = np.nonzero(rng.random((items, voters)) < 0.4)
    np.savetxt(
        path := tmp_path / "votes", np.c_[item, voter, noisy(rng, truth[item], 0.85, 2)], "%d,%d,%d"
    )
    options = {"truth": dict(enumerate(truth))}
    assert "exchange item and voter" in remedy(path, columns="voter,item,vote", **options)
    assert read_votes(path, columns="item,voter,vote", **options).votes.known.all()
    orders = re.search(r"pass --columns (\S+) if column (\d) names the items", remedy(path))
    assert orders[1].split(",").index("item") == int(orders[2]) - 1


# A platform's names for its columns, and what each column holds.
EXPORTS = {
    "annotation_id annotator created_at id lead_time sentiment text": (
        "row voter date item noise vote text"
    ),
    "HITId HITTypeId AssignmentId WorkerId AssignmentStatus Answer.cat.label": (
        "item date row voter status vote"
    ),
    "INPUT:image OUTPUT:result GOLDEN:result ASSIGNMENT:task_id ASSIGNMENT:worker_id": (
        "text vote truth item voter"
    ),
    "id task_ref worker_code chosen": "row item voter vote",
}


@pytest.mark.parametrize("names", EXPORTS)
@pytest.mark.parametrize("words", [["no", "yes"], PETS])
def test_the_remedy_for_a_platforms_export_reads_it_rightly(names, words):
    long = judged(words, items=30).melt(["item", "truth"], var_name="voter", value_name="vote")
    rng = np.random.default_rng(0)
    long = long.assign(
        row=range(90),
        date="2024-01-01",
        noise=rng.random(90),
        text=long["item"].map("{}.jpg".format),
    )
    long["status"] = rng.choice(["Approved", "Rejected"], 90)
    export = long[EXPORTS[names].split()].set_axis(names.split(), axis=1)
    message = remedy(export)
    assert not re.search("--abstain|--ignore", message)
    assert all(repr(name) in message for name in names.split())
    table = read_votes(export, columns=re.search(r"--columns (item=\S+)", message)[1])
    np.testing.assert_array_equal(
        table.votes.said, read_votes(long[["item", "voter", "vote"]]).votes.said
    )
    assert table.votes.known.all() == ("truth" in EXPORTS[names])


@pytest.mark.parametrize(("revotes", "said"), [("first", [1, 0]), ("last", [0, 0])])
def test_a_changed_vote(revotes, said):
    votes = {"item": [1, 2, 1, 1], "voter": ["a"] * 4, "vote": ["yes", "no", "yes", "no"]}
    assert "--revotes last" in remedy(votes)
    table = read_votes(votes, revotes=revotes)
    assert table.votes.said.tolist() == said
    assert f"the {revotes} row counts: 1." in table.notes[0]


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b'[{"item": 1, "a": "yes"}, {"item": 2, "a": "no"}]', "JSON"),
        (b'\xef\xbb\xbf{"item": 1}\n{"item": 2}\n', "JSON"),
        (b'{\n  "a": [1, 0]\n}', "JSON"),
        (b"PAR1\x15\x04", "a Parquet file"),
        (b"PK\x03\x04", "a workbook"),
    ],
)
def test_other_formats_are_named(data, kind, tmp_path):
    (tmp_path / "votes").write_bytes(data)
    with pytest.raises(ValueError, match=f"is {kind}.*data frame"):
        read_votes(tmp_path / "votes")
