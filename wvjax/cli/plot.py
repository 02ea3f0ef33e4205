"""`wvjax plot`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from wvjax.cli import output

Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]


def plot(
    store: Path,
    /,
    *,
    out: Path | None = None,
    value: str | None = None,
    x: str | None = None,
    y: str | None = None,
    lines: str | None = None,
    panels: str | None = None,
    at: Several = None,
    log: Annotated[
        list[Literal["x", "y", "value"]] | None, Parameter(consume_multiple=True)
    ] = None,
) -> int:
    """Draw lines or a heat map from a sweep's store.

    Parameters
    ----------
    store
        The folder that `wvjax sweep` wrote.
    out
        The picture's file: PNG, PDF or SVG. The default is a PNG beside the store.
    value
        The result to draw. The default is the first.
    x
        The horizontal axis.
    y
        The vertical axis of a heat map.
    lines
        Draw a line for each value of this axis.
    panels
        Draw a panel for each value of this axis.
    at
        Fix axes at their nearest values, as in --at n=5 p=2/3.
    log
        What goes on a logarithmic scale.
    """
    from wvjax.engine.sweeps.store import open_store
    from wvjax.plots.slices import choose
    from wvjax.plots.sweeps import draw

    dataset = open_store(store)
    fixed = {}
    for item in at or ():
        name, _, wanted = (part.strip() for part in item.partition("="))
        if not wanted:
            raise ValueError(f"--at takes AXIS=VALUE, as in --at n=5, not {item!r}")
        fixed[name] = wanted
    view = choose(dataset, value=value, x=x, y=y, lines=lines, panels=panels, at=fixed)
    figure = draw(view, log=log or ())
    target = out or store.resolve().with_name(f"{store.resolve().stem}.png")
    if not target.suffix:
        target = target.with_suffix(".png")
    figure.savefig(target, dpi=150)
    for note in view.notes:
        print(f"wvjax: {note}", file=sys.stderr)
    output.console().print(f"Wrote {target}.", soft_wrap=True)
    return 0
