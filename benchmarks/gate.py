"""How well the locator and the gate do. docs/quality-gate.md holds the current figures.

python benchmarks/gate.py ../shared/data/index.csv [--others FOLDER_OF_OTHER_PICTURES] [--split validation]

Tune on `--split validation`, the subjects that export/gate.toml holds out. `test` is for reporting.
"""

import argparse
import dataclasses
import time
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
import skimage.data

import edgeretina
from edgeretina.evaluation.index import read_image, read_index, read_mask
from edgeretina.evaluation.metrics import dice
from edgeretina.geometry import Box, Field
from edgeretina.simulate import random_framing, random_scene, render, sample_eye, sample_scene
from edgeretina.simulate.eye import find_lit_region
from edgeretina.simulate.scene import Damage
from edgeretina.training.examples import load_example
from edgeretina.training.grades import read_grades
from edgeretina.training.prepare import choose_rows
from edgeretina.training.recipe import read_recipe

RECIPE = read_recipe(Path(__file__).parent.parent / "export" / "gate.toml")
NEAR, HALVED = 0.9, 0.5  # of the undamaged frame's Dice
DIAMETERS_PX = (160, 220, 300, 400, 600, 1000)


def share(flags):
    return f"{np.mean(flags):.1%} ({sum(flags)} of {len(flags)})"


def lens_overlap(ungated, eyes, frames):
    random, overlaps = np.random.default_rng(1), []
    while len(overlaps) < frames:
        size_wh, lens = framing = random_framing(random, 1280)
        if lens.radius < 110:
            continue
        shot = render(eyes[len(overlaps) % len(eyes)], random_scene(random, framing, 0.5 * random.random()))
        field, truth = ungated.analyze(shot.image).field, shot.aperture > 127
        found = field.fill(Box.whole(size_wh)) > 0 if field else np.zeros_like(truth)
        overlaps.append((found & truth).sum() / (found | truth).sum())
    print(f"Lens IoU: mean {np.mean(overlaps):.3f}, median {np.median(overlaps):.3f}, missed {overlaps.count(0)}")


def trust(gated, ungated, eyes, frames):
    random, ratios, accepted, named, of_photograph = np.random.default_rng(2), [], [], [], []
    for number in range(frames):
        lens = Field(360 + random.uniform(-40, 40), random.uniform(400, 560), random.uniform(220, 340))
        eye, scene = eyes[number % len(eyes)], random_scene(random, ((720, 960), lens), random.random())
        shot, clean = render(eye, scene), render(eye, scene.undamaged())
        truth, inside = shot.labels[..., 0] > 127, shot.aperture > 127
        damaged_dice, clean_dice = (dice(ungated.analyze(each.image).vessels, truth, inside) for each in (shot, clean))
        quality = gated.analyze(shot.image).quality
        ratios.append(damaged_dice / max(clean_dice, 1e-3))
        accepted.append(quality.accepted)
        if quality.accepted:
            photograph_dice = dice(ungated.analyze(eye.image).vessels, eye.labels[..., 0] > 127, eye.inside > 127)
            of_photograph.append(damaged_dice / photograph_dice)
        elif scene.damage.faults:
            named.append(quality.reasons[0] in scene.damage.faults)
    ratios, accepted = np.array(ratios), np.array(accepted)
    print("Accepted, of frames near the undamaged Dice:", share(accepted[ratios >= NEAR]))
    print("Rejected, of frames whose Dice halves:", share(~accepted[ratios <= HALVED]))
    print("First reason is a simulated fault:", share(named))
    print(f"Accepted frames keep {ratios[accepted].mean():.1%} of the undamaged frame's Dice", end=" ")
    print(f"and {np.mean(of_photograph):.1%} of the photograph's")


def photographs(gated, rows):
    by_set = defaultdict(list)
    for row in rows:
        by_set[row.set].append(gated.analyze(read_image(row.image)))
    for name, results in by_set.items():
        reasons = Counter(result.quality.reasons[0] for result in results if result.quality.reasons)
        accepted, found = [result.quality.accepted for result in results], sum(bool(each.field) for each in results)
        print(f"  {name}: accepted {share(accepted)}, field found in {found}", dict(reasons) or "")


def graded(gated, rows):
    grades, qualities = read_grades(RECIPE.grades, RECIPE.data.parent), defaultdict(list)
    for row in rows:
        if grade := grades.get(row.image.resolve()):
            qualities[grade.name].append(gated.analyze(row.image).quality)
    good, reject = (np.array([quality.score for quality in qualities[name]]) for name in ("good", "reject"))
    print(f"Held-out model-labelled grades: AUC {(good[:, None] > reject).mean():.3f} between good and reject")
    for name, each in sorted(qualities.items()):
        print(f"  {name}: accepted", share([quality.accepted for quality in each]))


