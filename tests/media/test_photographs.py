import shutil
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from edgeretina.errors import InputError
from edgeretina.media.photographs import as_frame, read_photograph

# The `patch` fixture as an iPhone would store it: six HEVC tiles, lying on their side. Made with pillow-heif.
TILED_HEIC = Path(__file__).with_name("tiled.heic")

STORED_FOR_ORIENTATION = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def exif_with(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


@pytest.mark.parametrize(
    ("name", "mode", "options", "tolerance"),
    [
        ("progressive.jpg", "RGB", {"progressive": True, "quality": 95}, 1.5),
        ("cmyk.JPEG", "CMYK", {"quality": 95}, 1.5),
        ("alpha.png", "RGBA", {}, 0),
        ("palette.png", "P", {"transparency": bytes([255, 128])}, 2),
        ("глазное дно 眼底.tif", "RGB", {"compression": "tiff_lzw"}, 0),
        ("lossless.webp", "RGB", {"lossless": True, "method": 0}, 0),
        ("a.bmp", "RGB", {}, 0),
        ("a.ppm", "RGB", {}, 0),
        ("really_png.jpg", "RGB", {"format": "PNG"}, 0),
    ],
)
def test_formats(tmp_path, patch, difference, name, mode, options, tolerance):
    Image.fromarray(patch).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, **options)
    assert difference(read_photograph(tmp_path / name), patch) <= tolerance


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", STORED_FOR_ORIENTATION)
def test_exif_orientations(tmp_path, patch, difference, orientation, suffix):
    path = tmp_path / f"turned{suffix}"
    options = {"quality": 95} if suffix == ".jpg" else {}
    Image.fromarray(STORED_FOR_ORIENTATION[orientation](patch)).save(path, exif=exif_with(orientation), **options)
    assert difference(read_photograph(path), patch) < 1.5
    with path.open("rb") as file:
        assert difference(as_frame(Image.open(file)).rgb(), patch) < 1.5


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("channels", [[0, 1, 2], [1, 1, 1]], ids=["colour", "grey"])
def test_deep_pictures_keep_all_8_bits(tmp_path, patch, suffix, bits, channels):
    deep = (patch * ((2**bits - 1) / 255)).round().astype(np.uint16)
    cv2.imwrite(tmp_path / f"deep{suffix}", deep[..., ::-1] if channels[0] == 0 else deep[..., 1])
    assert np.array_equal(read_photograph(tmp_path / f"deep{suffix}"), patch[..., channels])


def test_a_deep_picture_is_turned_upright_too(tmp_path, patch):
    png = cv2.imencode(".png", np.rot90(patch)[..., ::-1].astype(np.uint16) * 257)[1].tobytes()
    (tmp_path / "deep.png").write_bytes(png[:33] + png_chunk(b"eXIf", exif_with(6).tobytes()[6:]) + png[33:])
    assert np.array_equal(read_photograph(tmp_path / "deep.png"), patch)


@pytest.mark.parametrize("name", ["IMG_0001.HEIC", "IMG_0001.jpg"])
def test_tiled_heic_is_whole_and_upright(tmp_path, patch, difference, name):
    assert difference(read_photograph(shutil.copy(TILED_HEIC, tmp_path / name)), patch) < 1.5


@pytest.mark.parametrize("kind", [".jpg", ".png", ".tif", ".webp", ".bmp", ".ppm", ".heic", "_deep.png"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_truncated_file_is_refused(tmp_path, patch, kind):
    path = tmp_path / f"cut{kind}"
    pixels = patch.astype(np.uint16) if "deep" in kind else patch
    whole = TILED_HEIC.read_bytes() if kind == ".heic" else cv2.imencode(path.suffix, pixels)[1].tobytes()
    path.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(InputError, match=path.name):
        read_photograph(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"<html>", "not one of JPEG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not one of JPEG"),
        (b"Pf 1 1 -1.0\n\0\0\0\0", "floating-point"),
        (b"P6 20000 20000 255\n", "250 megapixels"),
        (b"P6 90000 90000 255\n", "250 megapixels"),
    ],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_cause_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.jpg.*{cause}"):
        read_photograph(tmp_path / "bad.jpg")


def test_arrays_as_people_have_them(patch):
    assert as_frame(patch).rgb() is patch
    for image in np.asfortranarray(patch), patch[..., ::-1].copy()[..., ::-1], patch[..., [0, 1, 2, 0]]:
        assert np.array_equal(as_frame(image).rgb(), patch)
    for grey in patch[..., 1], patch[..., 1:2], Image.fromarray(patch[..., 1]):
        assert np.array_equal(as_frame(grey).rgb(), patch[..., [1, 1, 1]])


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((8, 8, 3)), "float64"),
        (np.zeros((3, 8, 8), np.uint8), r"\(3, 8, 8\).*\(height, width, 3\)"),
        (np.zeros((1, 8, 8, 3), np.uint8), r"\(1, 8, 8, 3\)"),
        (np.zeros((0, 8, 3), np.uint8), r"\(0, 8, 3\)"),
        (np.zeros(8, np.uint8), r"\(8,\)"),
        (None, "NoneType"),
    ],
)
def test_a_wrong_array_is_explained(image, message):
    with pytest.raises(InputError, match=message):
        as_frame(image)
