"""Competences and weights as people type them: numbers, fractions, counts, and files of those."""

import decimal
import os
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np

from wvjax.text import decode, numerator_and_denominator
from wvjax.voting.conventions import MAX_BRACKETED

# Enough digits that 1 − p is exact wherever a float could hold it.
_ARITHMETIC = decimal.Context(prec=340)
_HALF, _SMALLEST, _LARGEST = Decimal("0.5"), Decimal("1e-300"), Decimal("1e300")
# A spreadsheet's #N/A or #DIV/0! is a missing expert, and must not pass for a comment.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")


def competences(arguments: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """min(p, 1 − p) and p − ½ for each expert, each rounded only once."""
    table = _read(arguments, _competence)
    if len(table) == 0:
        raise ValueError("give each expert's competence, as in: wvjax error 0.9 0.8 2/3")
    return table[:, 0], table[:, 1]


def weights(arguments: Iterable[str]) -> np.ndarray:
    return _read(arguments, _weight).ravel()


def _read(arguments: Iterable[str], parse: Callable[[str], tuple[float, ...]]) -> np.ndarray:
    rows, counts = [], []
    with decimal.localcontext(_ARITHMETIC):
        for place, item in _items(arguments):
            counted = re.fullmatch(r"(.+)[x×](\d{1,18})", item)
            text, count = (counted[1], int(counted[2])) if counted else (item, 1)
            try:
                if count == 0:
                    raise ValueError(f"the count in {item} must be at least 1")
                rows.append(parse(text))
            except ValueError as problem:
                raise ValueError(f"{place}{problem}") from None
            counts.append(count)
    if sum(counts) > MAX_BRACKETED:
        raise ValueError(
            f"that is {sum(counts):,} experts, and the most is {MAX_BRACKETED:,}; "
            "in Python, wvjax.log_majority_error(p, n) takes up to 10⁹ identical ones"
        )
    return np.repeat(np.array(rows), np.array(counts, int), axis=0)


def _items(arguments: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each item, after the place that an error message should name."""
    for argument in arguments:
        # A file that is named like a number must not change what the number means.
        if re.fullmatch(r"[-−+.,/x×e\d\s]*", argument) or not os.path.exists(argument):
            yield from (("", item) for item in _split(argument))
            continue
        lines = (_COMMENT.sub("", line) for line in _text(Path(argument)).splitlines())
        found = [
            (f"{argument}, line {number}: ", item)
            for number, line in enumerate(lines, 1)
            for item in _split(line)
        ]
        if not found:
            raise ValueError(f"{argument} holds no numbers")
        yield from found


def _split(text: str) -> list[str]:
    return re.sub(r'[,;"]', " ", text).split()


def _text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), str(path))
    except OSError as problem:
        raise ValueError(f"cannot read {path}: {problem.strerror}") from None


def _number(text: str, what: str) -> Decimal:
    try:
        numerator, denominator = numerator_and_denominator(text)
        # Dividing even by 1 would round a tiny number to 0, and hide it from the checks.
        return numerator if denominator == 1 else numerator / denominator
    except (ValueError, decimal.DecimalException):
        raise ValueError(
            f"{what} {text[:40]!r} is not a number such as 0.9 or 2/3, a count such as 0.6x1001, "
            "or a file that exists"
        ) from None


def _competence(text: str) -> tuple[float, float]:
    value = _number(text, "the competence")
    if not 0 <= value <= 1:
        raise ValueError(f"the competence {text:.40} is not from 0 to 1 (write 60% as 0.6)")
    weaker = min(value, 1 - value)
    if 0 < weaker < _SMALLEST:
        raise ValueError(
            f"the competence {text:.20} is within 1e-300 of 0 or 1, past a float's reach"
        )
    if weaker != _HALF and float(weaker) == 0.5:
        raise ValueError(f"the competence {text:.40} is too near ½ for a float to tell them apart")
    return float(weaker), float(value - _HALF)


def _weight(text: str) -> tuple[float]:
    value = _number(text, "the weight")
    if value and value.is_finite() and not _SMALLEST < value.copy_abs() < _LARGEST:
        raise ValueError(f"the weight {text:.20} is past a float's reach; rescale the weights")
    return (float(value),)
