"""Still pictures, from files, Pillow or arrays, as upright 8-bit RGB."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from edgeretina.arrays import Pixels
from edgeretina.errors import InputError
from edgeretina.media.addresses import refuse_address
from edgeretina.media.frame import Frame
from edgeretina.media.planes import PixelFormat

Picture: TypeAlias = str | os.PathLike[str] | Image.Image | Pixels | Frame

MAX_PIXELS = 250_000_000  # the largest phone sensors have 200 million

# Pillow picks among these by content. Its other readers are left out: one of them starts Ghostscript.
_SUFFIXES_OF_FORMAT = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "BMP": (".bmp",),
    "PPM": (".ppm", ".pgm", ".pnm"),
    "HEIF": (".heic", ".heif", ".hif"),
}
PHOTOGRAPH_SUFFIXES = frozenset(suffix for suffixes in _SUFFIXES_OF_FORMAT.values() for suffix in suffixes)

_FORMAT_OF_CHANNELS: dict[tuple[int, ...], PixelFormat] = {(): "GRAY", (1,): "GRAY", (4,): "RGBA"}
_SENSOR_BITS = (8, 10, 12, 14, 16)
_STRIP_ROWS = 64


def as_frame(image: Picture) -> Frame:
    """An array is taken as RGB, RGBA or grey, and is not copied. For any other order, pass a `Frame`."""
    if isinstance(image, np.ndarray):
        return Frame(image, _FORMAT_OF_CHANNELS.get(image.shape[2:], "RGB"))
    if isinstance(image, Frame):
        return image
    if isinstance(image, str | os.PathLike):
        return Frame(read_photograph(image))
    if isinstance(image, Image.Image):
        try:
            return Frame(_to_rgb(ImageOps.exif_transpose(image)))
        except (OSError, ValueError) as error:
            raise InputError(f"the PIL image cannot be read: {error}") from error
    raise InputError(f"got a {type(image).__name__}: pass a path, a uint8 array, a PIL image or an edgeretina.Frame")


def read_photograph(path: str | os.PathLike[str]) -> Pixels:
    """Upright RGB. Alpha and colour profiles are ignored."""
    refuse_address(path)
    prepare_pillow()
    too_large = f"it has more than {MAX_PIXELS // 10**6} megapixels; scale it down"
    try:
        with Image.open(path, formats=list(_SUFFIXES_OF_FORMAT)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(too_large)
            if _has_16_bit_colour(image):
                return _read_16_bit_colour(path)
            ImageOps.exif_transpose(image, in_place=True)
            return _to_rgb(image)
    except Image.DecompressionBombError:
        cause = too_large
    except MemoryError:
        cause = "there is not enough free memory for it; scale it down"
    except UnidentifiedImageError:
        cause = f"it is damaged, or not one of {', '.join(_SUFFIXES_OF_FORMAT)}"
        cause = cause if Path(path).stat().st_size else "the file is empty"
    except Exception as error:  # given a damaged file, the decoders raise errors of many kinds
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    raise InputError(f"{os.fspath(path)}: cannot read this photograph: {cause}")


def is_photograph(path: Path, named_as_video: bool = False) -> bool:
    """By its suffix, or else by its first bytes. MJPEG video starts as a JPEG does, but a photograph has EXIF data."""
    if path.suffix.lower() in PHOTOGRAPH_SUFFIXES:
        return True
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return False
    prepare_pillow()
    try:
        with Image.open(path, formats=list(_SUFFIXES_OF_FORMAT)) as image:
            return not named_as_video or image.format != "JPEG" or "exif" in image.info
    except (OSError, ValueError):
        return False
    except Image.DecompressionBombError:
        return True


@functools.cache
def prepare_pillow() -> None:
    import pi_heif

    pi_heif.register_heif_opener()
    # Pillow's limit is one for the whole process, and is below what phones take.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def _has_16_bit_colour(image: ImageFile.ImageFile) -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return 16 in np.ravel(image.getexif().get(ExifTags.Base.BitsPerSample, 8))
    if image.format == "PPM":
        return isinstance(settings := image.tile[0].args, tuple) and settings[-1] > 255  # its largest value
    return image.format == "PNG" and ";16" in str(image.tile[0].args)


def _read_16_bit_colour(path: str | os.PathLike[str]) -> Pixels:
    """Pillow keeps only the high byte of each value, which would leave 4 bits of a 12-bit picture."""
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("it is truncated or damaged")
    return cv2.cvtColor(_to_8_bits(pixels), cv2.COLOR_BGR2RGB)


def _to_rgb(image: Image.Image) -> Pixels:
    if image.mode == "F":
        raise ValueError("its pixels are floating-point; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        return cv2.cvtColor(_to_8_bits(np.asarray(image).clip(0, 65535).astype(np.uint16)), cv2.COLOR_GRAY2RGB)
    if image.mode == "P":
        image = image.convert("RGBA")  # the only conversion that takes a palette's transparency without a warning
    # In one piece, Pillow would make two more copies of the picture, and hold other threads up meanwhile.
    rgb = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _STRIP_ROWS):
        rows = rgb[top : top + _STRIP_ROWS]
        rows[:] = np.asarray(image.crop((0, top, image.width, top + len(rows))).convert("RGB"))
    return rgb


def _to_8_bits(pixels: Pixels) -> Pixels:
    """Files do not say how many of their 16 bits the sensor filled: take the fewest that hold the brightest value."""
    brightest = int(pixels.max())
    bits = next(bits for bits in _SENSOR_BITS if brightest < 2**bits)
    return cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1))
