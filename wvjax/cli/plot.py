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
    from wvjax.plots.slices import choose
    from wvjax.plots.sweeps import draw
    from wvjax.sweeps.core.origin import local_folder
    from wvjax.sweeps.core.reading import open_store

    store = local_folder(store)
    dataset = open_store(store)
    target, fixed = _picture(store, out), _fixed(at or [])
    view = choose(dataset, value=value, x=x, y=y, lines=lines, panels=panels, at=fixed)
    draw(view, log=log or ()).savefig(target, dpi=150)
    for note in view.notes:
        print(f"wvjax: {note}", file=sys.stderr)
    output.console().print(f"Wrote {target}.", soft_wrap=True)
    return 0


def _picture(store: Path, out: Path | None) -> Path:
    if out is None:
        # Only .zarr is dropped, or the stores p0.6 and p0.7 would share one picture.
        folder = store.resolve()
        return folder.with_name(f"{folder.name.removesuffix('.zarr')}.png")
    if out.is_dir():
        raise ValueError(f"--out {out} is a folder; name a file")
    if out.suffix.lower() not in ("", ".png", ".pdf", ".svg"):
        raise ValueError(f"--out {out} must end in .png, .pdf or .svg")
    return out if out.suffix else out.with_suffix(".png")


def _fixed(at: list[str]) -> dict[str, str]:
    fixed = {}
    for item in at:
        name, _, wanted = (part.strip() for part in item.partition("="))
        if not wanted:
            raise ValueError(f"--at takes AXIS=VALUE, as in --at n=5, not {item!r}")
        if name in fixed:
            raise ValueError(f"--at fixes {name} twice; --lines {name} draws each of its values")
        fixed[name] = wanted
    return fixed
