"""Which rows a scikit-learn ensemble left out of each member's sample, and whether to believe it.

The ensemble keeps seeds and not rows, so it cannot tell when it is given other data, or the same
data in another order. Rows that a member was fitted to would then pass for held-out ones.
"""

import warnings
from typing import Any

import numpy as np

from wvjax.pacbayes.members import Members, supported_types

_REMEDY = "certify it on examples that it has not seen, with held_out=True"
_MEMBERS_REFITTED = 2


def out_of_bag(members: Members, labels: np.ndarray) -> np.ndarray:
    """The members × rows mask of the rows that each member never saw."""
    forest = members.forest
    _refuse_unsound_sampling(forest)
    if len(labels) != forest._n_samples:
        raise ValueError(
            f"the forest was fitted to {forest._n_samples} rows, but X has {len(labels)}; pass its "
            f"training set, or {_REMEDY}"
        )
    samples = forest.estimators_samples_
    if len(samples) != len(forest.estimators_):
        raise ValueError(
            f"after warm_start the ensemble remembers the samples of only {len(samples)} of its "
            f"{len(forest.estimators_)} members; fit it in one go, or {_REMEDY}"
        )
    mask = np.ones(members.votes.shape, bool)
    for row, sample in zip(mask, samples, strict=True):
        row[sample] = False
    if not mask.any():
        raise ValueError(
            f"the forest has no bootstrap, so no row is out of bag; fit it with bootstrap=True, or "
            f"{_REMEDY}"
        )
    if not _was_fitted_to(members, labels, samples):
        cause = "" if members.leaves is not None else ", or its members read out-of-bag labels"
        if not hasattr(forest, "_sample_weight"):
            cause += ", or it was fitted with sample_weight"  # Older releases keep no trace of it.
        raise ValueError(
            f"X and y are not the rows that every member was fitted to, in that order{cause}; pass "
            f"the training set exactly as fit saw it, or {_REMEDY}"
        )
    return mask


def refuse_training_set(members: Members, labels: np.ndarray) -> None:
    """Raise if the trees show that rows said to be held out are their training set."""
    forest = members.forest
    if members.leaves is None or len(labels) != getattr(forest, "_n_samples", None):
        return
    # With a leaf for each class and no more, a fresh sample could fill the leaves alike.
    if all(tree.get_n_leaves() <= len(forest.classes_) for tree in forest.estimators_):
        return
    samples = forest.estimators_samples_
    if len(samples) == len(forest.estimators_) and _was_fitted_to(members, labels, samples):
        raise ValueError(
            "X and y are the forest's training set, which is not held out; pass examples that it "
            "has not seen, or leave held_out=False to use out-of-bag rows"
        )


def _refuse_unsound_sampling(forest: Any) -> None:
    if type(forest) not in supported_types():
        raise ValueError(
            f"{type(forest).__name__} may draw its samples in its own way, so its out-of-bag rows "
            f"cannot be trusted; {_REMEDY}"
        )
    weights = getattr(forest, "_sample_weight", None)
    by_class = any(
        name.endswith("class_weight") and value is not None
        for name, value in forest.get_params().items()
    )
    if by_class or (weights is not None and np.ptp(weights) > 0):
        raise ValueError(
            f"the forest was fitted with {'class_weight' if by_class else 'sample_weight'}, so its "
            f"bootstrap is weighted and its out-of-bag rows are not a fair sample; {_REMEDY}"
        )


def _was_fitted_to(members: Members, labels: np.ndarray, samples: list[np.ndarray]) -> bool:
    forest = members.forest
    if (labels < 0).any():
        return False
    if members.leaves is None:
        count = min(_MEMBERS_REFITTED, len(samples))
        return all(_refits_alike(members, i, labels, samples[i]) for i in range(count))
    trees = list(zip(forest.estimators_, members.leaves, samples, strict=True))
    classes = len(forest.classes_)
    if not all(_root_agrees(tree, labels[sample], classes) for tree, _, sample in trees):
        return False
    # Before 1.8, scikit-learn could miscount a leaf's rows if a feature was NaN. Such a tree is
    # fitted again, which repeats the miscount if these are the same rows.
    return all(
        _leaves_agree(tree, leaves[sample]) or _refits_alike(members, i, labels, sample)
        for i, (tree, leaves, sample) in enumerate(trees)
    )


def _root_agrees(tree: Any, labels: np.ndarray, classes: int) -> bool:
    """Whether a sample has the classes that the root recorded."""
    by_class = np.bincount(labels, minlength=classes)[tree.classes_.astype(int)]
    recorded = tree.tree_.value[0, 0] * tree.tree_.weighted_n_node_samples[0]
    return bool(np.abs(by_class - recorded).max() < 1e-3)


def _leaves_agree(tree: Any, leaves: np.ndarray) -> bool:
    """Whether a sample fills each leaf as recorded, which rows reordered within a class do not."""
    nodes = tree.tree_
    excess = np.bincount(leaves, minlength=nodes.node_count) - nodes.weighted_n_node_samples
    return bool(np.abs(excess[nodes.children_left < 0]).max() < 1e-3)


def _refits_alike(members: Members, index: int, labels: np.ndarray, sample: np.ndarray) -> bool:
    """Whether fitting a member again gives the same model, with its out-of-bag labels shuffled."""
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    member = members.forest.estimators_[index]
    features = getattr(members.forest, "estimators_features_", None)
    X = members.X if features is None else members.X[:, features[index]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The first fit has given them already.
        if has_fit_parameter(member, "sample_weight"):
            draws = np.bincount(sample, minlength=len(labels))
            shuffled = labels.copy()
            shuffled[draws == 0] = np.random.default_rng(0).permutation(labels[draws == 0])
            again = clone(member).fit(X, shuffled, sample_weight=draws)
        else:
            again = clone(member).fit(X[sample], labels[sample])
        outputs = ("decision_function", "predict_proba", "predict")
        finest = next(name for name in outputs if hasattr(member, name))
        before, after = (getattr(model, finest)(X) for model in (member, again))
    return bool(before.shape == after.shape and np.allclose(before, after, rtol=1e-4, atol=1e-6))
