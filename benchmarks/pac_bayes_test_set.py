"""How much looser a forest's certificate is than the binomial bound from a test set.

The forests are fitted here, to scikit-learn's own data. WVJAX_ENSEMBLES may name a folder of .npz
ensembles that have test sets, which are measured instead.
"""

import os
from pathlib import Path

import numpy as np

from benchmarks.harness import Target
from wvjax import pacbayes
from wvjax.numerics.confidence import upper_limit

DELTA = 0.05


def ensembles():
    """Each one's name, statistics, test predictions and test labels."""
    if folder := os.environ.get("WVJAX_ENSEMBLES"):
        for path in sorted(Path(folder).glob("*.npz")):
            with np.load(path) as saved:
                stats = pacbayes.statistics(saved["predictions"], saved["labels"], saved["mask"])
                yield path.stem, stats, saved["test_predictions"], saved["test_labels"]
        return
    from sklearn import datasets, ensemble, model_selection

    for name in ("breast_cancer", "digits"):
        data = getattr(datasets, f"load_{name}")(return_X_y=True)
        X, X_test, y, y_test = model_selection.train_test_split(
            *data, test_size=0.2, random_state=0
        )
        forest = ensemble.RandomForestClassifier(100, random_state=0).fit(X, y)
        stats = pacbayes.from_sklearn(forest, X, y)
        yield name, stats, pacbayes.member_predictions(forest, X_test), y_test


def main():
    for name, stats, predictions, labels in ensembles():
        for method in ("cctnd", "fo"):
            best = pacbayes.optimize(stats, method, delta=DELTA)
            mistakes = int((pacbayes.predict(predictions, best.rho) != labels).sum())
            by_test = float(upper_limit(mistakes, len(labels), DELTA))
            detail = (
                f"{stats.voters} voters, certificate {best.bound:.4f}; {mistakes} wrong in "
                f"{len(labels):,} tests, bound {by_test:.4f}"
            )
            yield Target(f"{name}, {method}", best.bound / by_test, detail=detail)
