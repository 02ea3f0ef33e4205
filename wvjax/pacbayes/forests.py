"""Statistics and predictions of scikit-learn's forests and bagging classifiers."""

from typing import Any

import numpy as np

from wvjax.pacbayes.bags import out_of_bag, refuse_training_set
from wvjax.pacbayes.held_out import Statistics, statistics
from wvjax.pacbayes.labels import as_labels, refuse_missing, refuse_unlike
from wvjax.pacbayes.members import Members


def from_sklearn(forest: Any, X: Any, y: Any, *, held_out: bool = False) -> Statistics:
    """The statistics of a fitted random forest, extra-trees or bagging classifier.

    By default `X` and `y` are the training set, in the order that `fit` saw, and each member is
    judged on the rows that its sample left out. That needs samples drawn without weights. With
    `held_out=True` they are examples that no member has seen, and any such forest will do.

    What is certified is ``predict(member_predictions(forest, X), rho)``. The forest's own
    `predict` averages probabilities, and may differ.

    Args:
        forest: A fitted random forest, extra-trees or bagging classifier.
        X: The features, with a row for each example.
        y: The true class of each row.
        held_out: Whether no member has seen these examples.

    Returns:
        The `Statistics` of its members.

    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = [[0], [1]] * 20, ["cat", "dog"] * 20
    >>> forest = RandomForestClassifier(2, random_state=0).fit(X, y)
    >>> from_sklearn(forest, X, y).voters
    2
    """
    if not isinstance(held_out, bool | np.bool_):
        raise ValueError(
            "held_out must be True or False: pass the held-out examples as X and y, with "
            "held_out=True"
        )
    members = Members.of(forest, X)
    labels = _class_indices(forest.classes_, y, members.votes.shape[1])
    if held_out:
        refuse_training_set(members, labels)
        return statistics(members.votes, labels)
    return statistics(members.votes, labels, out_of_bag(members, labels))


def member_predictions(forest: Any, X: Any) -> np.ndarray:
    """The class that each member of a fitted forest or bagging classifier gives each row of `X`.

    Args:
        forest: A fitted random forest, extra-trees or bagging classifier.
        X: The features, with a row for each example.

    Returns:
        The classes, as members × rows.

    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = [[0], [1]] * 20, ["cat", "dog"] * 20
    >>> forest = RandomForestClassifier(2, random_state=0).fit(X, y)
    >>> member_predictions(forest, [[1]]).tolist()
    [['dog'], ['dog']]
    """
    votes = Members.of(forest, X).votes
    predictions: np.ndarray = forest.classes_[votes]
    return predictions


def _class_indices(classes: np.ndarray, y: Any, examples: int) -> np.ndarray:
    """Each label's place among `classes`, or −1 for a class that the forest never saw."""
    labels = as_labels("y", y)
    if labels.shape not in ((examples,), (examples, 1)):
        raise ValueError(f"X has {examples} rows, but y has shape {labels.shape}")
    labels = labels.ravel()
    refuse_missing("y", labels)
    refuse_unlike(classes, labels)
    places = {label: index for index, label in enumerate(classes.tolist())}
    return np.array([places.get(label, -1) for label in labels.tolist()])
