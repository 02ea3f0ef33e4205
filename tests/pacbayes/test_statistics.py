import numpy as np
import pandas as pd
import pytest

from wvjax.pacbayes import held_out, predict, statistics


def sample(examples=3000):
    random = np.random.default_rng(0)
    shape = (5, examples)
    return (
        random.integers(4, size=shape),
        random.integers(4, size=examples),
        random.random(shape) < 0.6,
    )


@pytest.mark.parametrize("masked", [True, False])
def test_counts_are_those_of_the_definition_in_any_chunks(masked, monkeypatch):
    predictions, labels, mask = sample()
    monkeypatch.setattr(held_out, "_CHUNK_ENTRIES", 1)
    stats = statistics(predictions, labels, mask if masked else None)
    for i, j in np.ndindex(5, 5):
        shared = (mask[i] & mask[j]) | (not masked)
        mistakes = (predictions[[i, j]] != labels).sum(axis=0)[shared]
        found = [stats.both_right[i, j], stats.one_wrong[i, j], stats.both_wrong[i, j]]
        assert found == np.bincount(mistakes, minlength=3).tolist()


def test_packed_counts_do_not_spill_into_each_other():
    examples = 2**18 + 5
    stats = statistics(np.repeat([[0], [1]], examples, 1), np.zeros(examples), np.ones(examples))
    assert stats.both_right.tolist() == [[examples, 0], [0, 0]]
    assert stats.one_wrong.tolist() == [[0, examples], [examples, 0]]
    assert stats.both_wrong.tolist() == [[0, 0], [0, examples]]


def test_batches_add_even_if_one_is_empty_or_lacks_a_pair():
    predictions, labels, mask = sample()
    cuts = [np.s_[:0], np.s_[:1], np.s_[1:700], np.s_[700:]]
    parts = [statistics(predictions[:, cut], labels[cut], mask[:, cut]) for cut in cuts]
    assert parts[1].overlap.min() == 0
    assert sum(parts) == statistics(predictions, labels, mask) != parts[-1]
    with pytest.raises(ValueError, match="same voters"):
        parts[0] + statistics([[1]], [1])


@pytest.mark.parametrize("dtype", [str, object, np.dtypes.StringDType()])
def test_classes_may_be_strings(dtype):
    predictions, labels, mask = sample(50)
    names = np.array(["ant", "bee", "cat", "dog"], dtype)
    expected = statistics(predictions, labels, mask)
    assert statistics(names[predictions], names[labels], mask) == expected
    assert (
        statistics(pd.DataFrame(names[predictions].tolist()), list(names[labels]), mask) == expected
    )
    assert predict(names[predictions]).tolist() == names[predict(predictions)].tolist()


@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
@pytest.mark.parametrize("known", [1.0, "yes"])
def test_a_missing_class_is_refused_unless_it_is_not_held_out(missing, known):
    with pytest.raises(ValueError, match=r"labels\[1\] is .*must be a class"):
        statistics([[known, known]], [known, missing])
    for refuses in (predict, lambda predictions: statistics(predictions, [known, known])):
        with pytest.raises(ValueError, match=r"predictions\[0, 1\]"):
            refuses([[known, missing]])
    assert statistics([[known, missing]], [known, known], [1, 0]).both_right == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1, 2]), "a row for each voter"),
        (([[1, 2], [1]], [1, 2]), "ragged"),
        (([[1], [2], [3]], [1, 2, 3]), "transpose"),
        (([[1, 2]], ["1", "2"]), "numbers and the labels are strings"),
        (([[b"a"]], ["a"]), "bytes and the labels are strings"),
        (([[1, 2]], [1, 2], [[True]]), "mask must have the shape"),
        (([[1, 2]], [1, 2], [[2, 0]]), "mask must be True"),
        (([[1, 2]], np.ma.array([1, 2], mask=[0, 1])), "masked entries"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        statistics(*arguments)


def test_the_vote_goes_to_the_heaviest_class_and_a_tie_to_the_first():
    predictions, *_ = sample()
    weights = np.array([[1, 2, 3, 1, 3], [2, 2, 2, 2, 2]])
    totals = np.stack([weights @ (predictions == label) for label in range(4)])
    assert (predict(predictions, weights / 10) == totals.argmax(axis=0)).all()
    assert (predict(predictions) == totals[:, 1].argmax(axis=0)).all()
    with pytest.raises(ValueError, match="sum to 10"):
        predict(predictions, weights[0])


def test_a_mask_may_have_nullable_columns_but_no_gaps():
    predictions, labels, mask = [[0, 1], [1, 1]], [0, 1], [[True, True], [True, False]]
    table = pd.DataFrame(mask).convert_dtypes()
    assert statistics(predictions, labels, table) == statistics(predictions, labels, mask)
    with pytest.raises(ValueError, match="mask must be True"):
        statistics(predictions, labels, table.where(table))
