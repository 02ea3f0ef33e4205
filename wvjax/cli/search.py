"""`wvjax search`"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from wvjax.cli import output


def search(
    quantity: Literal["gap"],
    /,
    *,
    n: Annotated[list[int], Parameter(consume_multiple=True)],
    ties: Literal["split", "error"] = "split",
    seed: int = 0,
    plot: Path | None = None,
    json: output.JsonFlag = False,
) -> int:
    """Find the committees on which the weights p − ½ lose most to the optimal ones.

    Each value is the gap at the committee shown, in ball arithmetic with exact ties.

    Parameters
    ----------
    quantity
        What to maximise.
    n
        One or more numbers of experts.
    ties
        Whether a tie is settled by a fair coin, or counts as an error.
    seed
        The same seed repeats a run exactly.
    plot
        Draw each climb, and the committee that it found, in this .png, .pdf or .svg file.
    """
    from wvjax.conjecture.gap_search import check_size, search_gap

    if not n:
        raise ValueError("--n needs at least one number of experts, as in --n 3 5 8")
    for size in n:
        check_size(size)
    if plot is not None:
        output.check_plot(plot)
        output.check_writable("--plot", plot)
    found = {size: search_gap(size, ties=ties, seed=seed) for size in dict.fromkeys(n)}
    if json:
        output.print_json(
            [
                {
                    "n": size,
                    "ties": ties,
                    "value": best.value,
                    "confirmed": best.confirmed,
                    **best.point,
                }
                for size, best in found.items()
            ]
        )
    else:
        table = output.table("n", "Largest gap found", "Committee", numeric=("n",))
        table.columns[1].no_wrap = True
        for size, best in found.items():
            doubt = "" if best.confirmed else " (floats)"
            table.add_row(
                str(size), f"{best.value!r}{doubt}", ", ".join(map(repr, best.point["p"]))
            )
        output.console().print(table)
    if plot is not None:
        from wvjax.plots.gap import climbs

        climbs(found, ties).savefig(plot, dpi=150)
    return 0
