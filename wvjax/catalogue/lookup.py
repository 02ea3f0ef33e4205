"""Find claims by name, and verify them."""

import difflib
import functools
import importlib
from collections.abc import Iterable
from typing import overload

from wvjax.catalogue import MODULES
from wvjax.engine.claims import Claim
from wvjax.engine.results import Report, Result


@functools.cache
def all_claims() -> dict[str, Claim]:
    modules = [importlib.import_module(f"wvjax.catalogue.{name}") for name in MODULES]
    values = [value for module in modules for value in vars(module).values()]
    return {value.name: value for value in values if isinstance(value, Claim)}


def find_claim(wanted: Claim | str) -> Claim:
    if isinstance(wanted, Claim):
        return wanted
    if not isinstance(wanted, str):
        raise ValueError(f"{wanted!r} is not a claim; decorate the function with @claim(…)")
    if wanted not in all_claims():
        close = difflib.get_close_matches(wanted.lower(), all_claims())
        hint = f"did you mean {' or '.join(close)}?" if close else "`wvjax verify --list` names all"
        raise ValueError(f"no claim is named {wanted!r}; {hint}")
    return all_claims()[wanted]


@overload
def verify(  # type: ignore[overload-overlap]
    claims: Claim | str, *, seed: int = 0, effort: float = 1, progress: bool = True
) -> Result: ...
@overload
def verify(
    claims: Iterable[Claim | str] | None = None,
    *,
    seed: int = 0,
    effort: float = 1,
    progress: bool = True,
) -> Report: ...
def verify(
    claims: Claim | str | Iterable[Claim | str] | None = None,
    *,
    seed: int = 0,
    effort: float = 1,
    progress: bool = True,
) -> Result | Report:
    """Scan and attack claims, and confirm each violation in ball arithmetic.

    Args:
        claims: A claim or a name in the catalogue, which gives one result; or several, which give
            a tuple of results. The default is the whole catalogue.
        seed: The same seed repeats a run exactly on one machine.
        effort: Multiplies the points scanned, the shapes attacked and the work done in balls.
        progress: Whether to show a progress bar in a terminal or a notebook.
    """
    # Imported here to keep ball arithmetic out of `import wvjax`.
    from wvjax.catalogue.workers import side_by_side
    from wvjax.engine.verification import verify_claims

    wanted = all_claims() if claims is None else claims
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        return verify_claims([find_claim(wanted)], seed=seed, effort=effort, progress=progress)[0]
    found = [find_claim(one) for one in wanted]
    return verify_claims(found, seed=seed, effort=effort, progress=progress, runner=side_by_side)
