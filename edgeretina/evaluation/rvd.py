"""A copy of RVD (Khan et al. 2023). Copies differ in their folders' names, so its parts are found by file name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from edgeretina.errors import InputError
from edgeretina.evaluation.data_sets import lists_photographs
from edgeretina.evaluation.index import SPLITS, split_named

CLASSES = {"vessels": 2, "artery_vein": 3, "widths": 9}  # by level, with the background
VERDICTS_FILE, INTERVALS_FILE = "SVP_classification.json", "Temporal_localization.json"
SPLIT_FILES = dict(zip(SPLITS, ("training.json", "validation.json", "testing.json"), strict=True))

_LEVEL_OF_ENDING = {f"{count}cls.png": level for level, count in CLASSES.items()}
_FrameNumber = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


@dataclass(frozen=True)
class Still:
    image: Path
    labels: dict[str, Path]  # by level


@dataclass(frozen=True)
class Video:
    path: Path
    pulsates: bool
    intervals: list[tuple[int, int]]  # (start, stop), counted from 0


@dataclass(frozen=True)
class Rvd:
    stills: list[Still]
    videos: list[Video]


class _Localisation(msgspec.Struct):
    temporal_localization: list[tuple[_FrameNumber, _FrameNumber]]


def read_rvd(folder: Path, split: str, sets: Iterable[str] = ()) -> Rvd | None:
    """One split's frames and videos; a copy may lack either. None if `folder` is something else."""
    if lists_photographs(folder):
        return None
    files = [path for path in sorted(folder.rglob("*.*")) if not path.name.startswith(".")]
    by_name = {path.name.casefold(): path for path in files}
    labels = [path for path in files if path.name.rpartition("_")[2] in _LEVEL_OF_ENDING]
    if not labels and VERDICTS_FILE.casefold() not in by_name:
        return None
    if others := [name for name in sets if name.casefold() != "rvd"]:
        raise InputError(f"{folder} is a copy of RVD, and has no set {others[0]!r}. Leave out --sets.")
    if (split := split_named(split)) not in SPLITS:
        raise InputError(f"unknown split {split!r}. Pass --split {' or '.join(SPLITS)}.")
    rvd = Rvd(_find_stills(labels, split), list(_find_videos(folder, by_name, split)))
    if not rvd.stills and not rvd.videos:
        raise InputError(
            f"{folder} has no labelled {split} frames or videos of RVD. Frames need annotations/{split}/X_2cls.png, "
            f"and videos need {SPLIT_FILES[split]} and {VERDICTS_FILE}."
        )
    return rvd


def _find_stills(labels: list[Path], split: str) -> list[Still]:
    stills: dict[Path, Still] = {}
    for label in labels:
        if split_named(label.parent.name) == split:
            stem, _, ending = label.name.rpartition("_")
            image = label.absolute().parents[1].with_name("images") / label.parent.name / f"{stem}.png"
            if not image.is_file():
                raise InputError(f"{label} has no frame at {image}. Unpack the images there.")
            stills.setdefault(image, Still(image, {})).labels[_LEVEL_OF_ENDING[ending]] = label
    return list(stills.values())


def _find_videos(folder: Path, by_name: dict[str, Path], split: str) -> Iterator[Video]:
    verdicts_path, split_path = (by_name.get(name.casefold()) for name in (VERDICTS_FILE, SPLIT_FILES[split]))
    if not verdicts_path or not any(name.endswith(".avi") for name in by_name):
        return
    if not split_path:
        raise InputError(f"{folder} has videos, but no {SPLIT_FILES[split]} to say which are {split} videos. Add it.")
    verdicts = _read_by_video(verdicts_path, Annotated[int, msgspec.Meta(ge=0, le=1)])
    intervals_path = by_name.get(INTERVALS_FILE.casefold())
    localised = _read_by_video(intervals_path, _Localisation) if intervals_path else {}
    for name in _read_by_video(split_path, Any):
        if name not in by_name:
            raise InputError(f"{split_path} lists {name}, which is nowhere under {folder}. Unpack the videos there.")
        if name not in verdicts:
            raise InputError(f"{split_path} lists {name}, which {verdicts_path} does not. Use files of one release.")
        intervals = localised[name].temporal_localization if name in localised else []
        yield Video(by_name[name], bool(verdicts[name]), intervals)


def _read_by_video(path: Path, value: Any) -> dict[str, Any]:
    try:
        table = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, value])
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be read as RVD's JSON, keyed by video name: {error}.") from error
    return {f"{Path(name).stem.casefold()}.avi": entry for name, entry in table.items()}
