"""The hand-over between a source that cannot wait and an analyzer that may be slower: the newest frame wins."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import TypeAlias

from edgeretina.media.frame import Frame, TimedFrame

# Frames with their timestamps. It must end soon after the event is set.
Producer: TypeAlias = Callable[[threading.Event], Generator[tuple[Frame, float | None], None, None]]


class Mailbox:
    """Holds one frame. Iterating sleeps until there is one, and ends when the box is closed and empty."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: TimedFrame | None = None
        self._offered = 0
        self._closed = False

    def put(self, frame: Frame, timestamp_s: float | None) -> bool:
        """False if the box is closed."""
        with self._changed:
            if self._closed:
                return False
            dropped = self._waiting.dropped + 1 if self._waiting else 0
            self._waiting = TimedFrame(frame, self._offered, timestamp_s, dropped)
            self._offered += 1
            self._changed.notify()
            return True

    def close(self, discard: bool = False) -> None:
        with self._changed:
            self._closed = True
            if discard:
                self._waiting = None
            self._changed.notify()

    def __iter__(self) -> Iterator[TimedFrame]:
        return iter(self._take, None)

    def _take(self) -> TimedFrame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            newest, self._waiting = self._waiting, None
            return newest


def newest_frames(produce: Producer) -> Generator[TimedFrame, None, None]:
    """Drains a source in a thread of its own. Its error, if any, is raised here after its last frame."""
    mailbox, stop = Mailbox(), threading.Event()
    failures: list[Exception] = []

    def drain() -> None:
        try:
            with closing(produce(stop)) as frames:
                for frame, timestamp_s in frames:
                    if not mailbox.put(frame, timestamp_s):
                        break
        except Exception as error:
            failures.append(error)
        finally:
            mailbox.close()

    def end() -> None:
        stop.set()
        mailbox.close()
        reader.join()

    reader = threading.Thread(target=drain, name="edgeretina-source", daemon=True)
    reader.start()
    atexit.register(end)  # if the caller never closes this, a reader still inside FFmpeg would abort the process
    try:
        yield from mailbox
    finally:
        atexit.unregister(end)
        end()
    if failures:
        raise failures[0]
