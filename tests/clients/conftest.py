"""What every client is given, and how its answers are compared with Python's.

    def test_parity(cases, tmp_path):
        subprocess.run([client, cases.folder, tmp_path], check=True)
        cases.check(tmp_path)

`cases` has RGBA frames; `make_cases(format, full_range)` has them as BGRA, I420 or NV12.
`cases.folder / "cases.json"` holds:

    bundle    the bundle's folder
    clips     [{name, frames: [{file, format, width, height, rotation, full_range, timestamp_s}]}]
    vectors   [{name, require_disc, steps: [{reset, size_wh, timestamp_s, dropped, place, seen}]}]

A clip goes through one new capture; a photograph is a clip of one frame. A frame's file, beside cases.json, has tightly
packed planes. `width` and `height` are as stored, and `rotation` is the clockwise turn that makes it upright.

A vector drives the state machine without any network. At each step: reset if `reset`; steady `place`, which is null or
{field: [x, y, radius], box: [left, top, right, bottom], off_centre}; judge the steadied place with `seen`, which is
null (no fundus) or {score, disc_in_view, faults: [in the manifest's order], pattern: [row after row]}; and, if there
was no reason to reject, consider the step for the best. `timestamp_s` may be null.

The client writes into its output folder:

    results.json         {clips: {NAME: {frames: [{accepted, score, reasons, guidance, field}], best}},
                          vectors: {NAME: [{box, reasons, best}]}}
    NAME.INDEX.MASK.raw  for each of vessels, arteries, veins and disc that a frame has: a byte for each pixel of the
                         upright frame, not 0 inside the mask
    NAME.best.raw        the best frame as the client hands it back, in the layout of its input file

`field` is [x, y, radius] or null, `box` is the steadied box or null, and `best` is an index from 0 or null.
"""

import functools
import json
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edgeretina.gate import Evidence
from edgeretina.geometry import Box, Field
from edgeretina.locate import Place
from edgeretina.media.frame import Frame, TimedFrame
from edgeretina.simulate import FRAME_RATE, Damage, View, render, sample_eye, sample_scene

MASKS = ("vessels", "arteries", "veins", "disc")
MIN_DICE = 0.97
ROTATIONS = (0, 90, 180, 270)


@functools.cache
def upright_clips():
    """By name, the rotations and the pictures. Each is plainly good or bad, so that no verdict hangs on rounding."""
    eye = sample_eye()
    still = replace(sample_scene((480, 640)), lens=Field(232, 290, 200), view=View(0.8, (0.0, 0.05)))
    blurred = replace(still, damage=Damage(defocus=0.08))
    soft = replace(still, damage=Damage(defocus=0.014, haze=0.3, noise=1.5))
    turned = replace(soft, view=View(0.8, (0.25, 0.0)))

    def shoot(*scenes):
        return [render(eye, scene).image for scene in scenes]

    return {
        "clip": (ROTATIONS, shoot(blurred, soft, still, soft, turned, blurred)),
        "small": (ROTATIONS, shoot(replace(sample_scene((1280, 720)), lens=Field(800, 330, 170)))),  # a second look
        "large": ((90,), shoot(sample_scene((1440, 1920)))),  # a crop that is halved on its way down
        "grey": ((0,), [shoot(still)[0][..., [1, 1, 1]]]),
        "black": ((0,), [np.zeros((240, 320, 3), np.uint8)]),
    }


def encode(rgb, format, full_range):
    if format in ("RGBA", "BGRA"):
        return cv2.cvtColor(rgb, getattr(cv2, f"COLOR_RGB2{format}")).tobytes()
    luma, red, blue = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    chroma = np.stack([blue[::2, ::2], red[::2, ::2]], axis={"I420": 0, "NV12": 2}[format])
    if not full_range:
        luma, chroma = np.uint8(16.5 + luma / 255 * 219), np.uint8(16.5 + chroma / 255 * 224)
    return luma.tobytes() + chroma.tobytes()


def state_vectors(manifest):
    """Made from the manifest's own limits, so that they sit on both sides of each."""
    gate, capture, cells = manifest.gate, manifest.capture, manifest.gate.size_px // 8
    first, other = np.random.default_rng(0).normal(0, 1 / cells, (2, cells, cells))
    moved, smallest, held = np.roll(first, (-3, 4), (0, 1)), gate.min_diameter_px / 2, int(capture.hold_within * 800)

    def step(score=0.99, pattern=0 * first, left=100, radius=400, off_centre=0, disc=True, faults=(0.9,), **rest):
        place = {"field": [left + 400, 500, radius], "box": [left, 100, left + 800, 900], "off_centre": off_centre}
        seen = {"score": score, "disc_in_view": disc, "pattern": pattern.round(4).ravel().tolist()}
        seen["faults"] = [*faults, *[0] * (len(gate.faults) - len(faults))]
        usual = {"reset": False, "size_wh": [1200, 1000], "timestamp_s": None, "dropped": 0}
        return usual | {"place": place, "seen": seen} | rest

    def near(limit):
        return [limit * (1 + capture.hysteresis * share) for share in (0.5, -0.5, -2, 0.5, 2, -0.5, 0.5, -2)]

    def swaying(*times):
        return [step(pattern=(first, moved)[number % 2], **time) for number, time in enumerate(times)]

    vectors = {
        "score": [step(score) for score in near(gate.min_score)],
        "size": [step(radius=radius, left=50 * (number % 2)) for number, radius in enumerate(near(smallest))],
        "framing": [step(off_centre=off, left=50 * (n % 2)) for n, off in enumerate(near(gate.max_off_centre))],
        "faults": [step(0, faults=(0.01, 0.02)), step(0, faults=(0.97, 0, 0.99, 0.97), radius=9, off_centre=9, left=0)],
        "steady": [step(), step(left=100 + held), step(left=101 + held), step(left=100, size_wh=[900, 1000])],
        "lost": [step(), step(place=None, seen=None), step(left=101), step(seen=None), step(left=102)],
        "clock": swaying(*({"timestamp_s": time} for time in (0, 0.03, 1, 1, 0.5, None))),
        "dropped": swaying({}, {}, {"dropped": 30}, {"reset": True}),
        "motion": [step(pattern=first), step(pattern=first), step(pattern=first, left=250), step(pattern=other)],
        "best": [step(0.96), step(0.98), step(0.98), step(0.97), step(0, reset=True), step(0.95)],
        "disc": [step(0.99, disc=False), step(0.96), step(0.99, disc=False), step(0.97)],
    }
    return [{"name": name, "require_disc": name == "disc", "steps": steps} for name, steps in vectors.items()]


