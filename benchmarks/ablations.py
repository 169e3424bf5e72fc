"""What each idea is worth, from short runs scored on validation rows. docs/benchmarks.md holds the current table.

pip install pydensecrf2
python benchmarks/ablations.py --out runs/ablations

The ideas that did not earn a place in the product live only here.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from msgspec.structs import replace
from torch.nn import functional

from edgeretina.evaluation.metrics import centreline_dice, dice, share
from edgeretina.export.settings import MASK_THRESHOLDS
from edgeretina.media.resize import resize
from edgeretina.simulate import random_close_up, random_scene, render
from edgeretina.training.checkpoint import Checkpoint, Record, load_checkpoint
from edgeretina.training.distillation import segment
from edgeretina.training.examples import load_example
from edgeretina.training.loop import fit
from edgeretina.training.networks import build_network
from edgeretina.training.prepare import choose_rows, prepare_task
from edgeretina.training.recipe import read_recipe
from edgeretina.training.segmentation import SegmenterTask
from edgeretina.training.team import Team

RECIPE = read_recipe(Path(__file__).with_suffix(".toml"))
THRESHOLDS = (MASK_THRESHOLDS["vessels"], 128, 160, 190, 215, 235)  # another loss moves the best one
TILE_PX = 72  # CLAHE's usual eight tiles across the field
FRAMES_PER_EYE = 3


def vessels_of(outputs, batch):
    return outputs["vessels"].float(), batch["labels"][:, None, ..., 0] / 255


class BalancedEntropy(SegmenterTask):
    """Hu et al. 2018: the two classes weigh the same, and pixels that are already nearly right are left out."""

    EASY = 0.1

    def loss(self, outputs, batch):
        logits, truth = vessels_of(outputs, batch)
        weight = torch.where(truth > 0.5, 1 - truth.mean(), truth.mean())
        hard = (logits.detach().sigmoid() - truth).abs() > self.EASY
        vessels = functional.binary_cross_entropy_with_logits(logits, truth, weight * hard) / weight.mean()
        return 2 * vessels + super().loss({name: outputs[name] for name in ("artery", "disc")}, batch)


class CentrelineLoss(SegmenterTask):
    """Shit et al. 2021: Dice between each mask and the other's soft skeleton, added to the usual loss."""

    ROUNDS, WEIGHT = 3, 0.3

    def skeleton(self, mask):
        found = torch.zeros_like(mask)
        for _ in range(self.ROUNDS):
            eroded = -functional.max_pool2d(-mask, 3, 1, 1)
            found = found + (1 - found) * (mask - functional.max_pool2d(eroded, 3, 1, 1)).relu()
            mask = eroded
        return found

    def loss(self, outputs, batch):
        # With the pictures as channels, last, pooling is many times faster.
        logits, truth = (
            each.transpose(0, 1).contiguous(memory_format=torch.channels_last) for each in vessels_of(outputs, batch)
        )
        found = logits.sigmoid()
        precision, sensitivity = (
            ((line * mask).sum() + 1) / (line.sum() + 1)
            for line, mask in ((self.skeleton(found), truth), (self.skeleton(truth), found))
        )
        return super().loss(outputs, batch) + self.WEIGHT * (
            1 - 2 * precision * sensitivity / (precision + sensitivity)
        )


def equalised(image):
    lightness, *colour = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2LAB))
    clahe = cv2.createCLAHE(2.0, (round(len(image) / TILE_PX),) * 2)
    return cv2.cvtColor(cv2.merge([clahe.apply(lightness), *colour]), cv2.COLOR_LAB2RGB)


class Equalised(SegmenterTask):
    def _patch(self, side, random):
        example, image, labels = super()._patch(side, random)
        return example, equalised(image), labels


def dense_crf(crop, probability, weight):
    from pydensecrf import densecrf

    vessel = (probability.ravel().astype(np.float32) + 0.5) / 256
    field = densecrf.DenseCRF2D(*probability.shape[::-1], 2)
    field.setUnaryEnergy(-np.log([1 - vessel, vessel]))
    field.addPairwiseGaussian(sxy=1, compat=weight / 2)
    field.addPairwiseBilateral(sxy=10, srgb=4, rgbim=np.ascontiguousarray(crop), compat=weight)
    return (255 * np.array(field.inference(5))[1]).round().astype(np.uint8).reshape(probability.shape)


