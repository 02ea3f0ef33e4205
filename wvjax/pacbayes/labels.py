"""Class labels of any type, as NumPy arrays that are safe to compare."""

import numbers
from typing import Any

import numpy as np

from wvjax.numerics.arguments import host_array


def as_labels(name: str, values: Any) -> np.ndarray:
    """`values` as an array, with no copy if it is one already."""
    array = host_array(name, values)
    if array.dtype.kind in "US" and not hasattr(values, "dtype"):
        # Beside a string, NumPy turns NaN into "nan" and 1 into "1".
        objects = np.asarray(values, dtype=object)
        if not all(issubclass(kind, str | bytes) for kind in set(map(type, objects.flat))):
            return objects
    return array


def as_predictions(predictions: Any) -> np.ndarray:
    array = as_labels("predictions", predictions)
    if array.ndim != 2 or len(array) == 0:
        raise ValueError(
            f"predictions must have a row for each voter and a column for each example, "
            f"but has shape {array.shape}"
        )
    return array


def refuse_missing(
    name: str, values: np.ndarray, *, among: np.ndarray | None = None, first_example: int = 0
) -> None:
    """Raise if an entry, of those that `among` selects, is NaN, None or the like."""
    if values.dtype.kind in "biuUS":
        return
    if values.dtype.kind in "OT":
        missing = np.frompyfunc(_is_missing, 1, 1)(values.astype(object)).astype(bool)
    else:
        missing = values != values
    if among is not None:
        missing &= among
    if missing.any():
        index = np.unravel_index(missing.argmax(), missing.shape)
        place = ", ".join(map(str, (*index[:-1], index[-1] + first_example)))
        raise ValueError(
            f"{name}[{place}] is {values[index]}, but must be a class; "
            f"drop that example or fill it in"
        )


def refuse_unlike(predictions: np.ndarray, labels: np.ndarray) -> None:
    """Raise if no prediction could equal a label, because one is text and the other is not."""
    predicted, given = _kinds(predictions), _kinds(labels)
    if predicted and given and predicted.isdisjoint(given):
        raise ValueError(
            f"the predictions are {' and '.join(sorted(predicted))} and the labels are "
            f"{' and '.join(sorted(given))}, so none would match; name the classes in one way"
        )


def _kinds(values: np.ndarray) -> set[str]:
    types = set(map(type, values.flat if values.dtype == object else values.flat[:1]))
    names = {str: "strings", bytes: "bytes", numbers.Number: "numbers", np.bool_: "numbers"}
    return {
        next((name for base, name in names.items() if issubclass(kind, base)), "other objects")
        for kind in types
    }


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself.
        return True
