"""A claim: one `jax.numpy` function, the domains of its variables, and what we expect of it."""

import functools
import inspect
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Never

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from wvjax.engine.claims.cases import Case, split_into_cases
from wvjax.engine.claims.domains import Domain
from wvjax.engine.claims.mistakes import explain
from wvjax.engine.claims.statements import Sides, parts_of
from wvjax.engine.jaxprs.compiling import Cost, compile_for, cost_of
from wvjax.numerics.arguments import check_whole

_OPTIONS = ("expect", "rtol", "smooth", "points", "attacks")


@dataclass(frozen=True, eq=False)
class Claim:
    """What `claim` makes of a function. Calling it calls the function."""

    function: Callable[..., Any]
    name: str
    domains: Mapping[str, Domain]
    expect: Literal["holds", "refuted"] = "holds"
    rtol: float = 1e-9
    smooth: Callable[..., Any] | None = None
    points: int = 2**17
    attacks: int | None = None

    def __post_init__(self) -> None:
        if self.expect not in ("holds", "refuted"):
            raise ValueError(f"expect must be 'holds' or 'refuted', not {self.expect!r}")
        if not (isinstance(self.rtol, numbers.Real) and 0 <= float(self.rtol) < 1):
            raise ValueError(f"rtol must be at least 0 and below 1, not {self.rtol!r}")
        check_whole("points", self.points, booleans=True)
        check_whole("attacks", self.attacks or 0, 0, booleans=True)
        _check_parameters(self.name, self.function, list(self.domains))
        if self.smooth is not None:
            _check_parameters("smooth", self.smooth, [*self.domains, "temperature"])
        split_into_cases(self.domains)  # Fails now, not in the middle of a run, on a bad `like`.
        object.__setattr__(self, "__doc__", self.function.__doc__)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<claim {self.name}({', '.join(self.domains)})>"

    def trace(self, case: Case) -> "Trace":
        """Run the function once, abstractly, on a row of the case."""
        try:
            jaxpr, shapes = jax.make_jaxpr(
                lambda row: parts_of(self.function(**case.arguments(row))), return_shape=True
            )(jax.ShapeDtypeStruct((case.dimension,), jnp.float64))
        except (Exception, SystemExit) as problem:
            raise ValueError(f"{self.name} cannot be traced: {explain(problem)}") from problem
        return Trace(jaxpr, jax.tree.structure(shapes))


@dataclass(frozen=True)
class Trace:
    """A claim on one case, as a jaxpr from a row to the leaves of its parts."""

    jaxpr: ClosedJaxpr
    structure: Any

    @functools.cached_property
    def cost(self) -> Cost:
        return cost_of(self.jaxpr.jaxpr)

    def __call__(self, row: Array) -> dict[str, Sides]:
        return self.parts(jaxpr_as_fun(self.jaxpr)(row))

    def at(self, row: np.ndarray) -> dict[str, Sides]:
        """The parts at one row. Called eagerly, each equation would be compiled by itself."""
        return self.parts(compile_for(0, jaxpr_as_fun(self.jaxpr), row)(row))

    def parts(self, leaves: Any) -> dict[str, Sides]:
        return dict(jax.tree.unflatten(self.structure, leaves))


def claim(*misplaced: Never, **keywords: Any) -> Callable[[Callable[..., Any]], Claim]:
    """Turn a `jax.numpy` function into a claim that `verify` can check.

    The function returns the pair (lhs, rhs) for lhs ≤ rhs, or `AtMost`, or `Equal`, or a dict of
    those. A keyword whose value is a domain names a variable, and the others are options.

    Args:
        expect: "holds" (the default) or "refuted".
        rtol: A witness needs lhs − rhs > rtol × max(|lhs|, |rhs|). The default is 1e-9.
        smooth: A stand-in that also takes a `temperature`. It only steers the attack.
        points: How many points to draw at effort 1, over all shapes. The default is 131,072.
        attacks: How many shapes to attack at effort 1, the worst first. The default is all.

    Returns:
        A decorator. The claim that it makes can still be called as the function was.

    >>> from wvjax import Real
    >>> @claim(x=Real(0, 1))
    ... def parabola(x):
    ...     return x * (1 - x), 0.25
    >>> parabola(0.5)
    (0.25, 0.25)
    """
    if misplaced:
        raise ValueError("claim takes each variable by keyword, as in @claim(x=Real(0, 1))")
    domains = {name: value for name, value in keywords.items() if isinstance(value, Domain)}
    options = {name: value for name, value in keywords.items() if name not in domains}
    for name, value in options.items():
        if name not in _OPTIONS:
            raise ValueError(
                f"{name}={value!r} is neither a domain (Real, Integer, Each, Vector, Committee, "
                f"Simplex) nor an option ({', '.join(_OPTIONS)})"
            )
    return lambda function: Claim(
        function, getattr(function, "__name__", "claim"), domains, **options
    )


def _check_parameters(name: str, function: Callable[..., Any], variables: list[str]) -> None:
    try:
        inspect.signature(function).bind(**dict.fromkeys(variables))
    except TypeError as problem:
        raise ValueError(
            f"{name} must be a function of ({', '.join(variables)}), but: {problem}"
        ) from None
