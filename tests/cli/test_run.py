import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest
from PIL import Image

from edgeretina import measure_result
from edgeretina.media.sources import open_frames

EDGERETINA = Path(sys.executable).with_name("edgeretina")
RUN = ("run", "--backend", "onnxruntime", "--out", "out")


def assert_listed_files_are_whole(records, folder="out"):
    for record in records:
        for file in record["files"].values():
            Image.open(Path(folder, file)).load()


def test_a_folder_of_good_poor_and_broken_photographs(command, read_results, photograph, analyzer):
    Path("in").mkdir()
    for name, data in {"a.jpg": photograph, "a.JPEG": photograph, "[bold]cut\x1b[2J.jpg": photograph[:5000]}.items():
        Path("in", name).write_bytes(data)
    Image.new("RGB", (300, 200)).save("in/black.png")

    outcome = command(*RUN, "in", "missing.jpg")

    broken, first, second, black, missing = records = read_results("out")
    assert outcome.code == 1
    assert "2 accepted, 1 rejected (1 " in outcome.stdout and "2 failed" in outcome.stdout
    assert r"[bold]cut\x1b[2J.jpg" in outcome.stderr and "missing.jpg" in outcome.stderr
    assert "truncated" in broken["error"] and missing["error"] and "error" not in first
    assert (first["files"]["vessels"], second["files"]["vessels"]) == ("vessels/in__a.png", "vessels/in__a-2.png")
    assert not black["accepted"] and black["reasons"] and black["guidance"] and list(black["files"]) == ["overlay"]
    assert (first["format_version"], first["model"], first["backend"]) == (1, "live", "onnxruntime")
    assert first["model_digest"] == analyzer.bundle.digest
    assert first["field"] == pytest.approx({"x": 240, "y": 240, "radius": 240}, abs=25)
    expected = analyzer.analyze("in/a.jpg")
    for kind in second["files"].keys() - {"overlay"}:
        mask = cv2.imread(f"out/{second['files'][kind]}", cv2.IMREAD_GRAYSCALE)
        np.testing.assert_array_equal(mask, getattr(expected, kind) * 255)
    assert_listed_files_are_whole(records)
    assert not Path("out/results.unfinished").exists()


def test_a_search_says_what_it_passed_over(command, read_results, photograph):
    for name in ("a.jpg", "b.DCM", "c.dcm", "IMG_1", ".DS_Store"):
        Path(name).write_bytes(photograph)
    outcome = command(*RUN, ".")
    assert (outcome.code, len(read_results("out"))) == (0, 1)
    assert "2 .dcm, 1 without an extension (the first is IMG_1)" in outcome.stderr


def test_a_password_in_a_mistyped_address_is_neither_shown_nor_stored(command, read_results):
    slips = ["me:hunter2@cam/eye", "//me:hunter2@cam", "rtsp//me:hunter2@cam/a.mp4", "cam/shot.jpg?pwd=hunter2"]
    outcome = command(*RUN, *slips, "me:hunter2@cam/shot.jpg", " rtsp://me:hunter2@cam")
    assert outcome.code == 1 and ["rtsp://" in record["error"] for record in read_results("out")] == [True] * 6
    assert "hunter2" not in outcome.stdout + outcome.stderr + Path("out/results.jsonl").read_text()


def test_outputs_carry_no_exif(command, read_results, photograph):
    Path("a.jpg").write_bytes(photograph)
    assert command(*RUN, "a.jpg").code == 0
    assert Image.open("a.jpg").getexif()
    files = read_results("out")[0]["files"]
    assert [dict(Image.open(Path("out", file)).getexif()) for file in files.values()] == [{}] * max(2, len(files))


