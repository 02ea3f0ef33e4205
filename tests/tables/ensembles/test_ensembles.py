import json
from collections import Counter

import numpy as np
import pytest

import wvjax
from wvjax import pacbayes
from wvjax.cli import main
from wvjax.tables.ensembles import archives

CLASSES = np.array(["ant", "bee", "cat"])


def ensemble(rng, examples):
    labels = rng.integers(3, size=examples)
    right = rng.random((4, examples)) < np.array([[0.97], [0.95], [0.93], [0.4]])
    return CLASSES[np.where(right, labels, rng.integers(3, size=right.shape))], CLASSES[labels]


@pytest.fixture(scope="module")
def arrays():
    rng = np.random.default_rng(0)
    names = ("predictions", "labels", "test_predictions", "test_labels")
    arrays = dict(zip(names, (*ensemble(rng, 1500), *ensemble(rng, 500)), strict=True))
    return arrays | {"mask": rng.random((4, 1500)) < 0.6}


def test_an_ensemble_is_certified_and_decides(arrays, tmp_path, capsys):
    np.savez(path := tmp_path / "forest.npz", **arrays)
    found = wvjax.assess(path, delta=0.1)
    predictions, labels, mask = (arrays[name] for name in ("predictions", "labels", "mask"))
    losses = []
    for votes, label in ((v[m], y) for v, m, y in zip(predictions.T, mask.T, labels, strict=True)):
        if counts := Counter(votes):
            leaders = [x for x in counts if counts[x] == max(counts.values())]
            losses.append(1 - (label in leaders) / len(leaders))
    assert (found.items, found.voters, found.votes, found.classes) == (
        len(losses),
        4,
        mask.sum(),
        3,
    )
    assert found.majority_error == pytest.approx(np.mean(losses))
    rules, rho = found.by_rule, found.by_voter["cctnd"].to_numpy()
    assert (rules["optimized_test_error"] < rules["optimized_bound"]).all()
    assert (rules["optimized_bound"] <= rules["equal_bound"]).all()
    stats = pacbayes.statistics(predictions, labels, mask)
    recomputed = pacbayes.certificate(stats, "cctnd", rho, delta=0.1).bound
    assert found.recommendation.bound == pytest.approx(recomputed)
    assert rho.argmin() == 3
    decided = found.decide([["bee"], ["bee"], ["ant"], ["cat"]])
    assert decided.loc[0].tolist() == ["bee", pytest.approx(rho @ [1, 1, -1, 0])]
    with pytest.raises(ValueError, match="one for each of 4 voters"):
        found.decide([["ant"]])

    files = ["--decisions", str(tmp_path / "out.csv"), "--plot", str(tmp_path / "out.svg")]
    assert main(["assess", str(path), "--delta", "0.1", "--json", *files]) == 0
    assert json.loads(capsys.readouterr().out) == found.to_dict()
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1501
    assert "PAC-Bayes bounds" in (tmp_path / "out.svg").read_text()
    assert "cctnd: Chebyshev-Cantelli" in repr(found)


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path):
    objects = np.array([Tripwire(tmp_path / "sprung")])
    np.savez(tmp_path / "bad.npz", predictions=objects, labels=[0])
    with pytest.raises(ValueError, match="predictions holds Python objects"):
        wvjax.assess(tmp_path / "bad.npz")
    assert not (tmp_path / "sprung").exists()
    np.load(tmp_path / "bad.npz", allow_pickle=True)["predictions"].tolist()
    assert (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"preds": [[0]], "labels": [0]}, "no array named 'predictions', only 'preds', 'labels'"),
        ({"predictions": [[0.3, 0.9]], "labels": [0, 1]}, "classes, not probabilities"),
        ({"predictions": np.zeros((2001, 2)), "labels": np.zeros(2001)}, "transpose"),
        ({"predictions": [[0, 1]], "labels": [0, 1, 1]}, "bad.npz: .*labels"),
        ({"predictions": [[0]], "labels": [0], "test_labels": [0]}, "'test_predictions'"),
        (b"item,a,b\n", "damaged"),
    ],
)
def test_bad_archives(tmp_path, content, message):
    path = tmp_path / "bad.npz"
    path.write_bytes(content) if isinstance(content, bytes) else np.savez(path, **content)
    with pytest.raises(ValueError, match=message):
        wvjax.assess(path)


def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10_000)
    np.savez_compressed(tmp_path / "big.npz", predictions=np.zeros((9, 999)), labels=np.zeros(999))
    with pytest.raises(ValueError, match="10,000 bytes when unpacked"):
        wvjax.assess(tmp_path / "big.npz")


def test_classes_that_no_label_has_are_pointed_out(arrays, tmp_path):
    filled = np.where(arrays["mask"], arrays["predictions"], "?")
    np.savez(path := tmp_path / "forest.npz", **arrays | {"predictions": filled})
    assert "no label has, which are never right: '?'" in wvjax.assess(path).notes[0]
