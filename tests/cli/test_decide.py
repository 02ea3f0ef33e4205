import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wvjax
from tests.tables.simulated import noisy
from wvjax.cli import main
from wvjax.tables.crowds.rules import RULES

VERSION_1 = Path(__file__).parents[1] / "data" / "rule_v1.json"
NEW = "item,ann,bo,cy\nx,cat,cat,dog\ny,skip,eel,\nz,,,\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new.csv").write_text(NEW)
    Path("rule.json").write_bytes(VERSION_1.read_bytes())
    return lambda command: (main(command.split()), *capsys.readouterr())


def table(items=60):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=items)
    competences = {"ann": 0.9, "bo": 0.7, "cy": 0.6, "truth": 1}
    columns = {name: noisy(rng, truth, p, 3) for name, p in competences.items()}
    return pd.DataFrame(columns, pd.Index([f"item {i}" for i in range(items)], name="item"))


def test_a_saved_rule_decides_as_the_assessment_did(run):
    long = table().reset_index().melt(["item", "truth"])
    long.to_csv("votes.csv", header=False, index=False)
    options = "--columns item,truth,voter,vote --max-error 0.3 --save saved.json --decisions a.csv"
    assert run(f"assess votes.csv {options}")[0] == 0
    status, out, _ = run("decide saved.json votes.csv --decisions b.csv")
    assert status == 0
    assert "not a probability" in " ".join(out.split())
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    assert "item 1" not in Path("saved.json").read_text()


def test_every_rule_survives_saving(tmp_path):
    # With a perfect record, one weight is infinite.
    votes = table(15).assign(ann=lambda x: x["truth"])
    found = wvjax.assess(votes)
    for rule in RULES:
        found.save(tmp_path / "rule.json", rule=rule)
        loaded = wvjax.load_rule(tmp_path / "rule.json")
        pd.testing.assert_frame_equal(loaded.decide(votes), found.decide(rule=rule))
        assert (loaded.name, loaded.bound, loaded.labels) == (rule, None, (0, 1, 2))


def test_a_rule_of_version_1_still_decides(run):
    saved = json.loads(VERSION_1.read_text())
    weights = {voter["name"]: np.array(voter["weights"]) for voter in saved["voters"]}
    scores = np.sort(saved["bias"] + weights["ann"][0] + weights["bo"][0] + weights["cy"][1])
    # Another program may have laid the file out anew.
    Path("rule.json").write_text(json.dumps(saved, sort_keys=True, indent=1), "utf-16")
    status, out, _ = run("decide rule.json new.csv --decisions out.csv --json")
    assert (status, json.loads(out)["decided"]) == (0, 2)
    decided = pd.read_csv("out.csv", keep_default_na=False)
    assert decided["decision"].tolist() == ["cat", "eel", ""]
    assert decided["margin"][0] == pytest.approx(scores[-1] - scores[-2], rel=1e-5)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:300], "not complete JSON"),
        (lambda text: "", "not a saved rule"),
        (lambda text: "[" * 100_000, "not a saved rule"),
        (lambda text: NEW, "not a saved rule"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2"),
        (lambda text: text.replace('"bias"', '"bais"'), "bias: field required"),
        (lambda text: text.replace('"bias": [', '"bias": [0, '), "do not fit 3 classes"),
        (lambda text: text.replace('"bias": [', '"bias": [NaN, '), "finite number"),
        (lambda text: text.replace('"name": "bo"', '"name": "cy"'), "two voters have one name"),
        (lambda text: text.replace("[[-", "[[", 1), "checksum"),
    ],
)
def test_a_damaged_rule(run, damage, message):
    Path("rule.json").write_text(damage(VERSION_1.read_text()))
    status, out, err = run("decide rule.json new.csv --decisions out.csv")
    assert (status, out, err.count("\n"), Path("out.csv").exists()) == (2, "", 1, False)
    assert message in err


@pytest.mark.parametrize(
    ("votes", "status", "message"),
    [
        ("item,ann,bo\nx,cat,cat\ny,cow,dog\n", 2, "row 3: 'cow' in column 'ann'"),
        ("item,di,ed\nx,cat,cat\ny,dog,dog\n", 2, "none of the voters 'di', 'ed' was assessed"),
        ("item,ann,di\nx,cat,cat\ny,dog,dog\n", 0, "count for nothing: 'di'"),
        ("item,bo\n" + "".join(f"{i},cat\n" for i in range(50)), 0, "bound does not cover them"),
    ],
    ids=["label", "no voter", "a new voter", "small panels"],
)
def test_votes_that_do_not_fit(run, votes, status, message):
    Path("new.csv").write_text(votes)
    found, _, err = run("decide rule.json new.csv --decisions out.csv")
    assert (found, Path("out.csv").exists()) == (status, status == 0)
    assert message in err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("decide rule.json new.csv --decisions rule.json", "would overwrite rule.json"),
        ("assess new.csv --save new.csv", "would overwrite new.csv"),
        ("assess new.csv --max-error 2", "2% is 0.02"),
        ("assess new.csv --max-error 0.1 --rule bayes --save a.json", "leave out --rule"),
        ("assess forest.npz --save a.json", "is for a table"),
    ],
)
def test_bad_options(run, command, message):
    status, _, err = run(command)
    assert status == 2
    assert message in err


@pytest.mark.parametrize(
    "votes",
    [
        "CY,Item,Ann,BO\ndog,x,CAT,cat\n,y,Skip,Eel\n",
        "label,task,worker\ncat,x,ANN\ncat,x,Bo\ndog,x,cy\neel,y,Bo\n",
        "```csv\nitem,ann,bo,cy\nx,cat,cat,dog\ny,,eel,\n```\n",
    ],
    ids=["wide", "long", "fenced"],
)
def test_the_next_file_may_be_written_another_way(run, votes):
    rule = wvjax.load_rule("rule.json")
    Path("other.csv").write_text(votes)
    pd.testing.assert_frame_equal(rule.decide("other.csv"), rule.decide("new.csv")[:2])


def test_a_name_is_not_respelled_into_one_that_is_there(run):
    with pytest.warns(UserWarning, match="count for nothing: 'ANN'"):
        decided = wvjax.load_rule("rule.json").decide({"ann": "cat", "ANN": "dog"})
    assert decided["decision"].tolist() == ["cat"]


def test_a_header_that_was_replaced_is_read_the_same_way_again(run):
    long = table().reset_index().melt(["item", "truth"])
    long = long.assign(label=(long["value"] + 1) % 3)
    long.columns = ["task", "checked", "worker", "second_try", "label"]
    long.to_csv("votes.csv", index=False)
    found = wvjax.assess("votes.csv", columns="item,truth,voter,vote,-")
    long.iloc[:, ::-1].rename(columns=str.title).to_csv("next.csv", index=False)
    for name in ("votes.csv", "next.csv"):
        pd.testing.assert_frame_equal(found.decide(name), found.decide())