def test_a_video_gives_a_record_per_frame_and_an_overlay_video(command, read_results, clip):
    assert command(*RUN, clip).code == 0
    records = read_results("out")
    assert [record["index"] for record in records] == list(range(8))
    assert records[5]["files"]["vessels"] == "vessels/clip.frames/000005.png"
    assert not records[7]["accepted"] and not records[7]["files"]
    shown_s = [frame.timestamp_s for frame in open_frames(Path("out", records[0]["video"]))]
    assert shown_s == pytest.approx([record["timestamp_s"] for record in records])
    assert shown_s[3] == pytest.approx(0.2)
    assert_listed_files_are_whole(records)


def test_a_video_that_breaks_keeps_its_first_frames_and_the_rest_still_run(command, read_results, clip, photograph):
    Path("cut.webm").write_bytes(clip.read_bytes()[: clip.stat().st_size * 6 // 10])
    Path("empty.mp4").touch()
    Path("a.jpg").write_bytes(photograph)
    assert command(*RUN, "cut.webm", "empty.mp4", "a.jpg").code == 1
    *frames, cut, empty, last = read_results("out")
    assert len(frames) == cut["index"] == len(list(open_frames("out/overlays/cut.webm"))) >= 3
    assert "cut.webm" in cut["error"] and "empty.mp4" in empty["error"] and last["accepted"]


def test_no_gate_and_no_overlays(command, read_results, clip):
    assert command(*RUN, clip, "--no-gate", "--no-overlays", "--threads", 2).code == 0
    assert all("vessels" in record["files"] and not record["video"] for record in read_results("out"))
    assert not Path("out/overlays").exists()


@pytest.mark.parametrize(("option", "scale"), [(["--measure"], None), (["--microns-per-px", 12.5], 12.5)])
def test_measuring_adds_figures_to_photographs_only(command, read_results, analyzer, retina, clip, option, scale):
    Image.fromarray(retina).save("eye.bmp")
    Image.new("RGB", (300, 200)).save("black.png")
    outcome = command(*RUN, "eye.bmp", "black.png", clip, "--no-overlays", *option)
    eye, black, *frames = read_results("out")
    assert outcome.code == 0 and "only photographs are measured" in outcome.stderr
    expected = measure_result(analyzer.analyze(retina), microns_per_px=scale)
    assert expected.density > 0 and msgspec.convert(eye["measurements"], type(expected)) == expected
    assert black["measurements"]["avr"] is None and "rejected" in black["measurements"]["reasons"]["avr"]
    assert not any("measurements" in frame for frame in frames)


def test_a_second_run_needs_overwrite_and_never_reads_its_own_output(command, read_results, photograph):
    assert command(*RUN, "slip.jpg").code == 1
    Path("a.jpg").write_bytes(photograph)
    assert command(*RUN, ".").code == 0
    first = read_results("out")
    refused, bad_model = command(*RUN, "."), command(*RUN, ".", "--overwrite", "--model", "absent")
    assert (refused.code, bad_model.code, read_results("out")) == (1, 1, first)
    assert "--overwrite" in refused.stderr and "absent" in bad_model.stderr and bad_model.stderr.count("\n") == 1
    assert command(*RUN, ".", "--overwrite").code == 0
    assert [record["files"] for record in read_results("out")] == [first[0]["files"]]


def test_an_output_folder_that_cannot_be_made(command, photograph):
    Path("a.jpg").write_bytes(photograph)
    outcome = command("run", "a.jpg", "--out", "a.jpg/out", "--backend", "onnxruntime")
    assert outcome.code == 1 and "a.jpg/out cannot be written" in outcome.stderr


def test_a_read_only_home_does_no_harm_and_a_read_only_output_folder_is_named(tmp_path, read_results, photograph):
    as_user = ["unshare", "--user"] if os.geteuid() == 0 else []  # which takes away root's right to write anywhere
    if as_user and subprocess.run(["sh", "-c", "unshare --user true"], capture_output=True).returncode:
        pytest.skip("root can write anywhere, and needs a user namespace to stop that")
    (tmp_path / "a.jpg").write_bytes(photograph)
    (locked := tmp_path / "locked").mkdir(0o555)

    def run_into(out):
        options = {"cwd": tmp_path, "env": {**os.environ, "HOME": str(locked)}, "capture_output": True, "text": True}
        return subprocess.run([*as_user, EDGERETINA, *RUN, "a.jpg", "--out", out], timeout=120, **options)

    assert run_into("out").stderr == "" and read_results(tmp_path / "out")[0]["accepted"]
    refused = run_into("locked")
    assert refused.returncode == 1 and "locked cannot be written: Permission denied" in refused.stderr


def test_a_picture_over_the_limit_is_refused_in_one_line_without_the_memory_for_it(tmp_path):
    for name, side in ("large.ppm", 17_000), ("huge.ppm", 90_000):  # Pillow warns of the first, and refuses the second
        (tmp_path / name).write_bytes(f"P6 {side} {side} 255\n".encode())
        os.truncate(tmp_path / name, 3 * side * side + 19)  # a hole, which takes no room
    capped = ["sh", "-c", 'ulimit -d 1000000; exec "$@"', "sh"]  # less than the pixels of either
    arguments = [*capped, EDGERETINA, *RUN, "large.ppm", "huge.ppm"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert ["more than 250 megapixels" in line for line in done.stderr.splitlines()] == [True, True]


@pytest.mark.parametrize(
    "arguments",
    ["", "run", "run a --threads 0", "run --nonsense", "run a --microns-per-px 0", "run a --microns-per-px nan"],
)
def test_wrong_usage(command, arguments):
    assert command(*arguments.split()).code == 2


def test_running_out_of_room_leaves_only_whole_files_and_lines(tmp_path, read_results, clip):
    limited = ["sh", "-c", 'ulimit -f 50; exec "$@"', "sh"]  # blocks of 512 or 1024 bytes: room for a mask
    arguments = [EDGERETINA, *RUN, "--no-overlays", *[clip] * 30]
    done = subprocess.run([*limited, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "results.jsonl cannot be written" in done.stderr and "Traceback" not in done.stderr
    records = read_results(tmp_path / "out")
    assert len(records) > 8 and (tmp_path / "out/results.unfinished").exists()
    assert_listed_files_are_whole(records, tmp_path / "out")


@pytest.mark.parametrize(("ending", "code", "has_video"), [(signal.SIGINT, 130, True), (signal.SIGKILL, -9, False)])
def test_a_piped_stream_that_is_stopped(tmp_path, read_results, small_retina, ending, code, has_video):
    out = tmp_path / "out"
    frame = b"FRAME\n" + cv2.cvtColor(small_retina, cv2.COLOR_RGB2YUV_I420).tobytes()
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([EDGERETINA, *RUN, "-"], cwd=tmp_path, **pipes) as process:
        process.stdin.write(b"YUV4MPEG2 W480 H480 F30:1 C420jpeg\n")
        while not list(out.glob("vessels/*/*.png"))[2:]:
            process.stdin.write(frame)
            process.stdin.flush()
            time.sleep(0.03)
        process.send_signal(ending)
        assert process.wait(60) == code
        assert process.stderr.read() == b""
    records = read_results(out)
    assert_listed_files_are_whole(records, out)
    assert (out / "results.unfinished").exists()
    assert (out / "overlays/live.webm").exists() == has_video
    if has_video:
        assert len(list(open_frames(out / "overlays/live.webm"))) == len(records) >= 3


def test_help_loads_nothing_heavy():
    program = "import sys, edgeretina.cli; print({'onnxruntime', 'openvino', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_mistyped_input_does_not_overwrite_results(command, read_results, photograph):
    Path("good.jpg").write_bytes(photograph)
    command(*RUN, "good.jpg")
    command(*RUN, "typo.png", "--overwrite")
    assert [record["source"] for record in read_results("out")] == ["good.jpg"]
