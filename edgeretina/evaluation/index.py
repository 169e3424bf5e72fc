"""A labelled data set, as an index CSV lists it, and the files that its rows name."""

from __future__ import annotations

import gzip
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from edgeretina.arrays import Mask, Pixels
from edgeretina.errors import InputError
from edgeretina.evaluation.tables import read_table
from edgeretina.media.photographs import as_frame, prepare_pillow, read_photograph

LABEL_COLUMNS = ("field", "vessels", "second_observer", "artery_vein", "disc")
SPLITS = ("train", "validation", "test")
MAX_PROBLEMS_SHOWN = 10
MAX_UNPACKED_BYTES = 256 << 20

_SPLIT_OF_SYNONYM = {"training": "train", "val": "validation", "valid": "validation", "testing": "test"}
_FORMATS = ("PNG", "GIF", "JPEG", "TIFF", "BMP", "PPM", "WEBP", "HEIF")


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
    """Every named file exists, and no subject or image is in two splits."""
    table = read_table(path, "image", optional=("set", "split", "subject", *LABEL_COLUMNS, "disc_x", "disc_y"))
    if not table:
        raise InputError(f"{path} lists no images. Add a row for each below the header.")
    rows, problems = [], []
    first_seen: dict[str, tuple[int, str]] = {}
    set_spellings: dict[str, str] = {}
    for line, cells in table.items():
        name = cells.get("set") or path.resolve().parent.name
        cells["set"] = set_spellings.setdefault(name.casefold(), name)
        try:
            row = _to_row(cells, path.parent)
        except InputError as error:
            problems.append(f"{path}, line {line}: {error}")
            continue
        rows.append(row)
        for what in (f"the subject {row.subject!r} of {row.set}", f"the image {row.image}"):
            first_line, split = first_seen.setdefault(what.casefold(), (line, row.split))
            if split != row.split:
                problems.append(
                    f"{path}, line {line}: {what} is in {row.split} here and in {split} on line {first_line}. "
                    "Keep it in one split."
                )
                break
    _refuse(problems)
    return rows


def check_rows(rows: Iterable[Row]) -> None:
    """Name files that are not pictures, and labels that do not fit their image. Only headers are read."""
    problems = []
    for row in rows:
        try:
            width, height = _upright_size(row.image)
            for label in filter(None, (getattr(row, column) for column in LABEL_COLUMNS)):
                if (size := _upright_size(label)) != (width, height):
                    problems.append(
                        f"{label} is {size[0]}×{size[1]}, but its image {row.image} is {width}×{height} when upright. "
                        "Save the label at the image's size."
                    )
            if row.disc_xy and not (0 <= row.disc_xy[0] <= width and 0 <= row.disc_xy[1] <= height):
                problems.append(f"{row.image} is {width}×{height}, so its disc cannot be at {row.disc_xy}.")
        except InputError as error:
            problems.append(str(error))
    _refuse(problems)


def read_image(path: Path) -> Pixels:
    """A row's photograph as upright RGB. STARE publishes its files gzipped."""
    if not _is_gzipped(path):
        return read_photograph(path)
    with _open(path) as image:
        return as_frame(image).rgb()


def read_mask(path: Path) -> Mask:
    """What is brighter than mid-grey or, in a mask with one darker value such as 0/1, what is not black."""
    with _open(path) as image:
        grey = np.array(ImageOps.exif_transpose(image).convert("L"))
    brightest = grey.max()
    if brightest > 127:
        return grey > 127
    if ((grey > 0) & (grey < brightest)).any():
        raise InputError(f"{path} has several values up to {brightest}, so it is not a mask. Save it as 0/1 or 0/255.")
    return grey > 0


