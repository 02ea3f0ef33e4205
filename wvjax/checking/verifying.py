"""`wvjax.verify`"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import overload

from wvjax.catalogue.registry import all_claims, find_claim
from wvjax.checking.workers import side_by_side
from wvjax.engine.claims.definition import Claim
from wvjax.engine.verdicts import Verdicts
from wvjax.engine.verify.results import Result
from wvjax.engine.verify.verification import verify_claims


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
) -> Verdicts[Result]: ...
def verify(
    claims: Claim | str | Iterable[Claim | str] | None = None,
    *,
    seed: int = 0,
    effort: float = 1,
    progress: bool = True,
) -> Result | Verdicts[Result]:
    """Look for a point where each claim fails, and prove each failure in ball arithmetic.

    Args:
        claims: A claim or a name in the catalogue, which gives one result; or several, which give
            a tuple of results. The default is the whole catalogue.
        seed: The same seed repeats a run exactly on one machine.
        effort: Multiplies the points scanned, the shapes attacked and the work done in balls.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A `Result` for one claim, and `Verdicts` for several. Either is true only if all hold.

    >>> wvjax.verify("threshold_as_printed").verdict
    'refuted'
    """
    wanted = all_claims() if claims is None else claims
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        return verify_claims([find_claim(wanted)], seed=seed, effort=effort, progress=progress)[0]
    found = [find_claim(one) for one in wanted]
    return verify_claims(found, seed=seed, effort=effort, progress=progress, runner=side_by_side)


def verify_and_tell(
    claims: Sequence[Claim],
    tell: Callable[[Claim, Result], None],
    *,
    seed: int,
    effort: float,
    progress: bool,
) -> Verdicts[Result]:
    """`verify`, which also hands each result to `tell` as soon as there is one."""

    def runner(claims: Sequence[Claim], seed: int, effort: float) -> Iterator[tuple[Claim, Result]]:
        with contextlib.closing(side_by_side(claims, seed, effort)) as results:
            for claim, result in results:
                tell(claim, result)
                yield claim, result

    return verify_claims(claims, seed=seed, effort=effort, progress=progress, runner=runner)
