"""From the sources that a user names to a list of photographs and streams."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgeretina.batch.exam_files import written_by_exam
from edgeretina.batch.folder import RESULTS, UNFINISHED, files_written
from edgeretina.errors import InputError
from edgeretina.media.sources import PHOTOGRAPH_SUFFIXES, VIDEO_SUFFIXES, display_name, is_live, is_still, video_facts

# What desktops and file servers leave beside pictures. A search passes over all hidden names too.
LITTER = {
    ".ds_store",
    "thumbs.db",
    "desktop.ini",
    "__macosx",
    "@eadir",
    "$recycle.bin",
    "system volume information",
    "lost+found",
}
FOLDER_SEPARATOR = "__"


@dataclass(frozen=True)
class Input:
    source: str  # what is opened; a URL may hold a password
    label: str  # what is shown and stored
    name: str  # what its output files would like to be called
    is_stream: bool = False
    error: str | None = None  # why it cannot be read, if that is known already

    @property
    def is_file(self) -> bool:
        return not is_live(self.source) and os.path.isfile(self.source)  # noqa: PTH113

    @property
    def exists(self) -> bool:
        return self.source == "-" or is_live(self.source) or self.is_file


def find_inputs(sources: Sequence[str], on_unknown: Callable[[Path], None] = lambda path: None) -> list[Input]:
    """Folders are searched to any depth, in the order of their names. Files of other kinds go to `on_unknown`."""
    inputs = []
    for source in sources:
        path = Path(source)
        # A folder comes first: one named after a patient's number is not a camera.
        if os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises on a name that is too long or out of reach)
            # Among several sources, the folder's own name tells "anna/left.jpg" from "ben/left.jpg".
            prefix = (path.resolve().name,) if len(sources) > 1 else ()
            kinds = ", ".join(sorted({*PHOTOGRAPH_SUFFIXES, *VIDEO_SUFFIXES}))
            empty = Input(source, source, "", error=f"{source} holds no photograph or video. Looked for: {kinds}.")
            inputs.extend(list(_search(path, prefix, set(), on_unknown)) or [empty])
        elif source == "-" or is_live(source):
            inputs.append(Input(source, display_name(source), "live", is_stream=True))
        elif len(sources) == 1 or not _is_litter(path):  # a shell's pattern brings it along
            inputs.append(_file(path, ()))
    return inputs


def count_frames(inputs: Sequence[Input]) -> int | None:
    """About how many records the inputs will give. None if a stream does not say."""
    counts = [_count_stream(item.source) if item.is_stream else 1 for item in inputs]
    return None if None in counts else sum(filter(None, counts))


def _count_stream(source: str) -> int | None:
    try:
        return None if source == "-" or is_live(source) else video_facts(source).frame_count
    except InputError:
        return 1  # the record of its failure


def _search(
    folder: Path, prefix: tuple[str, ...], done: set[Path], on_unknown: Callable[[Path], None]
) -> Iterator[Input]:
    """`done` gathers the folders seen, which a link may lead back to, and the files that earlier runs wrote."""
    real = folder.resolve()
    if real in done:
        return
    done.add(real)
    try:
        entries = [(entry, entry.is_dir()) for entry in sorted(folder.iterdir()) if not _is_clutter(entry)]
        # A video's masks count as their folder, since there may be millions.
        done.update(file.parent if file.parent.suffix == ".frames" else file for file in files_written(real))
        done.update(written_by_exam(real))
    except OSError as error:
        yield Input(str(folder), str(folder), "", error=f"{folder} cannot be searched: {error.strerror}.")
        return
    for entry, is_folder in entries:
        if is_folder:
            yield from _search(entry, (*prefix, entry.name), done, on_unknown)
        elif real / entry.name in done or entry.name in (RESULTS, UNFINISHED):
            continue
        elif entry.suffix.lower() in PHOTOGRAPH_SUFFIXES or entry.suffix.lower() in VIDEO_SUFFIXES:
            yield _file(entry, prefix)
        else:
            on_unknown(entry)


def _file(path: Path, prefix: tuple[str, ...]) -> Input:
    name = FOLDER_SEPARATOR.join((*prefix, path.stem))
    return Input(str(path), display_name(path), name, is_stream=not is_still(path))


def _is_clutter(path: Path) -> bool:
    return path.name.startswith(".") or _is_litter(path)


def _is_litter(path: Path) -> bool:
    return path.name.startswith("._") or path.name.lower() in LITTER
