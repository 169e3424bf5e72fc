"""A labelled data set, as an index CSV lists it."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from edgeretina.arrays import Mask


@dataclass(frozen=True)
class Row:
    set: str
    split: str
    subject: str
    image: Path
    field: Path | None = None
    vessels: Path | None = None
    second_observer: Path | None = None
    artery_vein: Path | None = None
    disc: Path | None = None
    disc_xy: tuple[float, float] | None = None


def read_index(path: Path) -> list[Row]:
    rows = []
    for cells in csv.DictReader(path.open()):
        files = {name: path.parent / cells[name] for name in ("image", "field", "vessels", "second_observer", "artery_vein", "disc") if cells[name]}
        centre = (float(cells["disc_x"]), float(cells["disc_y"])) if cells["disc_x"] else None
        rows.append(Row(cells["set"], cells["split"], cells["subject"], disc_xy=centre, **files))
    return rows


def read_mask(path: Path) -> Mask:
    return np.array(Image.open(path).convert("L")) > 127


def read_artery_vein(path: Path) -> tuple[Mask, Mask, Mask]:
    """(artery, vein, uncertain). A crossing is both artery and vein; an uncertain pixel is neither."""
    red, green, blue = np.moveaxis(np.array(Image.open(path).convert("RGB")) > 127, 2, 0)
    crossing = green & ~red & ~blue
    return (red & ~blue) | crossing, (blue & ~red) | crossing, red & blue
