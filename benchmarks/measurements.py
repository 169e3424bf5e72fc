"""The artery/vein ratio from a model's masks against that from people's labels. docs/measurements.md holds the figures.

python benchmarks/measurements.py ../shared/data/index.csv [--model fine] [--split train] [--lit] [--rotate] [--time]

Both sides use the model's disc. Tune on `--split train`; `test` is for reporting.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import edgeretina
from edgeretina.evaluation.index import read_artery_vein, read_image, read_index
from edgeretina.measuring import lit_retina
from edgeretina.measuring.calibre import ratio_at

SETS = ("DRIVE", "HRF")
TURNED_FIGURES = ("crae", "crve", "avr", "tortuosity", "fractal_dimension", "density")


def report_ratios(title, pairs):
    labelled = [(ours, theirs) for ours, theirs in pairs if theirs.matched_ratio]
    errors = []
    for ours, theirs in labelled:
        if ours.matched_ratio:
            count = min(ours.matched_count, theirs.matched_count)
            errors.append(np.subtract(*(ratio_at(count, m.artery_widths, m.vein_widths) for m in (ours, theirs))))
    full = [(ours, theirs) for ours, theirs in pairs if ours.avr and theirs.avr]
    print(f"{title}: {len(pairs)} images")
    if errors:
        print(f"  same count: error {np.abs(errors).mean():.4f}, bias {np.mean(errors):+.3f}, ", end="")
        print(f"given for {len(errors)} of the labels' {len(labelled)}")
    if full:
        error = np.mean([abs(ours.avr - theirs.avr) for ours, theirs in full])
        print(f"  avr: error {error:.4f}, given for {len(full)} of the labels' {sum(bool(t.avr) for _, t in pairs)}")
        for name in ("crae", "crve", "tortuosity", "fractal_dimension"):
            values = np.array([[getattr(each, name) for each in pair] for pair in full])
            print(f"  {name}: ours {values[:, 0].mean():.3f}, labels {values[:, 1].mean():.3f}")


def turn(mask, degrees):
    """On a canvas that holds all of it, off the pixel grid so that no edge is decided by a tie."""
    side = round(np.hypot(*mask.shape))
    matrix = cv2.getRotationMatrix2D((mask.shape[1] / 2, mask.shape[0] / 2), degrees, 1)
    matrix[:, 2] += (side - np.array(mask.shape[::-1])) / 2 + 0.2
    return cv2.warpAffine(mask * np.uint8(255), matrix, (side, side)) > 127


def changes_when_turned(upright, masks, degrees):
    arteries, veins, disc, lit = (None if mask is None else turn(mask, degrees) for mask in masks)
    turned = edgeretina.measure(arteries, veins, disc, lit=lit)
    for name in TURNED_FIGURES:
        if getattr(upright, name) and getattr(turned, name):
            yield name, abs(getattr(turned, name) / getattr(upright, name) - 1)


def report_time(result):
    size_wh = (4000, 3000)
    masks = [cv2.resize(mask * np.uint8(255), size_wh) > 127 for mask in (result.arteries, result.veins, result.disc)]
    for name, call in {
        "measure_result, last image": lambda: edgeretina.measure_result(result),
        "measure, 12 megapixels": lambda: edgeretina.measure(*masks),
        "mask_levels, 12 megapixels": lambda: edgeretina.mask_levels(*masks[:2]),
    }.items():
        start = time.process_time()
        call()
        print(f"{name}: {time.process_time() - start:.2f} s of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("index", type=Path)
    parser.add_argument("--model", default="live")
    parser.add_argument("--split", default="test")
    parser.add_argument("--lit", action="store_true", help="count lit retina only, as measure_result does")
    parser.add_argument("--rotate", action="store_true", help="also measure the model's masks at a random angle")
    parser.add_argument("--time", action="store_true", help="also time the last image's masks at 12 megapixels")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    analyzer = edgeretina.Analyzer(arguments.model, threads=1, gate=False)
    pairs, changes, random = defaultdict(list), defaultdict(list), np.random.default_rng(0)
    for row in read_index(arguments.index):
        if row.set in SETS and row.split == arguments.split and row.artery_vein:
            result = analyzer.analyze(read_image(row.image))
            sides = (result.arteries, result.veins), read_artery_vein(row.artery_vein)[:2]
            lit = lit_retina(result.frame, result.field) if arguments.lit else None
            ours, theirs = (edgeretina.measure(*side, result.disc, lit=lit) for side in sides)
            pairs[row.set].append((ours, theirs))
            if arguments.rotate:
                for name, change in changes_when_turned(ours, (*sides[0], result.disc, lit), random.uniform(0, 360)):
                    changes[name].append(change)
    for name, group in {**pairs, "both": [pair for each in pairs.values() for pair in each]}.items():
        report_ratios(name, group)
    for name, values in changes.items():
        print(f"{name} when turned: mean change {np.mean(values):.2%}, largest {max(values):.2%}")
    if arguments.time:
        report_time(result)


if __name__ == "__main__":
    main()
