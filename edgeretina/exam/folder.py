"""An exam's folder: writing its files, and what happens to an earlier exam's."""

from __future__ import annotations

import io
import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image

from edgeretina.arrays import Pixels
from edgeretina.batch.exam_files import ENDINGS, FILES, JSON
from edgeretina.errors import OutputError
from edgeretina.exam.findings import Exam
from edgeretina.measuring import mask_levels
from edgeretina.measuring.levels import WIDTH_CLASSES
from edgeretina.media.files import PARTIAL_SUFFIX, exclusive_use, write_atomically, writing
from edgeretina.media.overlay import ARTERY, VEIN, draw_overlay, encode_jpeg
from edgeretina.media.png import encode_mask
from edgeretina.result import Result


@contextmanager
def claim(out: Path, video: Path, overwrite: bool) -> Iterator[None]:
    """Fail now, and not after the last frame, if `out` cannot take an exam. Nothing is removed yet."""
    with ExitStack() as stack:
        with writing(out):
            out.mkdir(parents=True, exist_ok=True)
            stack.enter_context(exclusive_use(out))
            tempfile.TemporaryFile(dir=out).close()
        check_room(out, overwrite)
        if video.resolve() in ((out / name).resolve() for name in FILES):
            raise OutputError(f"{video} is both the input and a result that would be replaced. Choose another --out.")
        yield


def check_room(out: Path, overwrite: bool) -> None:
    with writing(out):
        if not overwrite and (present := [out / name for name in FILES if (out / name).exists()]):
            raise OutputError(f"{present[0]} would be lost. Choose another --out, or add --overwrite.")


def source_of(out: Path) -> str | None:
    """What the exam in `out` was made from, if there is one."""
    try:
        return str(json.loads((out / JSON).read_bytes())["source"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def clear(out: Path) -> None:
    with writing(out):
        for file in (*(out / name for name in FILES), *out.glob(f".*{PARTIAL_SUFFIX}")):
            file.unlink(missing_ok=True)


def save_exam(out: Path, exam: Exam) -> None:
    # A file's name need not be valid Unicode, which the standard encoder escapes and msgspec's refuses.
    write_atomically(out / JSON, json.dumps(msgspec.to_builtins(exam), indent=1).encode())


def save_still(out: Path, stem: str, result: Result) -> dict[str, str]:
    """A picture with its overlay, its disc and RVD's three levels of mask."""
    contents = {"overlay": encode_jpeg(draw_overlay(result)), "picture": _png(Image.fromarray(result.frame))}
    contents |= {kind: encode_mask(mask) for kind in ("vessels", "disc") if (mask := getattr(result, kind)) is not None}
    if result.arteries is not None:
        levels = mask_levels(result.arteries, result.veins)
        shades = np.linspace(0.4, 1, WIDTH_CLASSES)
        contents["vessels"] = encode_mask(levels.vessels.view(bool))
        contents["artery_vein"] = _classes_png(levels.artery_vein, np.array([ARTERY, VEIN]))
        contents["widths"] = _classes_png(levels.widths, np.vstack([np.outer(shades, each) for each in (ARTERY, VEIN)]))
    for kind, content in contents.items():
        write_atomically(out / (stem + ENDINGS[kind]), content)
    return {kind: stem + ENDINGS[kind] for kind in contents}


def _classes_png(classes: Pixels, colours: Pixels) -> bytes:
    """Programs read the class numbers, and people see the palette."""
    picture = Image.fromarray(classes)
    picture.putpalette(bytes(3) + colours.astype(np.uint8).tobytes())
    return _png(picture)


def _png(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=2)
    return file.getvalue()
