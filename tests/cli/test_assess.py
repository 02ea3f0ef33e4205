import csv
import json
from pathlib import Path

import pytest
from rich.console import Console

from wvjax.cli import main, output

ROOT = Path(__file__).parents[2]
VOTES = "item,ann,bo,cy\nx,Cat,cat,dog\ny,dog,dog,skip\nz,Cat,dog,\nw,dog,Cat,Cat\n"
TRUTH = "x,Cat\ny,dog\nz,Cat\nw,dog\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("votes.csv").write_text(VOTES)
    Path("truth.csv").write_text(TRUTH)

    def run(command):
        return main(command.split()), *capsys.readouterr()

    return run


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_json_and_decisions_in_the_users_labels(run):
    options = "--truth truth.csv --abstain skip --json --decisions out.csv --rule majority"
    status, out, err = run(f"assess votes.csv {options}")
    report = json.loads(out)
    assert status == 0
    assert [report[x] for x in ("items", "voters", "votes", "majority_error")] == [4, 3, 10, 0.375]
    assert rows("out.csv")[1:] == [
        ["x", "Cat", "1"],
        ["y", "dog", "2"],
        ["z", "", "0"],
        ["w", "Cat", "1"],
    ]
    assert "by majority; undecided: 1" in err


def test_users_text_stays_text(run):
    names = ["[bold]a", "$\\frac$", "\x1b[2Jc"]
    items = ["=1+1", "@x", "a;=2", "-3", "Zoë"]
    with Path("odd.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["item", *names, "truth"])
        writer.writerows([item, *[["+no", "$_$"][i % 2]] * 4] for i, item in enumerate(items))
    status, out, _ = run("assess odd.csv --decisions out.csv --rule majority --plot out.svg")
    assert status == 0
    assert "\x1b" not in out
    for shown in ("[bold]a", "$\\frac$", "\\x1b[2Jc"):
        assert shown in out
        assert f"<!-- {shown} -->" in Path("out.svg").read_text("utf-8")
    assert [row[0] for row in rows("out.csv")[1:]] == ["'=1+1", "'@x", "a;'=2", "-3", "Zoë"]
    assert rows("out.csv")[1][1] == "'+no"


def test_a_narrow_terminal_cuts_no_name_label_or_figure(run, monkeypatch):
    monkeypatch.setattr(output, "console", lambda: Console(markup=False, width=80))
    votes = VOTES.replace("ann", "meta-llama/Llama-3.1-70B-Instruct").replace("skip", "")
    Path("votes.csv").write_text(
        votes.lower().replace("cat", "response_a").replace("dog", "response_b")
    )
    out = run("assess votes.csv")[1]
    assert out.count("meta-llama/llama-3.1-70b-instruct") == 2
    assert "response_b, response_a" in out


def test_the_files_are_written_though_the_reader_leaves(run, monkeypatch):
    def leave(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(output, "print_json", leave)
    run("assess votes.csv --abstain skip --json --decisions out.csv")
    assert len(rows("out.csv")) == 5


def test_a_report_with_no_truth_says_so_and_is_drawn(run):
    status, out, _ = run("assess votes.csv --abstain skip --plot out.svg")
    assert status == 0
    assert "no error is promised" in " ".join(out.split())
    assert "Dawid-Skene" in Path("out.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("votes.csv", "votes.csv, row 3: 'skip' in column 'cy' is a third label"),
        ("absent.csv", "absent.csv: No such file"),
        ("votes.csv --decisions ./votes.csv", "would overwrite votes.csv"),
        ("votes.csv --truth truth.csv --decisions truth.csv", "would overwrite truth.csv"),
        ("votes.csv --decisions a.png --plot a.png", "would overwrite a.png"),
        ("votes.csv --decisions absent/out.csv", "absent"),
        ("votes.csv --plot out.doc", ".png, .pdf or .svg"),
        ("votes.csv --decisions mine.xlsx", "such as mine.csv"),
        ("votes.csv --rule bayes", "give that too"),
        ("votes.csv --rule cctnd --decisions out.csv", "one of majority"),
    ],
)
def test_bad_input_is_one_message_and_nothing_is_written(run, options, message):
    status, out, err = run(f"assess {options}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "votes.csv": VOTES,
        "truth.csv": TRUTH,
    }


def test_examples_are_written_and_a_users_edits_are_kept(run):
    assert run("examples here")[0] == 0
    written = sorted(path.relative_to("here") for path in Path("here").glob("*/*"))
    assert Path("examples/synthetic_judges.csv") in written
    assert Path("sweeps/gap_cube.toml") in written
    assert all(("here" / path).read_bytes() == (ROOT / path).read_bytes() for path in written)
    ("here" / written[0]).write_text("mine")
    assert "Kept" in run("examples here")[1]
    assert ("here" / written[0]).read_text() == "mine"
