"""What each member of a scikit-learn ensemble does with each row of a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_CHUNK_ENTRIES = 2**23


@dataclass(frozen=True)
class Members:
    """`votes` are indices into the forest's `classes_`, and `leaves` is None unless all are trees.

    Both are members × rows.
    """

    forest: Any
    X: Any
    votes: np.ndarray
    leaves: np.ndarray | None

    @classmethod
    def of(cls, forest: Any, X: Any) -> "Members":
        _check_forest(forest)
        index_type = np.min_scalar_type(len(forest.classes_))
        if hasattr(forest, "estimators_features_"):
            X, leaves = _bagged_leaves(forest, X)
        else:
            leaves = _forest_leaves(forest, X)
        # Members are fitted to class indices, and one may have met only some of them.
        if leaves is None:
            pairs = zip(forest.estimators_, forest.estimators_features_, strict=True)
            votes = [member.predict(X[:, kept]).astype(index_type) for member, kept in pairs]
        else:
            votes = [
                tree.classes_[tree.tree_.value[:, 0].argmax(axis=1)].astype(index_type)[reached]
                for tree, reached in zip(forest.estimators_, leaves, strict=True)
            ]
        return cls(forest, X, np.stack(votes), leaves)


def supported_types() -> tuple[type, ...]:
    try:
        from sklearn import ensemble
    except ImportError as problem:
        raise ImportError(
            "reading a forest needs scikit-learn: pip install scikit-learn"
        ) from problem
    return (
        ensemble.RandomForestClassifier,
        ensemble.ExtraTreesClassifier,
        ensemble.BaggingClassifier,
    )


def _check_forest(forest: Any) -> None:
    types = supported_types()
    if not isinstance(forest, types):
        raise ValueError(
            f"forest must be a {' or '.join(kind.__name__ for kind in types)}, not a "
            f"{type(forest).__name__}; for other voters, pass their predictions to statistics()"
        )
    if not getattr(forest, "estimators_", None):
        raise ValueError("the forest is not fitted; call its fit(X, y) first")
    if getattr(forest, "n_outputs_", 1) != 1:
        raise ValueError("the forest predicts several outputs; fit and certify one for each")


def _forest_leaves(forest: Any, X: Any) -> np.ndarray:
    from sklearn.utils import _safe_indexing, indexable

    (X,) = indexable(X)
    rows = X.shape[0] if hasattr(X, "shape") else len(X)
    leaves = np.empty((len(forest.estimators_), rows), np.int32)
    height = max(_CHUNK_ENTRIES // len(leaves), 1)
    # An empty table is passed on too, for scikit-learn to refuse.
    for start in range(0, max(rows, 1), height):
        chunk = slice(start, min(start + height, rows))
        leaves[:, chunk] = forest.apply(_safe_indexing(X, chunk)).T
    return leaves


def _bagged_leaves(bagging: Any, X: Any) -> tuple[Any, np.ndarray | None]:
    from sklearn.tree import DecisionTreeClassifier
    from sklearn.utils.validation import validate_data

    X = validate_data(
        bagging, X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False, reset=False
    )
    if not all(isinstance(member, DecisionTreeClassifier) for member in bagging.estimators_):
        return X, None
    pairs = zip(bagging.estimators_, bagging.estimators_features_, strict=True)
    return X, np.stack([tree.apply(X[:, kept]).astype(np.int32) for tree, kept in pairs])
