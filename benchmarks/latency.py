"""A frame's latency through every interface. `python benchmarks/latency.py [--only python c browser]`

Run it on an idle machine. Python's figures are those of `edgeretina bench`, on the simulated demo clip. The C program
and the page are timed if `make test-clients` has built them. Exits with 1 if a figure misses its target.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import cv2
import msgspec
import numpy as np

from edgeretina import Analyzer
from edgeretina.backends import is_installed
from edgeretina.bench.clips import DEMO_SIZE_WH, write_demo
from edgeretina.bench.device import device_facts
from edgeretina.bench.measure import Benchmark
from edgeretina.bench.plan import Plan
from edgeretina.bench.results import read_results
from edgeretina.bundle import MANIFEST_FILE, SHIPPED
from edgeretina.manifest import ROLES
from edgeretina.media.files import write_atomically

FORMAT_VERSION = 1
ROOT = Path(__file__).resolve().parent.parent
RESULTS, WEB = ROOT / "benchmarks/results", ROOT / "runtime/web"
C_PROGRAM = ROOT / "build/native/release/edgeretina-bench"
CLIP_FRAMES = 24  # the demo clip's first steady stretch, so nearly every frame is segmented
OTHER_SIZES_WH = [(854, 480), (1280, 720), (3840, 2160)]
LOAD_AT_START = os.getloadavg()[0]


def save(path, figures):
    conditions = {"command": shlex.join(["python", *sys.argv]), "device": device_facts(), "load_average": LOAD_AT_START}
    write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, **conditions, **figures}, indent=1).encode())
    print(f"Saved in {path}")


def bench(clip, models, frames, threads=(1,), sizes_wh=(), paced_s=0):
    backends = list(filter(is_installed, ("onnxruntime", "openvino")))
    benchmark = Benchmark(Plan(models, backends, (), threads, sizes_wh, clip, True, frames, 30, paced_s, 0, None))
    benchmark.run(lambda *_: None)
    if failed := [f"{run.label}: {run.error}" for run in benchmark.results.runs if run.error]:
        sys.exit("\n".join(failed))
    return benchmark.results.runs


def pictures(clip):
    return [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted(Path(clip).iterdir())]


def share_outside_networks(clip, backend):
    """A stage holds both a network and its resizing, so the runners get clocks of their own."""
    analyzer, inside_s, shares = Analyzer("live", backend, 1), [], []

    def clocked(runner):
        def run(image):
            start_s = time.perf_counter()
            outputs = runner(image)
            inside_s.append(time.perf_counter() - start_s)
            return outputs

        return run

    vars(analyzer).update({f"_{role}": clocked(getattr(analyzer, f"_{role}")) for role in ROLES})
    cv2.setNumThreads(1)
    for picture in pictures(clip) * 5:
        inside_s.clear()
        start_s = time.perf_counter()
        if analyzer.analyze(picture).vessels is not None:
            shares.append(1 - sum(inside_s) / (time.perf_counter() - start_s))
    return median(shares)


def time_python(clip, scratch, options):
    """Each part gives its runs, and its figures as (name, value, lowest allowed, highest allowed)."""
    runs, figures = bench(clip, ["live"], options.frames, threads=(1, 2), paced_s=2), []
    for one, two in zip(runs[::2], runs[1::2], strict=True):
        is_default = one.backend == "onnxruntime"  # the one that every install has
        figures += [
            (f"{one.backend}: {name}", *rest)
            for name, *rest in (
                ("two threads over one", one.frame_ms.p50 / two.frame_ms.p50, 1.25, None),
                ("share outside the networks", share_outside_networks(clip, one.backend), None, 0.25),
                ("p99 over p50", one.frame_ms.p99 / one.frame_ms.p50, None, 1.5),
                ("start to first result, s", one.cold_start_ms.total / 1000, None, 0.5 if is_default else None),
                ("live stream's peak memory, MB", one.peak_memory_mb, None, 200 if is_default else None),
            )
        ]
    others = [name for name in ("fine", "m2unet") if (SHIPPED / name / MANIFEST_FILE).exists()]
    runs += bench(clip, ["live"], options.frames // 5, sizes_wh=OTHER_SIZES_WH)
    return runs + bench(clip, others, options.frames // 15), figures


def time_c(clip, scratch, options):
    if not C_PROGRAM.exists():
        print("The C program is not built, so it is left out.")
        return [], []
    with (scratch / "frames.nv12").open("wb") as frames:
        for picture in pictures(clip):
            luma, chroma = np.split(cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420), [len(picture)])
            frames.write(luma.tobytes() + chroma.reshape(2, -1).T.tobytes())
    for threads in (1, 2):
        command = C_PROGRAM, SHIPPED / "live", frames.name, *DEMO_SIZE_WH, threads, scratch / f"c{threads}.json"
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return [read_results(scratch / f"c{threads}.json").runs[0] for threads in (1, 2)], []


def time_browser(clip, scratch, options):
    """Presses the page's own button."""
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not chromium or not (WEB / "dist/client").exists():
        print("The page is not built, or there is no Chromium, so it is left out.")
        return [], []
    from playwright.sync_api import sync_playwright

    folders = "--baseline", options.baseline.resolve(), "--out", scratch / "page"
    subprocess.run(["npm", "run", "--silent", "build", "--", *folders], cwd=WEB, check=True, stdout=subprocess.DEVNULL)
    command = ["node", "scripts/serve.js", "--port", "0", "--folder", scratch / "page"]
    with subprocess.Popen(command, cwd=WEB, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
                page = browser.new_page()
                page.goto(server.stdout.readline().strip())
                page.click("#open-more")
                with page.expect_download(timeout=300_000) as download:
                    page.click("#benchmark")
                runs, name = read_results(download.value.path()).runs, f"Chromium {browser.version}"
        finally:
            server.terminate()
    ours, *baselines = runs
    fastest_first = sorted(baselines, key=lambda run: run.stage_ms["segment"].p50)
    figures = [(f"{name}: frames/s", 1000 / ours.frame_ms.p50, None, None)]
    for run in fastest_first:
        ratio, lowest = run.stage_ms["segment"].p50 / ours.frame_ms.p50, 3 if run is fastest_first[0] else None
        figures.append((f"{name}: {run.model}'s network in {run.precision} over our frame", ratio, lowest, None))
    return runs, figures


PARTS = {"python": time_python, "c": time_c, "browser": time_browser}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--frames", type=int, default=600, help="for the headline runs; the others take fewer")
    parser.add_argument("--baseline", type=Path, default=SHIPPED / "m2unet", help="the browser times each precision")
    parser.add_argument("--out", type=Path, default=RESULTS / "latency.json")
    options, runs, figures = parser.parse_args(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        clip = write_demo(Path(scratch, "clip"), CLIP_FRAMES)
        for name in options.only:
            more_runs, more_figures = PARTS[name](clip, Path(scratch), options)
            runs, figures = runs + more_runs, figures + more_figures

    print("| Model | Backend | Precision | Threads | Frame | p50, ms | p95 | p99 |\n" + "|---" * 8 + "|")
    for run in runs:
        times = (f"{ms:.1f}" for ms in (run.frame_ms.p50, run.frame_ms.p95, run.frame_ms.p99))
        print("|", " | ".join([*run.axes, *times]), "|")
    print("\n| Figure | Measured | Target | |\n" + "|---" * 4 + "|")
    judged = []
    for name, value, lowest, highest in figures:
        target = f"at least {lowest}" if lowest else f"at most {highest}" if highest else ""
        met = (lowest or value) <= value <= (highest or value)
        judged.append({"name": name, "value": round(value, 3), "target": target, "met": met})
        print(f"| {name} | {value:.3g} | {target} | {'' if met else 'missed'} |")
    summaries = [msgspec.to_builtins(msgspec.structs.replace(run, samples=[], layers=[])) for run in runs]
    save(options.out, {"figures": judged, "runs": summaries})
    return not all(figure["met"] for figure in judged)


if __name__ == "__main__":
    sys.exit(main())
