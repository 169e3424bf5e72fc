"""How well `edgeretina exam` does on simulated H.264 clips, and what it costs. docs/exam.md holds the current figures.

python benchmarks/exam.py pulsation ../shared/data/index.csv [--split train] [--count 200] [--harsh]
python benchmarks/exam.py fusion ../shared/data/index.csv [--split train] [--count 12] [--clear]
python benchmarks/exam.py cost [--seconds 30 300]

Tune on `--split train`; `test` is for reporting. Needs ffmpeg. Clips are kept in `--clips` and rendered only once.
"""

import argparse
import dataclasses
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

import edgeretina
from edgeretina import simulate
from edgeretina.evaluation.index import read_index
from edgeretina.evaluation.metrics import dice
from edgeretina.exam import examine, find_pulsation
from edgeretina.exam.survey import survey_clip
from edgeretina.exam.warping import moved
from edgeretina.geometry import Field
from edgeretina.media.recordings import read_video
from edgeretina.simulate import Rhythm, Rhythms
from edgeretina.simulate.eye import enclosing_field
from edgeretina.simulate.scene import direction, random_damage
from edgeretina.training.examples import load_example
from edgeretina.training.recipe import read_recipe

RECIPE = read_recipe(Path(__file__).parent.parent / "export" / "gate.toml")
IMITATIONS = {"flicker": (0.05, 0.25), "breathing": (0.004, 0.016), "shake": (0.01, 0.08)}  # and their sizes


@dataclasses.dataclass
class Clip:
    eye: simulate.Eye
    start: simulate.Scene
    seconds: float = 6.0
    rate_hz: int = 30
    unevenness: float = 0.0  # by what share the frame interval swings
    mishap_every_s: float = np.inf
    shakiness: float = 1.0
    rhythms: Rhythms = dataclasses.field(default_factory=Rhythms)
    crf: int | None = None  # x264's constant quality, which on these dim pictures spends a fraction of a phone's bits
    bits_per_pixel: float = 0.2  # otherwise
    keyframe_every: int = 30

    @property
    def times_s(self):
        even = np.arange(round(self.seconds * self.rate_hz)) / self.rate_hz
        return even + self.unevenness * np.sin(even)

    def scenes(self):
        return simulate.scenes_at(self.start, self.times_s, self.start.look, self.mishap_every_s, self.shakiness)

    def file(self, path):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial, (width, height) = path.with_suffix(".partial"), self.start.size_wh
            clock = f"settb=1/90000,setpts=(N/{self.rate_hz}+{self.unevenness}*sin(N/{self.rate_hz}))/TB"
            quality = f"-crf {self.crf}" if self.crf else f"-b:v {self.bits_per_pixel * width * height * self.rate_hz}"
            command = (
                f"ffmpeg -v error -y -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {self.rate_hz} -i - -vf {clock} "
                f"-fps_mode passthrough -enc_time_base 1:90000 -c:v libx264 -preset veryfast -threads 1 {quality} "
                f"-g {self.keyframe_every} -pix_fmt yuv420p -f mp4"
            )
            with subprocess.Popen([*command.split(), partial], stdin=subprocess.PIPE) as encoder:
                for shot in simulate.render_clip(self.eye, self.scenes(), self.times_s, self.rhythms):
                    encoder.stdin.write(shot.image.tobytes())
            assert encoder.returncode == 0
            partial.rename(path)
        return path


def labelled_eyes(index, split, count):
    """Photographs with artery and vein labels, and their discs.

    HRF has no disc label, and calls no vessel on the disc a vein. There, both are model-labelled.
    """
    rows = [row for row in read_index(index) if row.split == split and row.set in ("DRIVE", "HRF")]
    analyzer = edgeretina.Analyzer(threads=1, gate=False)
    for at in np.resize(np.random.default_rng(0).permutation(len(rows)), count):
        eye = load_example(rows[at], RECIPE, 900).eye
        vessels, arteries, _, disc = np.moveaxis(eye.labels > 127, 2, 0)
        if not rows[at].disc:
            seen = analyzer.analyze(eye.image)
            disc = seen.disc
            eye.labels[vessels & ~arteries & seen.veins & disc, 2] = 255
        _, parts, sizes, _ = cv2.connectedComponentsWithStats(disc.view(np.uint8))
        yield eye, enclosing_field(parts == 1 + sizes[1:, cv2.CC_STAT_AREA].argmax())


def scene_of_disc(random, eye, disc, damage):
    """A lens of 440 to 530 px that is aimed near the disc; one in four has no rim or reflections."""
    handheld, span = random.random() < 0.75, random.uniform(0.55, 0.9)
    angle = random.normal(0, 0.2) + np.pi * random.integers(2)
    offset = np.array([disc.x - eye.field.x, disc.y - eye.field.y]) / eye.field.radius / span
    offset = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ offset
    gaze = offset * (random.uniform(0.2, 0.5) / max(np.hypot(*offset), 0.5) - 1) + direction(random, 0.08)
    view, lens = simulate.View(span, tuple(gaze), angle), Field(288, 288, random.uniform(220, 265))
    return simulate.Scene((576, 576), lens, handheld, view, damage, int(random.integers(2**31)))


