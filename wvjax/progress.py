"""A progress bar for long jobs: on standard error in a terminal, or in a notebook's output."""

import contextlib
import html
import importlib
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(label: str, total: int, *, show: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that adds to the work done. Nothing is drawn into a pipe or a file."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if show and console.is_jupyter:
        with _in_notebook(label, total) as advance:
            yield advance
        return
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(label, total=total)
    with bar if show and console.is_terminal else contextlib.nullcontext():
        yield lambda done: bar.advance(task, done)


@contextlib.contextmanager
def _in_notebook(label: str, total: int) -> Iterator[Callable[[int], None]]:
    # rich's own bar needs ipywidgets here. IPython is there whenever a notebook is.
    display = importlib.import_module("IPython.display")
    handle = display.display(display.HTML(""), display_id=True)
    finished = 0

    def advance(done: int) -> None:
        nonlocal finished
        finished += done
        bar = f'<progress value="{finished}" max="{total}"></progress>'
        handle.update(display.HTML(f"{html.escape(label)} {bar} {finished:,}/{total:,}"))

    advance(0)
    try:
        yield advance
    finally:
        handle.update(display.HTML(""))