def follow(vector, analyzer):
    """Python's answers to one vector."""
    capture, frame = analyzer.capture(vector["require_disc"]), Frame(np.zeros((1, 1, 3), np.uint8))
    for index, step in enumerate(vector["steps"]):
        if step["reset"]:
            capture.reset()
        place, seen, evidence = step["place"], step["seen"], None
        place = place and Place(Field(*place["field"]), Box(*place["box"]), place["off_centre"])
        place = capture.steady(place, step["size_wh"])
        if seen:
            faults = dict(zip(analyzer.bundle.manifest.gate.faults, seen["faults"], strict=True))
            pattern = np.float32(seen["pattern"]).reshape(round(len(seen["pattern"]) ** 0.5), -1)
            evidence = Evidence(place, seen["score"], 1.0, seen["disc_in_view"], faults, pattern)
        reasons = capture.judge(evidence, TimedFrame(frame, index, step["timestamp_s"], step["dropped"]))
        if not reasons:
            capture.consider(SimpleNamespace(quality=evidence, index=index))
        yield {"box": place and list(place.box), "reasons": list(reasons), "best": capture.best and capture.best.index}


@dataclass
class Cases:
    folder: Path
    clips: dict  # by name: Python's results, and the index of the best
    vectors: dict

    def check(self, out, parts=("clips", "vectors")):
        """Asserts that the client's answers in `out` are Python's, and returns the lowest Dice of any mask."""
        answers, agreements = json.loads((out / "results.json").read_text()), []
        if "vectors" in parts:
            assert answers["vectors"] == self.vectors
        for name, (results, best) in self.clips.items() if "clips" in parts else ():
            clip = answers["clips"][name]
            for result, answer in zip(results, clip["frames"], strict=True):
                agreements += check_frame(result, answer, out / f"{name}.{result.index}")
            assert clip["best"] == best, name
            if best is not None:
                exact = (out / f"{name}.best.raw").read_bytes() == (self.folder / f"{name}.{best}.raw").read_bytes()
                assert exact, f"{name}: the best frame's pixels are not those that were given"
        return min(agreements, default=None)


def check_frame(result, answer, stem):
    quality, field = result.quality, result.field
    verdict = answer["accepted"], answer["reasons"][:1], answer["guidance"]
    assert verdict == (quality.accepted, list(quality.reasons[:1]), quality.guidance), stem.name
    assert answer["score"] == pytest.approx(quality.score, abs=0.05), stem.name
    assert answer["field"] == (field and pytest.approx([field.x, field.y, field.radius], abs=3)), stem.name
    for mask in MASKS:
        expected, path = getattr(result, mask), Path(f"{stem}.{mask}.raw")
        assert path.exists() == (expected is not None), path.name
        if expected is not None:
            found = np.fromfile(path, np.uint8).reshape(expected.shape) > 0
            dice = (2 * np.count_nonzero(found & expected) + 1) / (found.sum() + expected.sum() + 1)
            assert dice >= MIN_DICE, f"{path.name}: Dice {dice:.3f}"
            yield dice


@pytest.fixture(scope="session")
def make_cases(analyzer, tmp_path_factory):
    vectors = state_vectors(analyzer.bundle.manifest)

    def write_frame(path, upright, format, full_range, rotation, timestamp_s):
        stored = np.ascontiguousarray(np.rot90(upright, rotation // 90))
        path.write_bytes(encode(stored, format, full_range))
        height, width = stored.shape[:2]
        layout = {"format": format, "rotation": rotation, "full_range": full_range}
        entry = {"file": path.name, "width": width, "height": height, "timestamp_s": timestamp_s, **layout}
        return entry, Frame(path.read_bytes(), size_wh=(width, height), **layout)

    @functools.cache
    def make(format, full_range=False):
        folder, clips, expected = tmp_path_factory.mktemp(format), [], {}
        for kind, (rotations, pictures) in upright_clips().items():
            for rotation in rotations:
                name, capture, entries, results = f"{kind}-{rotation}", analyzer.capture(), [], []
                for index, picture in enumerate(pictures):
                    path, time_s = folder / f"{name}.{index}.raw", index / FRAME_RATE
                    entry, frame = write_frame(path, picture, format, full_range, rotation, time_s)
                    entries.append(entry)
                    results.append(analyzer._process(TimedFrame(frame, index, time_s), capture))
                clips.append({"name": name, "frames": entries})
                expected[name] = results, capture.best and capture.best.index
        assert expected["clip-0"][1] is not None and expected["black-0"][1] is None, "the cases no longer test anything"
        listing = {"bundle": str(analyzer.bundle.folder), "clips": clips, "vectors": vectors}
        (folder / "cases.json").write_text(json.dumps(listing))
        return Cases(folder, expected, {vector["name"]: list(follow(vector, analyzer)) for vector in vectors})

    return make


@pytest.fixture(scope="session")
def cases(make_cases):
    return make_cases("RGBA")
