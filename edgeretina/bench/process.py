"""A combination's own process, so that its memory, its threads and its crashes are its alone.

`multiprocessing` would import the parent's main module into it, and that would count as cold start and memory.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Concatenate, ParamSpec, TypeVar, cast

from edgeretina.bench.worker import Worker
from edgeretina.errors import EdgeRetinaError

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class RunError(EdgeRetinaError):
    """A combination cannot go on."""


class WorkerProcess:
    """Made by `start_worker`. Only our own child is ever unpickled, through a private pipe."""

    def __init__(self, process: subprocess.Popen[bytes], log: IO[bytes], launched_s: float) -> None:
        self._process, self._log, self.launched_s = process, log, launched_s

    def call(
        self,
        method: Callable[Concatenate[Worker, Arguments], Answer],
        *arguments: Arguments.args,
        **_: Arguments.kwargs,
    ) -> Answer:
        """Runs a method of `Worker` over there and waits. `Worker.__init__` comes first."""
        calls, replies = cast("tuple[IO[bytes], IO[bytes]]", (self._process.stdin, self._process.stdout))
        try:
            pickle.dump((method.__name__, arguments), calls)
            calls.flush()
            answer, failure = cast("tuple[Answer, Any]", pickle.load(replies))
        except (OSError, EOFError, pickle.UnpicklingError):
            raise RunError(self._cause_of_death()) from None
        if failure:
            raise RunError(failure)
        return answer

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError):  # a call may be left in the pipe
            self._process.communicate()

    def _cause_of_death(self) -> str:
        code = self._process.wait()
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        ending = f"was ended by signal {-code}" if code < 0 else f"exited with {code}"
        return f"its process {ending}. {last_words or 'If memory ran out, split the matrix.'}"


@contextmanager
def start_worker(scratch: Path) -> Iterator[WorkerProcess]:
    # It works in the scratch folder, because Python would import from the user's. Ctrl-C is for the parent alone.
    command, pipe = [sys.executable, "-m", Worker.__module__], subprocess.PIPE
    with tempfile.TemporaryFile(dir=scratch) as log:
        launched_s = time.perf_counter()
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, cwd=scratch, start_new_session=True)
        worker = WorkerProcess(process, log, launched_s)
        try:
            yield worker
        finally:
            worker.stop()
