"""Text in and out: decoding files, reading fractions, strict JSON, and safe display."""

import contextlib
import math
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"]
# `Fraction` would take minutes to spell out 1e999999999.
_LARGEST_EXPONENT = 2000


def decode(data: bytes, name: str) -> str:
    """The text of the file that is called `name`."""
    import chardet

    # The whole file counts, since its only accent may be in the last row.
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    # chardet names none for a table whose header begins as a binary format does, such as "BM25".
    with contextlib.suppress(UnicodeDecodeError):
        if "\0" not in (text := data.decode(found or "utf-8")):
            return text
    raise ValueError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252")


def numerator_and_denominator(text: str) -> tuple[Decimal, Decimal]:
    """The exact parts of a typed number, such as 0.9, −2/3 or inf."""
    above, slash, below = text.replace("−", "-").partition("/")
    try:
        numerator, denominator = Decimal(above), Decimal(below if slash else 1)
        if not numerator.is_nan() and denominator.is_finite() and denominator != 0:
            return numerator, denominator
    except InvalidOperation:
        pass
    raise ValueError(f"{text[:40]!r} is not a number such as 0.9 or 2/3")


def parse_fraction(text: str) -> Fraction:
    """The exact value of a finite typed number: 0.1 is one tenth."""
    parts = numerator_and_denominator(text)
    if not all(part.is_finite() and abs(part.adjusted()) <= _LARGEST_EXPONENT for part in parts):
        raise ValueError(f"{text[:40]!r} is not a finite number within a float's reach")
    return Fraction(parts[0]) / Fraction(parts[1])


def visible(text: str) -> str:
    """Users' text with control characters written out, so that none can steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def as_python(value: Any) -> Any:
    """An array as Python's own numbers and lists. Anything else, a dtype included, is kept."""
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def for_json(value: Any) -> Any:
    """`value` for strict JSON: arrays become lists, and numbers that are not finite strings."""
    value = as_python(value)
    if isinstance(value, dict):
        return {_key(name): for_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [for_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return str(getattr(value, "__name__", value))


def _key(name: Any) -> Any:
    return name if name is None or isinstance(name, str | int) else str(name)
