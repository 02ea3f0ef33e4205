"""A fitted rule as a JSON file. `docs/formats.md` describes it."""

import hashlib
import json
import os
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from wvjax.tables.crowds.fitted import FittedRule
from wvjax.tables.crowds.rules import Rule, RuleName
from wvjax.tables.reading.headers import ROLES
from wvjax.tables.reading.labels import MAX_CLASSES, Labels, folded
from wvjax.tables.reading.sheets import MAX_BYTES, text_of
from wvjax.tables.reading.vote_table import Conventions
from wvjax.text import decode, for_json, visible

FORMAT, VERSION = "wvjax rule", 1

_Share = Annotated[float, pydantic.Field(ge=0, le=1)]
_Count = Annotated[int, pydantic.Field(ge=0, lt=2**31)]


class _Strict(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class _Voter(_Strict):
    name: str
    weights: list[list[float | Literal["inf", "-inf"]]]
    rank: _Count | None = None


class _Saved(_Strict):
    format: str
    version: int
    rule: RuleName
    classes: Annotated[
        list[str | bool | int | float], pydantic.Field(min_length=2, max_length=MAX_CLASSES)
    ]
    bound: _Share | None
    delta: _Share
    min_margin: Annotated[float, pydantic.Field(ge=0)] | None
    panel_sizes: list[_Count]
    abstain: list[str]
    roles: dict[str, str]
    ignore: list[str]
    columns: list[str] | None
    revotes: Literal["first", "last"] | None
    bias: list[float]
    voters: Annotated[list[_Voter], pydantic.Field(min_length=1)]
    sha256: str


def write_rule(fitted: FittedRule, path: str | os.PathLike[str]) -> None:
    rule, read = fitted._rule, fitted._conventions
    weights = rule.weights.astype(object)
    weights[np.isposinf(rule.weights)], weights[np.isneginf(rule.weights)] = "inf", "-inf"
    voters = [{"name": x, "weights": y} for x, y in zip(read.voters, weights.tolist(), strict=True)]
    if rule.rank is not None:
        for voter, rank in zip(voters, rule.rank.tolist(), strict=True):
            voter["rank"] = len(voters) - rank
    content = {
        "format": FORMAT,
        "version": VERSION,
        "rule": fitted.name,
        "classes": for_json(read.labels.words),
        "bound": fitted.bound,
        "delta": fitted.delta,
        "min_margin": fitted.min_margin,
        "panel_sizes": fitted._panel_sizes.tolist(),
        "abstain": list(read.labels.abstain),
        "roles": read.roles,
        "ignore": read.ignored,
        "columns": read.listed,
        "revotes": read.revotes,
        "bias": rule.bias.tolist(),
    }
    content["sha256"] = _digest(content | {"voters": voters})
    fields = "".join(f"  {json.dumps(name)}: {json.dumps(x)},\n" for name, x in content.items())
    rows = ",\n".join(f"    {json.dumps(voter)}" for voter in voters)
    _replace(Path(path), f'{{\n{fields}  "voters": [\n{rows}\n  ]\n}}\n')


def read_rule(path: str | os.PathLike[str]) -> FittedRule:
    name = os.fspath(path)
    content = _content(name)
    try:
        saved = _Saved.model_validate(content)
    except pydantic.ValidationError as problem:
        first = problem.errors()[0]
        place = visible(".".join(map(str, first["loc"][:5])))[:80]
        raise _damaged(name, f"{place}: {first['msg'].lower()}") from None
    if fault := _misfit(saved):
        raise _damaged(name, fault)
    if content.pop("sha256") != _digest(content):
        raise _damaged(name, "it was changed after it was saved, and its checksum does not match")
    ranks = [len(saved.voters) - x.rank for x in saved.voters if x.rank is not None]
    weights = np.array([x.weights for x in saved.voters], object).astype(float)
    labels = Labels(tuple(saved.classes), tuple(saved.abstain))
    voters = [x.name for x in saved.voters]
    read = Conventions(voters, labels, saved.roles, saved.ignore, saved.columns, saved.revotes)
    return FittedRule(
        saved.rule,
        saved.bound,
        saved.delta,
        saved.min_margin,
        _rule=Rule(weights, np.array(saved.bias), np.array(ranks) if ranks else None),
        _conventions=read,
        _panel_sizes=np.array(saved.panel_sizes, int),
    )


def _content(name: str) -> dict[str, Any]:
    """The file's JSON, if it says that it is a rule of a version that this release reads."""
    with open(name, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{name} has more than {MAX_BYTES:,} bytes, so it is not a saved rule")
    text = decode(data, name)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as problem:
        if FORMAT in text[:200]:
            raise _damaged(name, f"it is not complete JSON ({problem})") from None
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"{name} is not a saved rule; wvjax assess VOTES --save FILE writes one")
    if type(version := content.get("version")) is int and version != VERSION:
        raise ValueError(
            f"{name} is a rule of version {version!r:.20}, and this release reads version "
            f"{VERSION}; upgrade wvjax, or save the rule again"
        )
    return content


def _misfit(saved: _Saved) -> str | None:
    """What is wrong between the fields, if anything is."""
    classes, voters = len(saved.classes), saved.voters
    lengths = {len(row) for x in voters for row in x.weights} | {len(x.weights) for x in voters}
    ranks = {x.rank for x in voters}
    faults = {
        "two classes have one label": len({folded(text_of(x)) for x in saved.classes}) < classes,
        "two voters have one name": len({x.name for x in voters}) < len(voters),
        f"the weights and the bias do not fit {classes} classes": lengths | {len(saved.bias)}
        != {classes},
        "the voters' ranks do not fit the rule": ranks
        != (set(range(1, len(voters) + 1)) if saved.rule == "best_voter" else {None}),
        "a column has an unknown role": not set(saved.roles) <= set(ROLES),
        "it has a bound, and no panel sizes": saved.bound is not None
        and not any(saved.panel_sizes),
    }
    return next((fault for fault, found in faults.items() if found), None)


def _damaged(name: str, fault: str) -> ValueError:
    return ValueError(f"{name} is a damaged rule: {fault}; save it again with wvjax assess --save")


def _digest(content: dict[str, Any]) -> str:
    """Of the values alone. Other programs may change the spacing, the order, or 1.0 into 1."""
    values = json.loads(json.dumps(content), parse_int=lambda text: float(text) + 0.0)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _replace(path: Path, text: str) -> None:
    """A rule that is in daily use must not be lost to a failure halfway through saving."""
    if path.exists() and not path.is_file():
        path.write_text(text, "ascii")  # A pipe or a device cannot be replaced.
        return
    with tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder:
        (draft := Path(folder, "rule.json")).write_text(text, "ascii")
        draft.replace(path.resolve())