def pulse_clips(index, split, count, harsh=False):
    """Odd clips have a pulse, half of them under an imitation too. Even clips have one or two imitations alone."""
    for number, (eye, disc) in enumerate(labelled_eyes(index, split, (count + 1) // 2)):
        for pulsing in (False, True):
            random = np.random.default_rng([number, pulsing, split == "test"])

            def rhythm(low, high, random=random):
                shape = random.random(), random.uniform(0.25, 0.75), random.uniform(0, 0.05)
                return Rhythm(random.uniform(50, 110), random.uniform(low, high), *shape)

            kinds = random.permutation(list(IMITATIONS))[: random.integers(2) + (not pulsing)]
            parts = {kind: rhythm(*IMITATIONS[kind]) for kind in kinds}
            if pulsing:
                on_disc = Field(disc.x, disc.y, 1.5 * disc.radius)  # it fades over the last third
                parts |= {"pulse": rhythm(0.05, 0.2), "stretch": on_disc if number % 2 else None}
            damage = random_damage(random, random.uniform(0, 0.15))
            damage = dataclasses.replace(damage, noise=random.uniform(1, 4), jpeg_quality=None)
            if not harsh:  # as a careful operator films: nothing in the way of the disc
                slight = {"defocus": min(damage.defocus, 0.004), "haze": min(damage.haze, 0.15)}
                damage = simulate.Damage(**slight, exposure=max(min(damage.exposure, 1.2), 0.8), noise=damage.noise)
            rate_hz = int(random.choice([25, 30, 60], p=[0.6, 0.34, 0.06]))
            yield Clip(
                eye,
                scene_of_disc(random, eye, disc, damage),
                rate_hz=rate_hz,
                unevenness=0.3 * (random.random() < 0.2),
                mishap_every_s=2.5 if random.random() < 0.3 else np.inf,
                shakiness=random.choice([0.05, 0.5, 1, 1.5]),
                rhythms=Rhythms(**parts, shake_angle=random.uniform(0, np.pi)),
                crf=int(random.integers(18, 27)) * harsh or None,
                keyframe_every=round(rate_hz * random.choice([0.6, 1, 1, 2, 10])),
                bits_per_pixel=random.uniform(0.1, 0.3),
            )


def pulsation(args):
    analyzer, rows = edgeretina.Analyzer(args.model, threads=1), []
    for number, clip in enumerate(pulse_clips(args.index, args.split, args.count, args.harsh)):
        name = f"{'harsh' if args.harsh else 'pulse'}-{args.split}-{number:03}.mp4"
        found, truth = find_pulsation(clip.file(args.clips / name), analyzer), clip.rhythms.pulse
        rows.append((found, truth, clip.rhythms.stretch))
        rate = f"{truth.rate_bpm:.1f}/min, {truth.size:.1%}" if truth.size else "no pulse"
        print(
            name, rate, "->", found.verdict, f"{found.score:.2f}", found.rate_bpm, found.amplitude_percent, flush=True
        )
    summarise_pulsation(rows)


def summarise_pulsation(rows):
    print(f"AUROC: {roc_auc_score([truth.size > 0 for _, truth, _ in rows], [found.score for found, *_ in rows]):.3f}")
    kinds = {"No pulse": (False, False), "Whole tree pulsing": (True, False), "Pulsing on the disc": (True, True)}
    for title, kind in kinds.items():
        print(
            title, dict(Counter(found.verdict for found, truth, part in rows if (truth.size > 0, bool(part)) == kind))
        )
    hits = [(found, truth) for found, truth, _ in rows if truth.size and found.rate_bpm]
    errors = np.array([abs(found.rate_bpm - truth.rate_bpm) for found, truth in hits])
    print(f"Rate error: median {np.median(errors):.1f}, worst {errors.max():.1f}, {sum(errors > 3)} past 3")
    print(f"Amplitude over the truth: median {np.median([f.amplitude_percent / 100 / t.size for f, t in hits]):.2f}")


def fusion_clips(index, split, count, clear=False):
    """Behind a 20 D lens, with a saccade and a blink. Unless `clear`, noisy and somewhat dim or hazy."""
    for number, (eye, disc) in enumerate(labelled_eyes(index, split, count)):
        random = np.random.default_rng([number, 2, split == "test"])
        damage = simulate.Damage(
            exposure=random.uniform(0.7, 1), haze=random.uniform(0, 0.2), noise=random.uniform(3, 7), glare=0.05
        )
        damage = simulate.Damage(noise=2) if clear else damage
        start = dataclasses.replace(scene_of_disc(random, eye, disc, damage), handheld=True)
        yield Clip(eye, start, 3.6, 25, mishap_every_s=1.8)


def residual_motion_px(survey, shots, network_px):
    """The root mean square wander of five points of the retina after stabilising: the disc, and four around it."""
    frames = [each for each in survey.sightings if each.chart == survey.chart]
    first, side = frames[0], max(frames[0].box.size_wh)
    points = first.disc_xy + side / 5 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
    on_eye = moved(points, cv2.invertAffineTransform(shots[first.number].eye_to_frame))
    back = np.linalg.inv(first.to_chart)
    paths = np.array([moved(moved(on_eye, shots[each.number].eye_to_frame), back @ each.to_chart) for each in frames])
    return np.sqrt(((paths - paths.mean(axis=0)) ** 2).sum(axis=2).mean()) * network_px / side


def fusion(args):
    live, fine = edgeretina.Analyzer(args.model, threads=1), edgeretina.Analyzer(args.fine_model, threads=1, gate=False)
    rows = []
    for number, clip in enumerate(fusion_clips(args.index, args.split, args.count, args.clear)):
        video = clip.file(args.clips / f"{'clear' if args.clear else 'degraded'}-{args.split}-{number:03}.mp4")
        with tempfile.TemporaryDirectory() as out:
            exam = examine(video, out, model=args.model, fine_model=args.fine_model, threads=1)
            if not exam.fused:
                print(video.name, "has too few usable frames")
                continue
            mask = fine.analyze(Path(out, exam.fused.files["picture"])).vessels
        shots, first = [simulate.render(clip.eye, scene) for scene in clip.scenes()], exam.keyframes[0].index

        def score(mask, index, shots=shots):
            return dice(mask, shots[index].labels[..., 0] > 127, shots[index].aperture > 127)

        wanted = {first, *exam.fused.frames}
        singles = {
            each.index: score(fine.analyze(each.frame).vessels, each.index)
            for each in read_video(video)
            if each.index in wanted
        }
        motion = residual_motion_px(survey_clip(video, live), shots, live.bundle.manifest.segmenter.size_px)
        rows.append((motion, score(mask, first), singles[first], max(singles.values())))
        print(video.name, np.round(rows[-1], 3), flush=True)
    motion, fused, keyframe, best = np.transpose(rows)
    print(f"Residual motion at network scale: mean {motion.mean():.2f} px, worst clip {motion.max():.2f} px")
    print(f"Dice of {len(rows)} clips: fused {fused.mean():.3f}, first keyframe {keyframe.mean():.3f}, ", end="")
    print(f"best single frame by the labels {best.mean():.3f}; {sum(fused - best >= 0.02)} gain 0.02 or more over that")


def cost(args):
    """The whole command in a process of its own, on 2 s of 1080p at a phone's bit rate, repeated."""
    piece = Clip(simulate.sample_eye(), simulate.sample_scene((1080, 1920)), 2, bits_per_pixel=0.25)
    source = piece.file(args.clips / "1080p.mp4")
    for seconds in args.seconds:
        with tempfile.TemporaryDirectory() as scratch:
            video, loops = Path(scratch, "clip.mp4"), str(round(seconds / piece.seconds) - 1)
            subprocess.run(
                ["ffmpeg", "-v", "error", "-stream_loop", loops, "-i", source, "-c", "copy", video], check=True
            )
            command = [Path(sys.executable).with_name("edgeretina"), "exam", video, "--out", Path(scratch, "out")]
            started = time.perf_counter()
            process = subprocess.Popen([*command, "--model", args.model, "--fine-model", args.fine_model])
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            print(
                f"{seconds} s of 1080p: {time.perf_counter() - started:.1f} s, "
                f"{usage.ru_utime + usage.ru_stime:.1f} CPU-seconds, peak {usage.ru_maxrss / 1024:.0f} MB"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for run, count in {pulsation: 200, fusion: 12, cost: None}.items():
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        command.add_argument("--model", default="live")
        command.add_argument("--fine-model", default="fine")
        command.add_argument("--clips", type=Path, default=Path(tempfile.gettempdir(), "exam-clips"))
        if count:
            command.add_argument("index", type=Path)
            command.add_argument("--split", choices=("train", "test"), default="test")
            command.add_argument("--count", type=int, default=count)
    commands.choices["fusion"].add_argument("--clear", action="store_true", help="well lit, with little noise")
    commands.choices["cost"].add_argument("--seconds", type=int, nargs="+", default=[30, 300])
    commands.choices["pulsation"].add_argument(
        "--harsh", action="store_true", help="shadow, glare or haze, and a fraction of a phone's bit rate"
    )
    args = parser.parse_args()
    cv2.setNumThreads(1)
    args.run(args)


if __name__ == "__main__":
    main()
