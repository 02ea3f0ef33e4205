import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from wvjax.pacbayes import from_sklearn, member_predictions, members, predict, statistics

pytest.importorskip("sklearn")

from sklearn.datasets import load_iris
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

iris = load_iris()
X = iris.data + np.random.default_rng(0).normal(0, 0.5, iris.data.shape)
y = iris.target_names[iris.target]
FEW = {"n_estimators": 5, "random_state": 0}


def asked_one_by_one(forest, X):
    features = getattr(forest, "estimators_features_", [slice(None)] * len(forest))
    pairs = zip(forest.estimators_, features, strict=True)
    return forest.classes_[[member.predict(X[:, kept]).astype(int) for member, kept in pairs]]


@pytest.mark.parametrize(
    "forest",
    [
        RandomForestClassifier(**FEW),
        RandomForestClassifier(max_samples=0.3, max_depth=2, **FEW),
        RandomForestClassifier(ccp_alpha=0.02, **FEW),
        ExtraTreesClassifier(bootstrap=True, **FEW),
        BaggingClassifier(max_features=2, max_samples=40, **FEW),
        BaggingClassifier(bootstrap_features=True, **FEW),
        BaggingClassifier(bootstrap=False, max_samples=0.5, **FEW),
        BaggingClassifier(KNeighborsClassifier(1), max_samples=3, max_features=3, **FEW),
        BaggingClassifier(GaussianNB(), **FEW),
    ],
    ids=str,
)
def test_out_of_bag_statistics_and_their_guard(forest):
    forest.fit(X, y)
    mask = [~np.isin(np.arange(len(y)), sample) for sample in forest.estimators_samples_]
    predictions = asked_one_by_one(forest, X)
    assert (member_predictions(forest, X) == predictions).all()
    assert from_sklearn(forest, X, y) == statistics(predictions, y, mask)
    random = np.random.default_rng(0)
    within_classes = np.lexsort([random.random(len(y)), y])
    for order in (random.permutation(len(y)), within_classes):
        with pytest.raises(ValueError, match="in that order"):
            from_sklearn(forest, X[order], y[order])


def test_the_out_of_bag_loss_is_scikit_learns_own():
    forest = RandomForestClassifier(1, oob_score=True, random_state=0)
    with pytest.warns(UserWarning, match="OOB scores"):
        votes = forest.fit(X, y).oob_decision_function_
    scored = votes.sum(axis=1) > 0
    stats = from_sklearn(forest, X, y)
    assert stats.overlap == scored.sum()
    assert stats.both_wrong == (votes.argmax(axis=1) != iris.target)[scored].sum()


@pytest.mark.parametrize("kind", [RandomForestClassifier, BaggingClassifier])
@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(X, columns=list("abcd"), index=np.arange(150)[::-1]),
        sparse.coo_matrix(X),
        X.tolist(),
        np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X),
    ],
    ids=["frame", "sparse", "list", "missing"],
)
def test_any_table_that_scikit_learn_takes(kind, table, monkeypatch):
    forest = kind(**FEW).fit(table, pd.Series(y))
    whole = from_sklearn(forest, table, pd.Series(y))
    monkeypatch.setattr(members, "_CHUNK_ENTRIES", 400)
    assert from_sklearn(forest, table, y.tolist()) == whole
    assert 0 < whole.both_wrong.trace() < whole.overlap.trace() / 2


@pytest.mark.parametrize(
    ("forest", "weights", "message"),
    [
        (RandomForestClassifier(bootstrap=False, **FEW), None, "no bootstrap"),
        (ExtraTreesClassifier(**FEW), None, "no bootstrap"),
        (BaggingClassifier(bootstrap=False, **FEW), None, "no bootstrap"),
        (RandomForestClassifier(class_weight="balanced", **FEW), None, "class_weight"),
        (RandomForestClassifier(class_weight="balanced_subsample", **FEW), None, "class_weight"),
        (BaggingClassifier(DecisionTreeClassifier(class_weight="balanced")), None, "class_weight"),
        (RandomForestClassifier(**FEW), 1.0 + iris.target[::2], "sample_weight"),
        (BaggingClassifier(**FEW), 1.0 + iris.target[::2], "sample_weight"),
        (type("Resampling", (RandomForestClassifier,), {})(**FEW), None, "its own way"),
    ],
)
def test_unfair_bags_are_refused_and_a_held_out_set_serves(forest, weights, message):
    forest.fit(X[::2], y[::2], sample_weight=weights)
    with pytest.raises(ValueError, match=f"{message}.*held_out=True"):
        from_sklearn(forest, X[::2], y[::2])
    expected = statistics(asked_one_by_one(forest, X[1::2]), y[1::2])
    assert from_sklearn(forest, X[1::2], y[1::2], held_out=True) == expected