def trained(name, kind, recipe, examples, out):
    path = out / f"{name}.safetensors"
    if path.exists() and (done := load_checkpoint(path)).record.progress >= 1:
        return done.network
    torch.manual_seed(recipe.seed)
    checkpoint = Checkpoint(Record(recipe=recipe, images={}), build_network(recipe))
    fit(kind(recipe, examples, []), checkpoint, path, Team(), lambda record, loss: None)
    return checkpoint.network


def maps_of(network, before=lambda crop: crop, after=lambda crop, probability: probability):
    def run(image):
        crop = resize(image, (RECIPE.size_px,) * 2)
        maps = segment(network, before(crop))
        maps["vessels"] = after(crop, maps["vessels"])
        return {name: resize(each, image.shape[1::-1]) for name, each in maps.items()}

    return run


def best_threshold(run, eyes):
    maps = [(run(eye.image)["vessels"], eye.labels[..., 0] > 127, eye.inside > 127) for eye in eyes]
    return max(THRESHOLDS, key=lambda level: np.mean([dice(found >= level, *rest) for found, *rest in maps]))


def row(name, run, tuning, eyes, shots):
    level, clean, lines, calls = best_threshold(run, tuning), [], [], []
    for eye in eyes:
        maps, inside = run(eye.image), eye.inside > 127
        vessels, artery, vein, _ = np.moveaxis(eye.labels > 127, 2, 0)
        found = maps["vessels"] >= level
        clean.append(dice(found, vessels, inside))
        lines.append(centreline_dice(found, vessels, inside))
        if artery.any():
            calls.append(share((maps["artery"] > 127) == artery, (artery | vein) & found))
    phone = [dice(run(shot.image)["vessels"] >= level, shot.labels[..., 0] > 127, shot.lit > 40) for shot in shots]
    print(f"| {name} |", " | ".join(f"{np.mean(each):.3f}" for each in (clean, lines, calls, phone)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="keeps the runs, so that it can go on after a stop")
    out = parser.parse_args().out
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

    training, validation = choose_rows(RECIPE)
    taught = prepare_task(RECIPE, training, [], out, "cpu", lambda items, _: items).urn.examples
    labelled = [load_example(each, RECIPE, RECIPE.size_px * 3 // 2) for each in training if each.vessels or each.disc]
    tuning = [each.eye for each in labelled if "vessels" in each.teaches][::5]
    eyes = [each.eye for row in validation if "vessels" in (each := load_example(row, RECIPE, 4096)).teaches]
    random = np.random.default_rng(0)
    shots = [
        render(eye, random_scene(random, random_close_up(random, RECIPE.size_px), 0.4 * random.random()))
        for eye in eyes * FRAMES_PER_EYE
    ]
    runs = {
        "Teacher and simulator": (SegmenterTask, RECIPE, taught),
        "The same with another seed": (SegmenterTask, replace(RECIPE, seed=1), taught),
        "No teacher": (SegmenterTask, RECIPE, labelled),
        "No simulator": (SegmenterTask, replace(RECIPE, simulated=0), taught),
        "Class-balanced loss": (BalancedEntropy, RECIPE, taught),
        "Centreline loss": (CentrelineLoss, RECIPE, taught),
        "CLAHE input": (Equalised, RECIPE, taught),
    }
    print(f"{len(eyes)} validation photographs, {len(shots)} simulated frames of them")
    print("| Run | Dice | clDice | Artery/vein accuracy | Dice, simulated |\n|---|---|---|---|---|")
    networks = {}
    for name, (kind, recipe, examples) in runs.items():
        networks[name] = trained(name, kind, recipe, examples, out)
        run = maps_of(networks[name], before=equalised) if kind is Equalised else maps_of(networks[name])
        row(name, run, tuning, eyes, shots)
    for weight in (0.5, 2):
        run = maps_of(networks["Teacher and simulator"], after=lambda *given, weight=weight: dense_crf(*given, weight))
        row(f"Dense CRF, weight {weight}", run, tuning, eyes, shots)


if __name__ == "__main__":
    main()
