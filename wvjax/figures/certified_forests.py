"""The comparison of Wu et al. (2021), on random forests fitted to scikit-learn's bundled data."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from wvjax import pacbayes

METHODS = ("fo", "tnd", "cctnd", "ccpbb")
DELTA = 0.05
# Drawing half as many rows leaves 37% of them out of bag for a pair of trees, in place of 14%.
_BOOTSTRAP_SHARE = 0.5
_TEST_SHARE = 0.2


def comparison(*, trees: int = 100, splits: int = 3) -> dict[str, np.ndarray]:
    """The bound and the test error for each data set, split, method and choice of weights."""
    rows = [
        (name, split, *row)
        for (name, (X, y)), split in itertools.product(_data_sets().items(), range(splits))
        for row in _one_forest(X, y, trees, split)
    ]
    names = ("data", "split", "method", "weights", "bound", "test_error")
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def findings(columns: dict[str, np.ndarray]) -> list[str]:
    def mean_error(method: str, weights: str) -> float:
        chosen = (columns["method"] == method) & (columns["weights"] == weights)
        return float(columns["test_error"][chosen].mean())

    optimised = ", ".join(f"{name.upper()} {mean_error(name, 'optimised'):.3f}" for name in METHODS)
    bounds = columns["bound"]
    return [
        f"mean test error: uniform {mean_error('fo', 'uniform'):.3f}; optimised by {optimised}",
        f"of {len(bounds)} bounds, {(bounds == 1).sum()} are vacuous and "
        f"{(bounds < columns['test_error']).sum()} are below their test error",
    ]


def _data_sets() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    from sklearn import datasets

    images, digits = datasets.load_digits(return_X_y=True)
    return {
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "digits": (images, digits),
        "digits, odd or even": (images, digits % 2),
        "digits, 0 or not": (images, digits == 0),
    }


def _one_forest(X: Any, y: Any, trees: int, seed: int) -> Iterator[tuple[str, str, float, float]]:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import train_test_split

    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=_TEST_SHARE, random_state=seed
    )
    forest = RandomForestClassifier(trees, max_samples=_BOOTSTRAP_SHARE, random_state=seed)
    stats = pacbayes.from_sklearn(forest.fit(X_train, y_train), X_train, y_train)
    votes = pacbayes.member_predictions(forest, X_test)
    for method in METHODS:
        certificates = {
            "uniform": pacbayes.certificate(stats, method, delta=DELTA),
            "optimised": pacbayes.optimize(stats, method, delta=DELTA),
        }
        for weights, found in certificates.items():
            error = np.mean(pacbayes.predict(votes, found.rho) != y_test)
            yield method, weights, found.bound, float(error)
