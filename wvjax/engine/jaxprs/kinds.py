"""The three kinds of value that an interpreter holds."""

from typing import Any

from wvjax.engine.jaxprs.walk import UndecidableError

# How an array is held, by the kind of its JAX type.
REAL, WHOLE, TRUTH = "real", "whole", "truth"
_KINDS = {"f": REAL, "i": WHOLE, "u": WHOLE, "b": TRUTH}


def kind_of(dtype: Any) -> str:
    try:
        return _KINDS[dtype.kind]
    except (AttributeError, KeyError):
        raise UndecidableError(f"numbers of type {dtype} are not supported") from None
