"""How fast is `edgeretina run`, and in how much memory? `python benchmarks/throughput.py [--only 1080p folder]`

Each case runs the real command in a process of its own, on inputs made here from the CC0 photograph. Rates and CPU
times count from the first result to the end of the process, so start-up is reported apart. Needs the ffmpeg program.
Linux only, since threads and memory are read from /proc.
"""

import argparse
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from edgeretina.simulate import demo_clip, sample_eye

FORMAT_VERSION = 1
POLL_S = 0.05
LOOP_FRAMES = 24  # the demo clip's first steady stretch, so nearly every frame is segmented and written
BITS_PER_PIXEL = 0.26  # 16 Mbit/s at 1080p, as phones record
H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p"
HLG = (  # only tagged as such, which costs the decoder the same
    "-c:v libx265 -preset ultrafast -x265-params log-level=none -pix_fmt yuv420p10le "
    "-color_trc arib-std-b67 -color_primaries bt2020 -colorspace bt2020nc"
)
COLUMNS = {
    "case": "Case",
    "results": "Results",
    "accepted": "Accepted",
    "first_result_s": "First result, s",
    "total_s": "Whole run, s",
    "per_s": "Results/s",
    "cpu_ms": "CPU ms each",
    "busiest_thread_ms": "Busiest thread, ms each",
    "cores_used": "Cores used",
    "peak_mb": "Peak MB",
}


@functools.cache
def loop_pixels():
    return b"".join(frame.tobytes() for frame in demo_clip(LOOP_FRAMES, (1920, 1080)))


def clip(size_wh, frame_count, codec, scratch):
    width, height = size_wh
    loop, path = scratch / f"loop-{height}-{codec.split()[1]}.mov", scratch / "clip.mov"
    ffmpeg = ["ffmpeg", "-v", "error", "-y"]
    if not loop.exists():
        rate = round(BITS_PER_PIXEL * width * height * 30)
        encode = f"-f rawvideo -pix_fmt rgb24 -s 1920x1080 -r 30 -i - -s {width}x{height} {codec} -b:v {rate}"
        subprocess.run([*ffmpeg, *encode.split(), loop], input=loop_pixels(), check=True)
    repeats = str(frame_count // LOOP_FRAMES - 1)
    subprocess.run([*ffmpeg, "-stream_loop", repeats, "-i", loop, "-c", "copy", path], check=True)
    return path


def photographs(size_wh, count, scratch):
    """JPEGs with a sensor's noise, stored on their side as a phone held upright stores them."""
    (width, height), folder = size_wh, Path(tempfile.mkdtemp(dir=scratch))
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[:, (width - height) // 2 :][:, :height] = cv2.resize(np.rot90(sample_eye().image), (height, height))
    pixels = cv2.add(pixels, np.random.default_rng(0).integers(0, 5, pixels.shape, np.uint8))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(pixels).save(folder / "0.jpg", quality=92, exif=exif)
    for number in range(1, count):
        os.link(folder / "0.jpg", folder / f"{number}.jpg")
    return folder


# Each is a maker of the input, and whether overlays are written besides the masks.
CASES = {
    "480p": (functools.partial(clip, (854, 480), 240, H264), False),
    "720p": (functools.partial(clip, (1280, 720), 240, H264), False),
    "1080p": (functools.partial(clip, (1920, 1080), 240, H264), False),
    "1080p-long": (functools.partial(clip, (1920, 1080), 2400, H264), False),
    "1080p-overlay": (functools.partial(clip, (1920, 1080), 240, H264), True),
    "1080p-hlg": (functools.partial(clip, (1920, 1080), 72, HLG), False),
    "4k": (functools.partial(clip, (3840, 2160), 120, H264), False),
    "12mp": (functools.partial(photographs, (4032, 3024), 16), True),
    "48mp": (functools.partial(photographs, (8064, 6048), 8), True),
    "folder": (functools.partial(photographs, (1280, 960), 1000), True),
}


def read_usage(process_id, cpu_s):
    """Update `cpu_s`, which is by thread, and give the peak memory in MB."""
    for stat in Path(f"/proc/{process_id}/task").glob("*/stat"):
        user, system = stat.read_text().rpartition(")")[2].split()[11:13]
        cpu_s[stat.parent.name] = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())
    return int(peak[1]) * 1024 / 1e6 if peak else 0


def measure(arguments, out):
    command = [Path(sys.executable).with_name("edgeretina"), "run", *arguments, "--out", out]
    results, cpu_s, peak_mb, first = out / "results.jsonl", {}, 0, None
    started_s = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            with suppress(OSError):  # a thread has just ended, or the results have not begun
                peak_mb = max(peak_mb, read_usage(process.pid, cpu_s))
                if not first and (count := results.read_bytes().count(b"\n")):
                    first = time.monotonic(), count, dict(cpu_s)
            time.sleep(POLL_S)
        ended_s = time.monotonic()
        if process.returncode or not first:
            sys.exit(f"{arguments[0]} failed, or ended too soon to be timed. {process.stderr.read().decode()}")
    records = [json.loads(line) for line in results.read_text().splitlines()]
    first_s, count_at_first, cpu_at_first_s = first
    timed = len(records) - count_at_first
    spent_s = [seconds - cpu_at_first_s.get(thread, 0) for thread, seconds in cpu_s.items()]
    return {
        "results": len(records),
        "accepted": sum(record["accepted"] for record in records),
        "first_result_s": round(first_s - started_s, 2),
        "total_s": round(ended_s - started_s, 1),
        "per_s": round(timed / (ended_s - first_s), 1),
        "cpu_ms": round(1000 * sum(spent_s) / timed, 1),
        "busiest_thread_ms": round(1000 * max(spent_s) / timed, 1),
        "cores_used": round(sum(spent_s) / (ended_s - first_s), 2),
        "peak_mb": round(peak_mb),
        **{key: records[0][key] for key in ("backend", "model_digest")},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--backend", default="onnxruntime")
    parser.add_argument("--json", type=Path, default=Path("out/throughput.json"))
    options = parser.parse_args()
    rows = []
    print(f"| {' | '.join(COLUMNS.values())} |\n{'|---' * len(COLUMNS)}|")
    with tempfile.TemporaryDirectory() as scratch:
        for case in options.only:
            make, overlays = CASES[case]
            arguments = [make(Path(scratch)), "--backend", options.backend, *([] if overlays else ["--no-overlays"])]
            rows.append({"case": case, "overlays": overlays, **measure(arguments, Path(scratch, "out"))})
            shutil.rmtree(Path(scratch, "out"))
            print(f"| {' | '.join(str(rows[-1][key]) for key in COLUMNS)} |", flush=True)
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    device = {"cpu": cpu and cpu[1], "cores": len(os.sched_getaffinity(0)), "opencv": cv2.__version__}
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps({"format_version": FORMAT_VERSION, **device, "cases": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
