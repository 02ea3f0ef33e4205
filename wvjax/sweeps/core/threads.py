"""Work handed out in parallel but taken back in order."""

import collections
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """`map` in so many threads. Few results wait their turn, however many items there are."""
    with ThreadPoolExecutor(threads, "wvjax-sweep") as pool:
        yield from in_order(lambda item: pool.submit(function, item), items, lambda: 2 * threads)


def in_order(
    submit: Callable[[Item], Any], items: Iterable[Item], window: Callable[[], int]
) -> Generator[Any, None, None]:
    """Results in the items' order, whoever finishes first: sums then round the same every time."""
    waiting: collections.deque[Any] = collections.deque()
    try:
        for item in items:
            waiting.append(submit(item))
            while len(waiting) > window():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
