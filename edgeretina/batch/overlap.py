"""Several stages at once, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

Item = TypeVar("Item")
Made = TypeVar("Made")

ITEMS_PER_WORKER = 2  # one in hand and one waiting, so that no worker idles


def read_ahead(items: Generator[Item, None, None]) -> Generator[Item, None, None]:
    """The same items, none of them None, drawn a little early on another thread. An error keeps its place in line."""
    with closing(items), ThreadPoolExecutor(1) as reader:
        coming = deque(reader.submit(next, items, None) for _ in range(ITEMS_PER_WORKER))
        while (item := coming.popleft().result()) is not None:
            yield item
            coming.append(reader.submit(next, items, None))


def overlap(items: Iterable[Item], work: Callable[[Item], Made], finish: Callable[[Made], None], workers: int) -> None:
    """Draw `items` on this thread, `work` on them on `workers` threads, and `finish` them in order on one more.

    Whatever ends the loop, the items already drawn are finished. Ctrl-C reaches only this thread, so it tears no write.
    """

    def finish_when_made(made: Future[Made]) -> None:
        finish(made.result())

    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as finisher, ThreadPoolExecutor(workers) as pool:
        try:
            for item in items:
                pending.append(finisher.submit(finish_when_made, pool.submit(work, item)))
                while pending and (len(pending) >= ITEMS_PER_WORKER * workers or pending[0].done()):
                    pending.popleft().result()
        finally:
            for finished in pending:
                finished.result()
