"""The three kinds of value that an interpreter holds."""

from typing import Any

from wvjax.engine.jaxprs.walk import UndecidableError

# How an array is held, by the kind of its JAX type.
REAL, WHOLE, TRUTH = "real", "whole", "truth"


def kind_of(dtype: Any) -> str:
    kinds = {"f": REAL, "i": WHOLE, "u": WHOLE, "b": TRUTH}
    if getattr(dtype, "kind", None) not in kinds:
        raise UndecidableError(f"numbers of type {dtype} are not supported")
    return kinds[dtype.kind]
