import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wvjax.tables.reading import sheets
from wvjax.tables.reading import vote_table as reading
from wvjax.tables.reading.vote_table import read_votes

WIDE = [
    ["item", "Zoë", "007", "NA", "truth"],
    ["007", "yes", "no", "yes", "yes"],
    ["NA", "no", "", "no", "no"],
    ["a, b", "yes", "yes", "", ""],
    ["7", "no", "yes", "no", "no"],
    ["7.0", "yes", "yes", "no", "yes"],
]
LONG = [["task", "worker", "label", "gold"]] + [
    [row[0], voter, vote, row[-1]]
    for row in WIDE[1:]
    for voter, vote in zip(WIDE[0][1:-1], row[1:-1], strict=True)
    if vote
]
SIGNS = {"yes": 1, "no": -1, "": 0}
VOTES = {(item, voter): SIGNS[vote] for item, voter, vote, _ in LONG[1:]}
TRUTH = {row[0]: SIGNS[row[-1]] for row in WIDE[1:]}
LAYOUTS = pytest.mark.parametrize("rows", [WIDE, LONG], ids=["wide", "long"])


def content(table):
    votes, items = table.votes, list(map(str, table.items))
    signs = np.array([-1, 1, 0])
    cast = zip(votes.item, votes.voter, signs[votes.said], strict=True)
    return (
        {(items[item], table.voters[voter]): sign for item, voter, sign in cast},
        dict(zip(items, signs[votes.truth], strict=True)),
    )