def read_artery_vein(path: Path) -> tuple[Mask, Mask, Mask]:
    """(artery, vein, uncertain). A crossing is both artery and vein; an uncertain pixel is neither."""
    with _open(path) as image:
        colours = np.array(ImageOps.exif_transpose(image).convert("RGB"))
    red, green, blue = np.moveaxis(colours > 127, 2, 0)
    if colours.any() and not (red ^ blue).any():
        raise InputError(f"{path} has no red or blue. Paint arteries red and veins blue, on black.")
    crossing = green & ~red & ~blue
    return (red & ~blue) | crossing, (blue & ~red) | crossing, red & blue


def read_classes(path: Path, count: int) -> Pixels:
    """A grey or palette picture whose values are class numbers, from 0."""
    with _open(path) as image:
        classes = np.array(image if image.mode == "P" else image.convert("L"))
    if classes.max() >= count:
        raise InputError(f"{path} has the value {classes.max()}. Save it with class numbers from 0 to {count - 1}.")
    return classes


def split_named(name: str) -> str:
    return _SPLIT_OF_SYNONYM.get(name.lower(), name.lower())


def _to_row(cells: dict[str, str], folder: Path) -> Row:
    split = split_named(cells.get("split", "train"))
    if split not in SPLITS:
        raise InputError(f"unknown split {cells['split']!r}. Write one of: {', '.join(SPLITS)}.")
    if not cells["image"]:
        raise InputError("the image cell is empty. Name a photograph, or remove the row.")
    files = {name: _find_file(folder, cells[name]) for name in ("image", *LABEL_COLUMNS) if cells.get(name)}
    x, y = cells.get("disc_x", ""), cells.get("disc_y", "")
    centre = (_coordinate("disc_x", x), _coordinate("disc_y", y)) if x or y else None
    return Row(cells["set"], split, cells.get("subject") or cells["image"], disc_xy=centre, **files)


def _find_file(folder: Path, cell: str) -> Path:
    """An index made on Windows or a Mac may have backslashes, and a letter case or accents that are not the disk's."""
    written = Path(cell.replace("\\", "/"))
    path = folder
    try:
        if (folder / written).is_file():
            return folder / written
        for part in written.parts:
            siblings = path.iterdir() if path.is_dir() and not (path / part).exists() else ()
            matches = [sibling for sibling in siblings if _folded(sibling.name) == _folded(part)]
            path = matches[0] if len(matches) == 1 else path / part
        if path.is_file():
            return path
    except OSError as error:
        raise InputError(f"{folder / written} cannot be read: {error.strerror}.") from error
    raise InputError(f"there is no file {folder / written}. Paths start at the index's folder.")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _coordinate(column: str, cell: str) -> float:
    # A decimal comma is taken, except where it could as well mark thousands.
    if not re.fullmatch(r"\d+([.,]\d*)?([eE][-+]?\d+)?", cell) or re.fullmatch(r"\d,\d{3}", cell):
        raise InputError(f"{column} is {cell!r}. Write a number of pixels, such as 1234.5.")
    return float(cell.replace(",", "."))


def _refuse(problems: list[str]) -> None:
    if problems:
        unshown = len(problems) - MAX_PROBLEMS_SHOWN
        raise InputError(" ".join(problems[:MAX_PROBLEMS_SHOWN]) + (f" And {unshown} more." if unshown > 0 else ""))


def _is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _unpacked(path: Path) -> io.BytesIO:
    """Handed a gzip stream, Pillow would take the packed file's length for the picture's."""
    with gzip.open(path) as file:
        content = file.read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise OSError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB; unpack it first")
    return io.BytesIO(content)


@contextmanager
def _open(path: Path) -> Iterator[Image.Image]:
    prepare_pillow()
    try:
        with _unpacked(path) if _is_gzipped(path) else path.open("rb") as file:
            yield Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is empty, damaged or not one of {', '.join(_FORMATS)}.") from error
    except Exception as error:  # each decoder has errors of its own for a damaged file
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def _upright_size(path: Path) -> tuple[int, int]:
    with _open(path) as image:
        # The base class's method, since PNG's own decodes the pixels. A TIFF's size is upright already.
        turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation) in (5, 6, 7, 8) and image.format != "TIFF"
        return (image.height, image.width) if turned else image.size
