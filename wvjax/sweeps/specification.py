"""A sweep's TOML specification. It is data: nothing in it is run."""

import re
import tomllib
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from wvjax.sweeps.core.axes import Axis, Listed, spaced
from wvjax.sweeps.core.grids import unknown
from wvjax.sweeps.core.running import Sweep
from wvjax.sweeps.families import RandomCommittees
from wvjax.sweeps.interface import plan
from wvjax.text import decode, parse_fraction

VERSION = 1
_MAX_BYTES = 2**24
_OPTIONS = ("rule", "ties")


def _fraction(value: Any) -> Fraction:
    try:
        number = parse_fraction(str(value))
    except ValueError:
        raise ValueError(f'{value!r:.40} is not a finite number such as 0.9 or "2/3"') from None
    if abs(number) > 1e308:
        raise ValueError(f"{value!r:.40} is past a float's reach")
    return number


def _whole(value: Any) -> Any:
    """TOML reads 1e6 as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Number = Annotated[Any, BeforeValidator(_fraction)]
Whole = Annotated[int, BeforeValidator(_whole)]
Positive = Annotated[Whole, Field(ge=1, le=2**53)]
Names = Annotated[list[str], BeforeValidator(_as_list), Field(min_length=1)]
Ends = Annotated[list[Number], Field(min_length=2, max_length=2)]


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _Spacing(_Table):
    count: Positive
    round: bool = False

    def _axis(self, ends: list[Fraction], scale: Literal["linear", "log"]) -> Axis:
        axis = spaced(ends[0], ends[1], self.count, scale)
        if not self.round:
            return axis
        if axis.table is None or max(map(abs, ends)) > 2**53:
            raise ValueError("round is for short spacings; for many whole numbers use range")
        return Listed(np.array(list(dict.fromkeys(np.rint(axis.table).astype(np.int64)))))


class _Linear(_Spacing):
    linear: Ends

    def axis(self) -> Axis:
        return self._axis(self.linear, "linear")


class _Log(_Spacing):
    log: Ends

    def axis(self) -> Axis:
        return self._axis(self.log, "log")


class _Range(_Table):
    range: Annotated[list[Whole], Field(min_length=2, max_length=2)]
    step: Positive = 1

    def axis(self) -> Any:
        return range(self.range[0], self.range[1] + 1, self.step)


class _Random(_Table):
    random: Positive
    n: Positive
    lo: Number = 0
    hi: Number = 1

    def axis(self) -> Axis:
        return RandomCommittees(self.random, self.n, float(self.lo), float(self.hi))


class _Reduce(_Table):
    statistics: Names
    over: Names | None = None
    bins: Any = None


class _Specification(_Table):
    version: Positive = VERSION
    quantities: Names
    family: str | None = None
    seed: Whole = 0
    chunk_size: Positive | None = None
    zipped: list[Names] = []
    axes: Annotated[dict[str, Any], Field(min_length=1)]
    reduce: _Reduce | None = None


_KINDS: dict[str, Any] = {"linear": _Linear, "log": _Log, "range": _Range, "random": _Random}


def load(path: Path, chunk_size: int | None = None) -> Sweep:
    """Read and check a specification. Every complaint names the file and the field.

    `chunk_size` serves if the file gives none.
    """
    try:
        text = _text(path)
        return _sweep(tomllib.loads(text), text, chunk_size)
    except tomllib.TOMLDecodeError as problem:
        hint = 'names and fractions go in straight quotes, as in "2/3", and decimals take a point'
        raise ValueError(f"{path} is not valid TOML: {problem}; {hint}") from None
    except RecursionError:
        raise ValueError(f"{path}: its lists are nested too deeply") from None
    except ValueError as problem:
        raise ValueError(f"{path}: {problem}") from None


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise ValueError("it is too large to be a specification")
    text = decode(data, "it")
    return re.sub(r"\r+\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")


def _sweep(data: dict[str, Any], text: str, chunk_size: int | None) -> Sweep:
    version = data.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(f"version is {version}, and this wvjax reads {VERSION}; upgrade wvjax")
    if isinstance(data.get("zipped"), list) and all(isinstance(x, str) for x in data["zipped"]):
        data["zipped"] = [data["zipped"]] if data["zipped"] else []
    given: _Specification = _validated(_Specification, data, ())
    reduce = given.reduce
    job = plan(
        given.quantities,
        {name: _axis(value, ("axes", name)) for name, value in given.axes.items()},
        family=given.family,
        zipped=given.zipped,
        reduce=reduce and reduce.statistics,
        over=reduce and reduce.over,
        bins=_axis(reduce.bins, ("reduce", "bins")) if reduce and reduce.bins else None,
        seed=given.seed,
        chunk_size=given.chunk_size or chunk_size,
    )
    return Sweep(job, {"source": text})


def _axis(value: Any, where: tuple[str, ...]) -> Any:
    field = ".".join(where)
    if where[-1] in _OPTIONS:
        if not (isinstance(names := _as_list(value), list) and all(map(_is_name, names))):
            raise ValueError(f"{field}: give a name in quotes, or a list of names")
        return value
    table = None
    if isinstance(value, dict):
        kinds = [kind for kind in _KINDS if kind in value]
        if len(kinds) != 1:
            raise ValueError(
                f"{field} has the keys {', '.join(value) or '(none)'}, but needs just one of "
                f"{', '.join(_KINDS)}, as in {{ linear = [0.5, 1], count = 51 }}"
            )
        table = _validated(_KINDS[kinds[0]], value, where)
    try:
        return _numbers(value) if table is None else table.axis()
    except ValueError as problem:
        raise ValueError(f"{field}: {problem}") from None


def _is_name(value: Any) -> bool:
    return isinstance(value, str)


def _numbers(value: Any) -> Any:
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    number = _fraction(value)
    return int(number) if isinstance(value, int) and abs(value) < 2**63 else float(number)


def _validated(model: type[BaseModel], data: Any, where: tuple[str, ...]) -> Any:
    try:
        return model.model_validate(data)
    except ValidationError as problems:
        # A misspelt key is also a missing one, and the spelling is the better clue.
        problem = min(problems.errors(), key=lambda x: x["type"] != "extra_forbidden")
    field = ".".join(map(str, where + problem["loc"]))
    if problem["type"] == "extra_forbidden":
        keys = (_Reduce if problem["loc"][:-1] == ("reduce",) else model).model_fields
        raise ValueError(f"{field}: {unknown('key', problem['loc'][-1], keys)}")
    if problem["type"] == "missing":
        raise ValueError(f"{field} is missing")
    if problem["type"] == "value_error":
        raise ValueError(f"{field}: {problem['ctx']['error']}")
    wanted = "input should be a table" if problem["type"] == "model_type" else problem["msg"]
    raise ValueError(f"{field} is {problem['input']!r:.40}: {wanted[0].lower()}{wanted[1:]}")
