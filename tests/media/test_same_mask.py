"""Files as people have them, through the real command and the shipped model: each gives the clean file's masks."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from edgeretina.media.sources import open_frames
from edgeretina.media.video_colours import colour_correction

SIZE_WH = (600, 520)
H264 = "-c:v libx264 -preset ultrafast -crf 8 -pix_fmt yuv420p"
HLG = (
    "-vf scale=out_color_matrix=bt2020,format=yuv420p10le -c:v libx265 -preset ultrafast -crf 6 -tag:v hvc1 "
    "-x265-params log-level=none -color_trc arib-std-b67 -color_primaries bt2020 -colorspace bt2020nc"
)
TURN = Image.Transpose
STORED_FOR_ORIENTATION = {
    2: TURN.FLIP_LEFT_RIGHT,
    3: TURN.ROTATE_180,
    4: TURN.FLIP_TOP_BOTTOM,
    5: TURN.TRANSPOSE,
    6: TURN.ROTATE_90,
    7: TURN.TRANSVERSE,
    8: TURN.ROTATE_270,
}
# By name: the mode, and what else Pillow needs to save it.
LOSSLESS = {
    "alpha.PNG": ("RGBA", {}),
    "глазное дно 眼底.tif": ("RGB", {"compression": "tiff_lzw"}),
    "b.v1.webp": ("RGB", {"lossless": True, "method": 0}),
    "b.v2.bmp": ("RGB", {}),
    "anna/left.ppm": ("RGB", {}),
    "ben/left.ppm": ("RGB", {}),
    "really a PNG.jpg": ("RGB", {"format": "PNG"}),
}
LOSSY = {
    "clean.JPG": ("RGB", {"progressive": True, "quality": 98}),
    "cmyk.jpeg": ("CMYK", {"quality": 98}),
    "palette.png": ("P", {}),
    "lossy.webp": ("RGB", {"method": 0, "quality": 98}),
}
DEEP = {"16 bits.png": 16, "16 bits.tif": 16, "12 bits.tiff": 12, "12 bits.ppm": 12}
VIDEOS = {
    "clip.MP4": H264,
    "clip.mov": f"-vf scale=out_color_matrix=bt709 -colorspace bt709 -color_trc bt709 -color_primaries bt709 {H264}",
    "clip.avi": "-c:v mjpeg -q:v 1 -qmin 1",
    "clip.webm": "-c:v libvpx -deadline realtime -b:v 20M",
    "uneven.mp4": f"-vf setpts=N*N*3 -fps_mode vfr {H264}",
}
TURNED = [f"orientation {number}.jpg" for number in STORED_FOR_ORIENTATION]
PORTRAIT = {f"turned {degrees}.mov": degrees for degrees in (90, 180, 270)}


def to_hlg(rgb):
    """The signal that shows `rgb` with its white at 203 cd/m² on a display of 1000 (BT.2087, BT.2100, BT.2408)."""
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    light = 0.203 * (rgb / 255) ** 2.4 @ to_bt2020.T
    scene = light / np.maximum(light @ [0.2627, 0.6780, 0.0593], 1e-9)[..., None] ** (1 / 6)
    signal = np.where(scene < 1 / 12, np.sqrt(3 * scene), 0.178833 * np.log(abs(12 * scene - 0.284669)) + 0.559911)
    return (signal * 65535).round().astype("<u2")


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.fixture(scope="module")
def clean(retina):
    """Neither square nor a multiple of 32."""
    return np.pad(cv2.resize(retina, (520, 520), interpolation=cv2.INTER_AREA), ((0, 0), (20, 60), (0, 0)))


@pytest.fixture(scope="module")
def folder(clean, patch, ffmpeg, tmp_path_factory):
    folder, image = tmp_path_factory.mktemp("my eyes"), Image.fromarray(clean)
    image.save(folder / "clean.png")
    for name, (mode, options) in (LOSSLESS | LOSSY).items():
        (folder / name).parent.mkdir(exist_ok=True)
        image.convert(mode, palette=Image.Palette.ADAPTIVE).save(folder / name, **options)
    for name, bits in DEEP.items():
        cv2.imwrite(folder / name, (clean[..., ::-1] * ((2**bits - 1) / 255)).round().astype(np.uint16))
    for name, (orientation, turn) in zip(TURNED, STORED_FOR_ORIENTATION.items(), strict=True):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        image.transpose(turn).save(folder / name, quality=98, exif=exif)
    shutil.copy(folder / "orientation 6.jpg", folder / "photograph.mp4")
    Image.fromarray(np.pad(clean, ((0, 3), (0, 1), (0, 0)))).save(folder / "odd.bmp")

    def film(name, pixels, options):
        layout = f"{'rgb24' if pixels.itemsize == 1 else 'rgb48le'} -s {pixels.shape[1]}x{pixels.shape[0]}"
        ffmpeg(f"-f rawvideo -pix_fmt {layout} -r 30 -i - {options}", folder / name, input=pixels.tobytes() * 3)

    for name, options in VIDEOS.items():
        film(name, clean, options)
    film("hlg.mov", to_hlg(clean), HLG)
    for name, degrees in PORTRAIT.items():
        film(name, np.rot90(clean, degrees // 90), H264)
        movie = bytearray((folder / name).read_bytes())
        cosine, sine = (round(turn(np.radians(degrees))) << 16 for turn in (np.cos, np.sin))
        matrix_at = movie.rindex(b"tkhd") + 44  # ffmpeg's option for this differs between versions
        movie[matrix_at : matrix_at + 20] = np.array([cosine, sine, 0, -sine, cosine], ">i4").tobytes()
        (folder / name).write_bytes(movie)

    Image.fromarray(patch).save(folder / "patch.png")
    for name in ("tiled.HEIC", "tiled.jpg", "tiled.mov"):
        shutil.copy(Path(__file__).with_name("tiled.heic"), folder / name)
    return folder


@pytest.fixture(scope="module")
def records(folder):
    """By input. The gate is off for the sake of the HEIC, which is too small; its guidance still gives the verdict."""
    arguments = ["run", ".", "--out", "out", "--backend", "onnxruntime", "--no-overlays", "--no-gate"]
    subprocess.run([Path(sys.executable).with_name("edgeretina"), *arguments], cwd=folder, check=True, timeout=300)
    records = {}
    for record in map(json.loads, (folder / "out/results.jsonl").read_text().splitlines()):
        masks = {kind: np.array(Image.open(folder / "out" / file)) for kind, file in record["files"].items()}
        records.setdefault(record["source"], []).append(record | masks)
    return records


@pytest.mark.parametrize("name", [*LOSSLESS, *DEEP])
def test_a_lossless_file_gives_the_very_same_masks(records, name):
    (found,), (expected,) = records[name], records["clean.png"]
    assert expected["vessels"].mean() > 0.03
    assert all(np.array_equal(found[kind], expected[kind]) for kind in ("vessels", "arteries", "veins", "disc"))


@pytest.mark.parametrize("name", [*LOSSY, *TURNED, *VIDEOS, *PORTRAIT, "hlg.mov", "odd.bmp", "photograph.mp4"])
def test_a_lossy_file_gives_nearly_the_same_masks(records, name):
    (expected,) = records["clean.png"]
    for found in records[name]:
        assert found["guidance"] == expected["guidance"]
        assert found["vessels"].shape[::-1] == ((601, 523) if name == "odd.bmp" else SIZE_WH)
        for kind, least in {"vessels": 0.9, "veins": 0.85, "disc": 0.9}.items():
            assert dice(found[kind][:520, :600], expected[kind]) > least


@pytest.mark.parametrize("name", ["tiled.HEIC", "tiled.jpg", "tiled.mov"])
def test_a_tiled_heic_under_any_name(records, name):
    assert dice(records[name][0]["vessels"], records["patch.png"][0]["vessels"]) > 0.88


def test_no_output_overwrites_another_and_timestamps_are_true(records):
    files = [file.casefold() for frames in records.values() for record in frames for file in record["files"].values()]
    assert len(set(files)) == len(files)
    assert [record["timestamp_s"] for record in records["uneven.mp4"]] == pytest.approx([0, 0.1, 0.4], abs=1e-3)


@pytest.mark.parametrize("name", ["hlg.mov", "clip.mov"])
def test_hlg_and_bt709_keep_their_colours(folder, clean, difference, name):
    assert difference(next(open_frames(folder / name)).frame.rgb(), clean) < 4


@pytest.mark.parametrize("name", ["hlg.mov", "clip.mov"])
def test_they_keep_them_where_opencv_takes_all_to_be_bt601(folder, clean, ffmpeg, difference, monkeypatch, name):
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "swscale:   YES (6.7.100)")
    assert not any(colour_correction(folder / plain) for plain in ("clip.MP4", "clip.avi", "clip.webm"))
    as_opencv_412 = "-frames 1 -vf setparams=color_trc=unknown:color_primaries=unknown,scale=in_color_matrix=bt601"
    raw = ffmpeg("-i", folder / name, *f"{as_opencv_412} -pix_fmt bgr24 -f rawvideo -".split())
    decoded, true = np.frombuffer(raw, np.uint8).reshape(clean.shape), clean[..., ::-1]
    assert difference(colour_correction(folder / name)(decoded), true) < 3 < 4 < difference(decoded, true)


@pytest.mark.parametrize(
    "change",
    [
        lambda rgb: (rgb * (1.2, 0.6, 0.4)).clip(0, 255).astype(np.uint8),
        lambda rgb: (rgb * (1.5, 0.4, 0.2)).clip(0, 255).astype(np.uint8),
        lambda rgb: np.where(rgb[..., :1] > 25, rgb, 255),
    ],
    ids=["very red", "red clipped", "white border"],
)
def test_another_cameras_look_gives_nearly_the_same_vessels(analyzer, retina, change):
    result = analyzer.analyze(change(retina))
    assert result.quality.accepted and dice(result.vessels, analyzer.analyze(retina).vessels) > 0.8


@pytest.mark.parametrize(
    "hold",
    [
        np.asfortranarray,
        lambda rgb: rgb.repeat(2, axis=1)[:, ::2],
        lambda rgb: rgb[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        lambda rgb: np.frombuffer(rgb.tobytes(), np.uint8).reshape(rgb.shape),
        lambda rgb: rgb[..., [0, 1, 2, 1]],
        Image.fromarray,
    ],
    ids=["by columns", "strided", "backwards", "read-only", "RGBA", "PIL"],
)
def test_an_array_gives_the_very_same_masks_however_it_is_held(analyzer, clean, hold):
    assert np.array_equal(analyzer.analyze(hold(clean)).veins, analyzer.analyze(clean).veins)
