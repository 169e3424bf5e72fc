"""Labelled data wherever a user points: an index CSV, or a public set as its publisher lays it out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgeretina.errors import InputError
from edgeretina.evaluation.index import Row, read_index


@dataclass(frozen=True)
class Layout:
    """Rows are found from their main label. File names are given without their extension, which differs by copy."""

    name: str
    label_folder: str  # a glob
    label_name: str  # a regular expression with the groups `subject` and `number`
    training_numbers: range  # the split that most papers use; the rest are for testing
    files: dict[str, str]  # a row's column: paths to try, between spaces; `part` is the label's top folder


LAYOUTS = (
    Layout(
        "DRIVE",
        "*/1st_manual",
        r"(?P<subject>(?P<number>\d\d))_manual1",
        range(21, 41),
        {
            "image": "{part}/images/{subject}_{part}",
            "field": "{part}/mask/{subject}_{part}_mask",
            "vessels": "{part}/1st_manual/{subject}_manual1",
            "second_observer": "{part}/2nd_manual/{subject}_manual2",
        },
    ),
    Layout(
        "RITE",
        "*/av",
        r"(?P<subject>(?P<number>\d\d))_(training|test)",
        range(21, 41),
        {
            "image": "{part}/images/{subject}_{part} ../DRIVE/{part}/images/{subject}_{part}",
            "field": "../DRIVE/{part}/mask/{subject}_{part}_mask",
            "vessels": "{part}/vessel/{subject}_{part}",
            "artery_vein": "{part}/av/{subject}_{part}",
        },
    ),
    Layout(
        "CHASE_DB1",
        ".",
        r"Image_(?P<subject>(?P<number>\d\d))(?P<eye>[LR])_1stHO",
        range(1, 5),
        {
            "image": "Image_{subject}{eye}",
            "field": "field/Image_{subject}{eye}",
            "vessels": "Image_{subject}{eye}_1stHO",
            "second_observer": "Image_{subject}{eye}_2ndHO",
        },
    ),
    Layout(
        "STARE",
        "labels-ah",
        r"(?P<subject>im(?P<number>\d{4}))\.ah",
        range(1, 140),
        {
            "image": "stare-images/{subject}",
            "field": "field/{subject}",
            "vessels": "labels-ah/{subject}.ah",
            "second_observer": "labels-vk/{subject}.vk",
        },
    ),
    Layout(
        "HRF",
        "manual1",
        r"(?P<subject>(?P<number>\d\d)_(dr|g|h))",
        range(1, 6),
        {
            "image": "images/{subject}",
            "field": "mask/{subject}_mask",
            "vessels": "manual1/{subject}",
            "artery_vein": "HRF_AV_GT/{subject}_AVmanual",
        },
    ),
)


def read_data_set(path: Path) -> list[Row]:
    """`path` is an index CSV, a folder with an `index.csv`, a public set's folder, or the folder above such sets."""
    if not path.is_dir():
        return read_index(path)
    if (path / "index.csv").is_file():
        return read_index(path / "index.csv")
    if rows := _read_published(path):
        return rows
    names = ", ".join(layout.name for layout in LAYOUTS)
    raise InputError(f"{path} holds no index.csv, and no labels of {names} as published. Write an index CSV for it.")


def lists_photographs(path: Path) -> bool:
    """Whether `path` is of a kind that `read_data_set` reads."""
    return not path.is_dir() or (path / "index.csv").is_file() or bool(_read_published(path))


def _read_published(path: Path) -> list[Row]:
    # Archives often unpack into a folder of their own.
    for folders in ([path], sorted(path.glob("*/"))):
        if rows := [row for folder in folders for layout in LAYOUTS for row in _read_layout(folder, layout)]:
            return rows
    return []


def _read_layout(folder: Path, layout: Layout) -> Iterator[Row]:
    seen = set()  # a label may lie beside its own unpacked or converted copy
    for label in sorted(folder.glob(f"{layout.label_folder}/*")):
        match = re.match(layout.label_name + r"\.", label.name)
        if not match or match[0] in seen:
            continue
        seen.add(match[0])
        names = {"part": label.relative_to(folder).parts[0], **match.groupdict()}
        stems = {column: [stem.format(**names) for stem in each.split()] for column, each in layout.files.items()}
        files = {column: file for column in stems if (file := _first_file(folder, stems[column]))}
        if "image" not in files:
            raise InputError(f"{label} has no photograph at {folder / stems['image'][0]}.*. Unpack the images there.")
        split = "train" if int(match["number"]) in layout.training_numbers else "test"
        yield Row(layout.name, split, match["subject"], disc_xy=None, **files)


def _first_file(folder: Path, stems: list[str]) -> Path | None:
    paths = (folder / stem for stem in stems)
    return next((file for path in paths for file in sorted(path.parent.glob(f"{path.name}.*"))), None)