def text(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return buffer.getvalue()


def respelled(rows, **words):
    return [[words.get(cell, cell) for cell in row] for row in rows]


@pytest.fixture
def saved(tmp_path):
    def saved(rows, name="votes.csv", encoding="utf-8", **dialect):
        data = rows if isinstance(rows, str) else text(rows, **dialect)
        (tmp_path / name).write_bytes(data.encode(encoding))
        return tmp_path / name

    return saved


@LAYOUTS
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_way_to_save(saved, rows, delimiter, encoding, ending):
    path = saved(rows, encoding=encoding, delimiter=delimiter, lineterminator=ending)
    assert content(read_votes(path)) == (VOTES, TRUTH)


UNTIDY = {
    "title": lambda rows: [["Votes on the gold task, by model"], [], *rows],
    "padded title": lambda rows: [["Round 2"] + [""] * (len(rows[0]) - 1), *rows],
    "title of two cells": lambda rows: [["Exported", "2026-01-02"], *rows],
    "empty rows": lambda rows: [[], rows[0], [""] * 4, *rows[1:3], [" "], *rows[3:], []],
    "spaces": lambda rows: [[f" {cell}\xa0" for cell in row] for row in rows],
    "empty columns": lambda rows: [["", *row, "", ""] for row in rows],
    "capital header": lambda rows: [
        [name.upper() if name.islower() else name for name in rows[0]],
        *rows[1:],
    ],
    "reversed rows": lambda rows: [rows[0], *rows[:0:-1]],
    "reversed columns": lambda rows: [row[::-1] for row in rows],
    "joined files": lambda rows: [*rows[:3], rows[0], *rows[3:]],
    "a repeated row": lambda rows: [*rows, rows[2]],
    "saved with an index": lambda rows: [[i - 1 if i else "", *row] for i, row in enumerate(rows)],
    "accents apart": lambda rows: respelled(rows, Zoë="Zoe\u0308"),
}


@LAYOUTS
@pytest.mark.parametrize("how", UNTIDY)
def test_untidy_files(saved, rows, how):
    assert content(read_votes(saved(UNTIDY[how](rows)))) == (VOTES, TRUTH)


@LAYOUTS
@pytest.mark.parametrize(
    ("noes", "yeses"),
    [
        ("0 0.0 0,0", "1 1.0 1,00 1.000E+00"),
        ("-1 −1 -1.0", "+1 1"),
        ("1 1.0", "2"),
        ("FALSE False no 0", "TRUE true Yes 1"),
        ("cat CAT", "Dog dog"),
        ("EU", "NA"),
    ],
)
def test_any_two_labels_in_any_spelling(saved, rows, noes, yeses):
    words = {"no": noes.split(), "yes": yeses.split()}
    rows = [
        [words[x][(i + j) % len(words[x])] if x in words else x for j, x in enumerate(row)]
        for i, row in enumerate(rows)
    ]
    table = read_votes(saved(rows))
    assert content(table) == (VOTES, TRUTH)
    assert table.labels.words[0] in words["no"]
    assert table.labels.words[1] in words["yes"]


@pytest.mark.parametrize(("word", "abstain"), [("n/a", ()), ("Unsure", "unsure"), ("0", [0])])
def test_missing_votes_and_abstentions(saved, word, abstain):
    rows = respelled(WIDE, **{"": word, "yes": "1", "no": "-1"})
    assert content(read_votes(saved(rows), abstain=abstain)) == (VOTES, TRUTH)


@pytest.mark.parametrize("above", [[], [["Round 2"]], [["who", "what", "said", "right"]]])
def test_a_file_without_a_usual_header(saved, above):
    rows = above + [[voter, item, vote, truth] for item, voter, vote, truth in LONG[1:]]
    assert content(read_votes(saved(rows), columns="voter,item,vote,truth")) == (VOTES, TRUTH)
    assert content(read_votes(saved(rows), columns="voter,item,vote,-"))[0] == VOTES


def test_roles_for_unusual_headers_and_columns_to_leave_out(saved):
    rows = [["what", "who", "said", "right"], *LONG[1:]]
    roles = "item=what,voter=who,vote=said,truth=right"
    assert content(read_votes(saved(rows), columns=roles)) == (VOTES, TRUTH)
    rows = [[*row, "batch" if row is WIDE[0] else "first"] for row in WIDE]
    assert content(read_votes(saved(rows), ignore="batch")) == (VOTES, TRUTH)


def test_a_column_of_remarks_is_left_out_unless_it_holds_votes(saved):
    table = read_votes(saved("item,a,Notes,b,time\nx,1,hm,0,1\ny,0,,1,0\nz,1,1,1,0\nw,0,ok,0,0\n"))
    assert table.voters == ["a", "b", "time"]
    assert table.notes == ["Not votes, and left out: 'Notes'."]


@pytest.mark.parametrize("words", [("no", "yes"), ("n", "y"), ("human", "model")])
def test_a_last_vote_is_not_taken_for_a_header(saved, words):
    no, yes = words
    rows = [["picture", "a", "b"], ["p", yes, no], ["q", no, yes], ["r", no, yes], ["s", yes, no]]
    assert len(content(read_votes(saved(rows)))[0]) == 8


@pytest.mark.parametrize("title", ["", "Votes by model, task, and judge\n"])
def test_an_item_with_a_usual_name_is_no_header(saved, title):
    table = read_votes(
        saved(f"{title}word,a,b,c\nimage,1,0,1\ngold,0,1,1\nmodel,1,1,0\nz,0,0,0\n"),
        truth=saved("image,1\ngold,0\nmodel,1\n", "truth.csv"),
    )
    assert table.voters == ["a", "b", "c"]
    assert content(table)[1] == {"image": 1, "gold": -1, "model": 1, "z": 0}


@pytest.mark.parametrize("item", [[], ["picture"]])
@pytest.mark.parametrize(
    "voters", ["x y z", "text image audio", "ann No doc", "1 2 3", "expert model prediction"]
)
def test_voters_may_have_any_names(saved, item, voters):
    grid = ["101", "001", "110", "010", "111"]
    rows = [[f"q{i}"] * len(item) + list(row) for i, row in enumerate(grid)]
    table = read_votes(saved([item + voters.split(), *rows]))
    assert (set(table.voters), len(table.votes.item)) == (set(voters.split()), 15)


@pytest.mark.parametrize(
    ("data", "votes"),
    [
        ("q,1.0,\nx,0,1\nw,1,0\nz,0,0\nv,0,1\n", 9),
        ("q,CAT,\nx,dog,cat\nw,dog,dog\nz,dog,cat\nv,dog,cat\n", 9),
        ("pic,j1,j2\nx,0,1\nw,1,0\npic,j1,j2\nz,0,0\n", 6),
    ],
)
def test_named_columns_lose_a_header_and_never_a_vote(saved, data, votes):
    assert len(read_votes(saved(data), columns="item,a,b").votes.item) == votes


@pytest.mark.parametrize(
    ("data", "note"),
    [
        ("item,a,label,truth\nx,1,0,0\nz,0,1,1\n", "Read as voters: 'label'"),
        ("id,model,pred,label\n1,a,0,0\n1,b,1,0\n2,a,1,1\n2,b,0,1\n", "left out: 'pred'"),
        ("name,q1,q2\nann,1,0\nbo,0,0\ntruth,1,0\n", "transpose"),
        ("item,a,b\nx,toxic,none\nz,none,toxci\n", "'none' was read as a missing vote"),
    ],
)
def test_a_doubtful_reading_is_pointed_out(saved, data, note):
    assert note in read_votes(saved(data)).notes[0]


def test_truths_never_slip_onto_other_items(saved):
    frame = pd.DataFrame({"id": [1, 2, 3], "a": [1, 0, 1], "b": [0, 0, 1]})
    truth = pd.Series([1, 0, 0])
    for votes, given_truth, message in [
        (frame, truth, "could mean the rows"),
        (frame, truth[1:].to_frame("truth"), "could mean the rows"),
        (frame[["a", "b"]].set_axis([1, 0, 1]), {0: 1, 1: 0}, "no names for its items"),
        (saved("a,b\n1,0\n0,0\n1,1\n"), truth, "no names for its items"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_votes(votes, truth=given_truth)
    assert content(read_votes(frame, truth=truth.set_axis(frame["id"])))[1]["1"] == 1
    by_id = saved("id,question,truth\n2,Why?,1\n", "truth.csv")
    assert content(read_votes(frame, truth=by_id))[1]["2"] == 1


def test_a_frames_values_keep_their_types():
    table = read_votes(pd.DataFrame({"item": [1.0, 2.5], "a": ["1", "0"], "b": ["0", "0"]}))
    assert repr((table.items.tolist(), table.labels.words)) == "([1.0, 2.5], ('0', '1'))"


def test_a_frames_index_is_never_a_voter():
    frame = pd.DataFrame({"a": [1, 0], "b": [0, 0]}).rename_axis("k")
    assert read_votes(frame).voters == ["a", "b"]


def test_a_cell_may_have_several_lines(saved):
    table = read_votes(saved([["item", "a", "b"], ['say\n"hi", 1,0', 1, 0], ["z", 0, 1]]))
    assert table.items.tolist() == ["z", 'say\n"hi", 1,0']


def test_names_that_differ_by_a_slip_are_pointed_out(saved):
    table = read_votes(saved("item,voter,vote\nx,Ann,1\ny,ann.,0\ny,Bo,1\n"))
    assert table.notes == ["Names that are nearly alike, and were kept apart: 'Ann', 'ann.'."]


@pytest.mark.parametrize("header", [[], [["task", "gold"]], [["Key"], ["which", "right"]]])
@LAYOUTS
def test_the_truth_in_a_second_file(saved, rows, header):
    truths = header + [[row[0], row[-1].upper()] for row in WIDE[1:]] + [["unseen", "no"]]
    table = read_votes(saved([row[:-1] for row in rows]), truth=saved(truths, "truth.csv"))
    assert content(table) == (VOTES, TRUTH)
    assert table.notes == ["Truths for items that are not among the votes: 1."]


@LAYOUTS
def test_data_frames(rows):
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    assert content(read_votes(frame)) == (VOTES, TRUTH)
    assert content(read_votes(frame.set_index(rows[0][0]))) == (VOTES, TRUTH)
    for no, yes, missing in [(0, 1, np.nan), (False, True, pd.NA)]:
        words = {"no": no, "yes": yes, "": missing}
        frame = pd.DataFrame(respelled(rows[1:], **words), columns=rows[0])
        assert content(read_votes(frame)) == (VOTES, TRUTH)
        truth = {row[0]: words[row[-1]] for row in WIDE[1:]}
        for given_truth in (truth, pd.Series(truth)):
            assert content(read_votes(frame.iloc[:, :-1], truth=given_truth)) == (VOTES, TRUTH)


def test_a_frames_index_names_the_items_and_a_files_rows_count_from_one(saved):
    frame = pd.DataFrame({"a": [1, 0, 1], "b": [0, 0, 1]})
    assert read_votes(frame).items.tolist() == [0, 1, 2]
    assert read_votes(saved("a,b\n1,0\n0,0\n1,1\n")).items.tolist() == [1, 2, 3]


@given(
    st.lists(st.lists(st.sampled_from([-1, 0, 1]), min_size=3, max_size=3), max_size=6),
    st.sampled_from([("0", "1"), ("1", "2"), ("-1", "1"), ("a", "b")]),
    st.sampled_from(["item", "id", "picture"]),
)
def test_numbered_items_are_not_taken_for_votes(tmp_path_factory, more, words, header):
    grid = [[1, -1, 1], [-1, 1, 1], [1, 1, -1], *more]
    rows = [[i, *(["", words[1], words[0]][x] for x in row)] for i, row in enumerate(grid)]
    path = tmp_path_factory.getbasetemp() / "numbered.csv"
    path.write_text(text([[header, "x", "w", "z"], *rows]))
    cells = ((i, j, x) for i, row in enumerate(grid) for j, x in enumerate(row))
    assert content(read_votes(path))[0] == {(str(i), "xwz"[j]): x for i, j, x in cells if x}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("", {}, "is empty"),
        ("item,a,b\n", {}, "a header and no votes"),
        ("item,a,b\nx,,\n", {}, "holds no votes"),
        ("a b\n1 0\n", {}, "only one column"),
        ("PK\x03\x04", {}, "save the table as CSV"),
        ("item,a,b\nx,1,\ny,1,1\n", {}, "only the label '1'"),
        ("T\n\nitem,a,b\nx,1,0\ny,0,1\nz,1,?\n", {}, r"row 6: '\?' in column 'b' is a third"),
        ("item,a,b,set\nx,1,0,hm\ny,0,1,ok\n", {}, "row 2: .* --ignore 'set'"),
        ("item,voter,vote\nx,a,1\ny,a,0\nx,a,0\n", {}, "row 4: .*'a' on item 'x' .* row 2"),
        ("item,a,b\nx,1,0\ny,0,0\nx,1,1\n", {}, "row 4: .*'b' on item 'x' .* row 2"),
        ("item,voter,vote,gold\nx,a,1,1\nx,b,0,0\n", {}, "row 3: the truth of item 'x' .* row 2"),
        ("item,voter,vote\nx,a,1\nx,,0\n", {}, "row 3: a vote has no voter"),
        ("item,a,b\nx,1,0\n,0,1\n", {}, "row 3: a vote has no item"),
        ("item,a,a\nx,1,0\n", {}, "row 1: column 3 repeats the name 'a'"),
        ("item,a,b\nx,1,0\ny,z,1,0\n", {}, "row 3: '0' stands in column 4, which has no name"),
        ('item,a,b\nx,1,0\n"y,0,1\nz,1,1\n', {}, "row 3: a quotation mark is not closed"),
        ("a,x,1\nb,x,0\na,y,1\n", {}, "row 1: .* --columns voter,item,vote"),
        ("1,0,1\n0,0,1\n1,1,1\n", {}, "row 1: .* no header"),
        ("item,a,b,label\nx,1,0,1\ny,0,0,0\n", {}, "row 1: .* could be the truth or a voter"),
        ("item,expert,model,label\nx,1,0,1\nz,0,0,0\n", {}, "--columns truth=label"),
        ("item,ann,y\nx,1,0\nz,0,0\n", {}, "--columns truth=y"),
        ("item,a,Truth (mine)\nx,1,0\n", {}, r"--columns truth='Truth \(mine\)'"),
        ("item,model,vote\nx,1,0\nz,0,1\n", {}, "could name the voters or hold"),
        ("x,1,0\ny,0,1\n", {}, "row 1: .* no header"),
        ('item\ta\n"x\t1\n"y\t0\nz\t1\n', {}, "row 2: a quotation mark does not enclose"),
        ("task,worker,label\nx,a,1\nx,b,0\n", {"columns": "voter,item,vote"}, "'task' the voter"),
        ("item,a,b\nx,1,0\n", {"columns": 3}, "columns must be names"),
        ("item,a,gold,truth\nx,1,0,1\n", {}, "row 1: .* could each be the truth"),
        ("item,who,vote\nx,a,1\nx,b,0\ny,a,0\n", {}, "row 1: .* --columns voter=NAME"),
        ("item,voter,said\nx,a,1\nx,b,0\ny,a,0\n", {}, "row 1: .* --columns vote=NAME"),
        ("what,voter,vote\nx,a,1\nx,b,0\n", {}, "row 1: .* --columns item=NAME"),
        ("judge,q1,q2\na,1,0\nb,0,1\nc,1,1\n", {}, "transpose"),
        ("a,x,1,5\nb,x,0,5\n", {"columns": "voter,item,vote"}, "4 columns, but --columns names 3"),
        ("item,a,b\nx,1,0\n", {"columns": "answer=a"}, "no role 'answer'"),
        ("item,a,b\nx,1,0\n", {"ignore": "c"}, "no column named 'c'; it has 'item', 'a', 'b'"),
        ("item,a,b\nx,1,0\n", {"truth": {"y": 1}}, "no item of .* is among the votes"),
        ("item,a,truth\nx,1,0\n", {"truth": {"x": 1}}, "the truth of item 'x' conflicts"),
    ],
)
def test_a_fault_is_named_with_its_row(saved, data, options, message):
    with pytest.raises(ValueError, match=message):
        read_votes(saved(data), **options)


@pytest.mark.parametrize(
    ("module", "limit", "unit"),
    [
        (sheets, "MAX_BYTES", "bytes"),
        (sheets, "MAX_ROWS", "rows"),
        (sheets, "MAX_CELLS", "cells"),
        (reading, "MAX_VOTES", "votes"),
        (reading, "MAX_VOTERS", "voters"),
    ],
)
def test_each_limit_on_size(saved, monkeypatch, module, limit, unit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(ValueError, match=f"more than 2 {unit}, which is the limit"):
        read_votes(saved(WIDE))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10**11)  # It is sparse, and would not fit in memory.
    with pytest.raises(ValueError, match="250,000,000 bytes"):
        read_votes(tmp_path / "huge.csv")
