"""The output folder of one run: its layout, names that never collide, and what happens to an earlier run's results."""

from __future__ import annotations

import itertools
import threading
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any

from edgeretina.batch.records import files_named, parse_line, promise_line
from edgeretina.errors import OutputError
from edgeretina.media.files import PARTIAL_SUFFIX, exclusive_use, write_atomically, writing

RESULTS = "results.jsonl"
UNFINISHED = "results.unfinished"  # names each file before it is written, so that a kill leaves none unaccounted for
MASKS = ("vessels", "arteries", "veins", "disc")  # attributes of a Result, and the subfolders that hold them
OVERLAYS = "overlays"
SUBFOLDERS = (*MASKS, OVERLAYS)
NAME_LIMIT_BYTES = 200  # file systems allow 255, and a number and an extension are still to come

Replaceable = Callable[[dict[str, Any]], bool]


class OutputFolder:
    """Made by `open_output`."""

    def __init__(self, path: Path, results: FileIO, promises: FileIO) -> None:
        self.path, self._results, self._promises = path, results, promises
        self._appending = threading.Lock()
        # Whatever lies here already is not this run's to replace, such as a data set's own labels in vessels/.
        present = [entry for subfolder in SUBFOLDERS for entry in (path / subfolder).glob("*")]
        self._taken = {_folded(entry.stem) for entry in present}
        self._numbers: dict[str, Iterator[int]] = {}

    def reserve(self, wanted: str) -> str:
        """A name for one input's files: `wanted`, or if that is taken, `wanted` with a number."""
        wanted = wanted.encode(errors="ignore")[-NAME_LIMIT_BYTES:].decode(errors="ignore")
        name = wanted = wanted.lstrip(".") or "input"
        while _folded(name) in self._taken:
            name = f"{wanted}-{next(self._numbers.setdefault(wanted, itertools.count(2)))}"
        self._taken.add(_folded(name))
        return name

    def promise(self, relative: str) -> Path:
        """Where to write a file that is not saved in one piece."""
        self._append(self._promises, promise_line(relative))
        return self.path / relative

    def save(self, relative: str, data: bytes) -> str:
        write_atomically(self.promise(relative), data)
        return relative

    def append(self, line: bytes) -> None:
        """Add a whole line to the results, or nothing."""
        self._append(self._results, line)

    def _append(self, file: FileIO, line: bytes) -> None:
        with self._appending, writing(Path(str(file.name))):
            start = file.tell()
            try:
                while line:
                    line = line[file.write(line) :]
            except OSError:
                file.truncate(file.seek(start))
                raise


@contextmanager
def open_output(path: Path, replaceable: Replaceable, inputs: Collection[Path] = ()) -> Iterator[OutputFolder]:
    """Take `path` for a run. An earlier run's results go only if every line of them is `replaceable`.

    The file named UNFINISHED stays unless the block ends well, so results that were cut short never pass for whole.
    """
    with ExitStack() as stack:
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(exclusive_use(path))
            if (path / RESULTS).exists():
                _remove_earlier_run(path, replaceable, inputs)
            promises = stack.enter_context(FileIO(path / UNFINISHED, "w"))
            results = stack.enter_context(FileIO(path / RESULTS, "x"))
        yield OutputFolder(path, results, promises)
        promises.close()
        (path / UNFINISHED).unlink(missing_ok=True)


def files_written(path: Path) -> Iterator[Path]:
    """What the run that left its results in `path` wrote there, if there was one. A file may be named twice."""
    for name in (RESULTS, UNFINISHED):
        for fields in _lines(path / name):
            yield from (path / file for file in files_named(fields))


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    if path.is_file():
        with path.open("rb") as lines:
            yield from map(parse_line, lines)


def _remove_earlier_run(path: Path, replaceable: Replaceable, inputs: Collection[Path]) -> None:
    if not all(map(replaceable, _lines(path / RESULTS))):
        raise OutputError(f"{path} holds the results of an earlier run. Choose another --out, or add --overwrite.")
    # The list is only a text file, so it is not trusted to point outside the subfolders.
    homes = {(path / subfolder).resolve() for subfolder in SUBFOLDERS}
    doomed = {file for file in map(Path.resolve, set(files_written(path))) if not homes.isdisjoint(file.parents)}
    if needed := doomed.intersection(map(Path.resolve, inputs)):
        raise OutputError(f"{min(needed)} is both an input and a result that would be replaced. Choose another --out.")
    doomed.update(partial for home in homes for partial in home.rglob(f".*{PARTIAL_SUFFIX}"))
    for file in doomed:
        file.unlink(missing_ok=True)
    for parent in {file.parent for file in doomed}:
        with suppress(OSError):  # it holds something else
            parent.rmdir()
    (path / RESULTS).unlink()


def _folded(name: str) -> str:
    """Memory cards and macOS take names that differ in letter case or accent encoding to be the same."""
    return unicodedata.normalize("NFC", name).casefold()