def sizes_and_padding(gated, ungated, rows):
    random, same, dices = np.random.default_rng(3), defaultdict(list), defaultdict(list)
    for row in rows:
        image = read_image(row.image)
        verdict, width = (
            gated.analyze(image).quality.accepted,
            cv2.boundingRect(find_lit_region(image).view("uint8"))[2],
        )
        for diameter in DIAMETERS_PX:
            kernel = cv2.INTER_AREA if diameter < width else cv2.INTER_CUBIC
            small = cv2.resize(image, None, fx=diameter / width, fy=diameter / width, interpolation=kernel)
            padded = np.pad(small, [*random.integers(0, 500, (2, 2)), (0, 0)])
            same[diameter] += [gated.analyze(each).quality.accepted == verdict for each in (small, padded)]
            if row.vessels and row.field:
                found = cv2.resize(ungated.analyze(small).vessels * np.uint8(255), image.shape[1::-1]) > 127
                dices[diameter].append(dice(found, read_mask(row.vessels), read_mask(row.field)))
    for diameter in DIAMETERS_PX:
        print(f"  field of {diameter} px: same verdict {share(same[diameter])}, Dice {np.mean(dices[diameter]):.3f}")


def other_pictures(folder):
    random = np.random.default_rng(4)
    x, y = np.meshgrid(*[np.linspace(-1, 1, 600)] * 2)
    for _ in range(60):
        pores = cv2.GaussianBlur(random.normal(0, 1, x.shape), (0, 0), random.uniform(1, 4))
        shading = 1 + 0.03 * random.uniform(0.3, 2) * pores / pores.std() + 0.2 * random.normal() * x
        ball = np.sqrt((1 - (x**2 + y**2) / random.uniform(0.4, 1)).clip(0)) ** random.uniform(0.05, 0.8)
        orange = np.array([random.uniform(160, 255), random.uniform(60, 150), random.uniform(0, 60)])
        skin = random.uniform(90, 250) * np.array([1, random.uniform(0.6, 0.8), random.uniform(0.45, 0.65)])
        yield "drawn orange balls", ((ball * shading)[..., None] * orange).clip(0, 255).astype(np.uint8)
        yield "drawn skin", (shading[..., None] * skin).clip(0, 255).astype(np.uint8)
        yield "noise", random.integers(0, random.integers(20, 257), (480, 640, 3), np.uint8)
        yield "blank", np.full((480, 640, 3), random.integers(0, 256, 3), np.uint8)
    for face in skimage.data.lfw_subset()[:100]:
        yield "tinted faces", (cv2.resize(face, (500, 500))[..., None] * (255, 185, 150)).astype(np.uint8)
    whole = [skimage.data.astronaut(), skimage.data.astronaut()[40:220, 140:320]]
    whole += [read_image(path) for path in sorted(folder.glob("*.jpg"))] if folder else []
    for picture in whole:
        square = cv2.resize(picture, (600, 600))
        yield "photographs", picture
        yield "photographs in a black circle", square * (x**2 + y**2 < 0.95)[..., None]


def other_things(gated, folder):
    accepted = defaultdict(list)
    for kind, picture in other_pictures(folder):
        accepted[kind].append(gated.analyze(picture).quality.accepted)
    print("Other things accepted:", share([flag for flags in accepted.values() for flag in flags]))
    for kind, flags in accepted.items():
        print(f"  {kind}: {sum(flags)} of {len(flags)}")


def cost(gated):
    eye, scene, times = sample_eye(), sample_scene((1920, 1080)), defaultdict(list)
    frames = [render(eye, dataclasses.replace(scene, damage=Damage(defocus=blur))).image for blur in (0, 0.08)]
    for frame in frames * 200:
        started = time.perf_counter()
        result = gated.analyze(frame)
        _ = result.vessels
        times[result.quality.accepted].append(1000 * (time.perf_counter() - started))
    accepted, rejected = np.median(times[True]), np.median(times[False])
    print(f"1080p frame: accepted {accepted:.2f} ms, rejected as blurred {rejected:.2f} ms ({rejected / accepted:.0%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("index", type=Path)
    parser.add_argument("--others", type=Path)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--model", default="live")
    parser.add_argument("--backend", default="onnxruntime")
    parser.add_argument("--frames", type=int, default=600)
    args = parser.parse_args()

    cv2.setNumThreads(1)
    gated, ungated = (edgeretina.Analyzer(args.model, args.backend, 1, gate) for gate in (True, False))
    held_out = choose_rows(RECIPE)[1]
    rows = [row for row in read_index(args.index) if row.split == "test"] if args.split == "test" else held_out
    table_top = [row for row in rows if (row.vessels or row.disc) and not RECIPE.use_of(row.set).handheld]
    eyes = [load_example(row, RECIPE, 900).eye for row in table_top if row.vessels and row.field]
    lens_overlap(ungated, eyes, args.frames)
    trust(gated, ungated, eyes, args.frames)
    print("Real photographs:")
    photographs(gated, rows)
    graded(gated, held_out)
    print("Resized, with and without padding:")
    sizes_and_padding(gated, ungated, table_top[::2])
    other_things(gated, args.others)
    cost(gated)


if __name__ == "__main__":
    main()
