"""Analysis beside an app that owns the camera: the app submits frames, and a worker thread takes the newest."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import Any

import numpy as np

from edgeretina.errors import EdgeRetinaError, InputError
from edgeretina.media.frame import Frame, TimedFrame
from edgeretina.media.mailbox import Mailbox
from edgeretina.media.photographs import as_frame
from edgeretina.media.planes import Buffer
from edgeretina.result import Result


class Live:
    """Calls `on_result` from one worker thread, in order. Leaving the `with` block finishes the newest frame.

    If the analysis or the callback raises, the work stops, and the next `submit` or the end of the block raises an
    EdgeRetinaError whose `__cause__` is the original.
    """

    def __init__(self, process: Callable[[TimedFrame], Result], on_result: Callable[[Result], object]) -> None:
        if inspect.iscoroutinefunction(on_result):
            raise InputError("on_result runs on a worker thread, so it cannot be async: use loop.call_soon_threadsafe")
        self._process, self._on_result = process, on_result
        self._mailbox = Mailbox()
        self._failure: EdgeRetinaError | None = None
        self._worker = threading.Thread(target=self._work, name="edgeretina-live", daemon=True)

    def __enter__(self) -> Live:
        if self._worker.ident is not None:
            raise InputError("a live session runs once: call analyzer.live(on_result) again for another")
        self._worker.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        self._mailbox.close(discard=kind is not None)
        self._worker.join()
        if self._failure and kind is None:
            raise self._failure

    def submit(self, frame: Frame | Buffer | Sequence[Buffer], timestamp_s: float, **layout: Any) -> None:
        """Copies the frame and returns at once, so the caller may reuse its buffer. Any thread may call this.

        `frame` is an RGB array or a Frame. For anything else, `layout` takes Frame's keywords: `format`, `size_wh`,
        `row_stride`, `full_range`, `rotation` and `mirrored`.
        """
        if not isinstance(frame, Frame):
            frame = as_frame(frame) if isinstance(frame, np.ndarray) and not layout else Frame(frame, **layout)
        elif layout:
            raise InputError(f"a Frame knows its own layout: give {', '.join(layout)} when you make it")
        if self._worker.ident is None or not self._mailbox.put(frame.copy(), timestamp_s):
            raise self._failure or InputError("submit works only inside `with analyzer.live(on_result) as live:`")

    def _work(self) -> None:
        for timed in self._mailbox:
            step = "the analysis"
            try:
                result = self._process(timed)
                step = "the on_result callback"
                self._on_result(result)
            except BaseException as error:  # sys.exit() in a callback would otherwise end this thread unnoticed
                self._failure = EdgeRetinaError(f"{step} raised {error!r} on frame {timed.index}")
                self._failure.__cause__ = error
                self._mailbox.close(discard=True)