@pytest.mark.parametrize("kind", [RandomForestClassifier, BaggingClassifier])
def test_leaves_that_were_miscounted_beside_nan_are_no_reason_to_refuse(kind):
    random = np.random.default_rng(0)
    table = pd.DataFrame(np.where(random.random(X.shape) < 0.2, np.nan, X), columns=list("abcd"))
    forest = kind(**FEW).fit(table, y)
    expected = from_sklearn(forest, table, y)
    # As scikit-learn's own trees were, before 1.8.
    forest.estimators_[1].tree_.weighted_n_node_samples[-1] += 1
    assert from_sklearn(forest, table, y) == expected
    within_classes = np.lexsort([random.random(len(y)), y])
    with pytest.raises(ValueError, match="in that order"):
        from_sklearn(forest, table.iloc[within_classes], y)


def test_a_balanced_bootstrap_would_hide_the_rare_class():
    random = np.random.default_rng(0)
    noise, rare = random.random((2000, 3)), random.random(2000) < 0.05
    forest = RandomForestClassifier(class_weight="balanced", **FEW).fit(noise, rare)
    if not hasattr(forest, "_sample_weight"):
        pytest.skip("this scikit-learn weights the trees' rows, and not the bootstrap's draws")
    left_out = ~np.isin(np.arange(2000), forest.estimators_samples_[0])
    assert rare[left_out].mean() < 0.005
    with pytest.raises(ValueError, match="bootstrap is weighted"):
        from_sklearn(forest, noise, rare)


def test_warm_starts():
    def grown(kind, first):
        forest = kind(warm_start=True, **FEW).fit(X[first], y[first])
        return forest.set_params(n_estimators=7).fit(X, y)

    at_once = RandomForestClassifier(7, random_state=0).fit(X, y)
    assert from_sklearn(grown(RandomForestClassifier, ...), X, y) == from_sklearn(at_once, X, y)
    with pytest.raises(ValueError, match="every member was fitted to"):
        from_sklearn(grown(RandomForestClassifier, np.s_[::-1]), X, y)
    with pytest.raises(ValueError, match="only 2 of its 7"):
        from_sklearn(grown(BaggingClassifier, ...), X, y)


def test_a_member_that_reads_out_of_bag_labels_is_refused():
    class IgnoresWeights(GaussianNB):
        def fit(self, X, y, sample_weight=None):
            return super().fit(X, y)

    with pytest.raises(ValueError, match="read out-of-bag labels"):
        from_sklearn(BaggingClassifier(IgnoresWeights(), **FEW).fit(X, y), X, y)


def test_the_certified_vote_is_not_the_forests_average():
    forest = RandomForestClassifier(max_depth=1, **FEW).fit(X, y)
    votes = asked_one_by_one(forest, X)
    counts = np.stack([(votes == name).sum(axis=0) for name in forest.classes_])
    vote = predict(member_predictions(forest, X))
    assert (vote == forest.classes_[counts.argmax(axis=0)]).all()
    assert (vote != forest.predict(X)).any()


def test_a_class_that_the_forest_never_saw_is_a_mistake():
    forest = RandomForestClassifier(**FEW).fit(X[:100], y[:100])
    assert (from_sklearn(forest, X[100:], y[100:], held_out=True).both_wrong == 50).all()


def test_bad_input():
    forest = RandomForestClassifier(**FEW).fit(X, y)
    several = RandomForestClassifier(**FEW).fit(X, np.stack([y, y], axis=1))
    for arguments, options, message in [
        ((RandomForestClassifier(), X, y), {}, "not fitted"),
        ((AdaBoostClassifier(), X, y), {}, "not a AdaBoostClassifier"),
        ((several, X, y), {}, "several outputs"),
        ((forest, X[:9], y[:9]), {}, "fitted to 150 rows"),
        ((forest, X, y[:9]), {}, "150 rows, but y"),
        ((forest, X, y[::-1]), {}, "in that order"),
        ((forest, X, iris.target), {}, "none would match"),
        ((forest, X, [*y[1:], np.nan]), {}, r"y\[149\] is nan"),
        ((forest, X, y), {"held_out": True}, "training set, which is not held out"),
        ((forest, X, y), {"held_out": (X, y)}, "True or False"),
    ]:
        with pytest.raises(ValueError, match=message):
            from_sklearn(*arguments, **options)


def test_without_scikit_learn_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ImportError, match="pip install scikit-learn"):
        from_sklearn(None, X, y)
