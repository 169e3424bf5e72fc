"""Checkpoints to a bundle."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import cv2
import msgspec
from msgspec.structs import replace

from edgeretina.analyzer import Analyzer
from edgeretina.bundle import MANIFEST_FILE, Bundle
from edgeretina.errors import InputError, OutputError
from edgeretina.evaluation.evaluate import evaluate_rows
from edgeretina.evaluation.index import Row
from edgeretina.export import settings
from edgeretina.export.calibration import calibration_eyes, calibration_images
from edgeretina.export.graphs import Ends, to_onnx
from edgeretina.export.quantise import quantise
from edgeretina.manifest import FORMAT_VERSION, Manifest, Reference, Role, SegmenterSettings, StoredFile
from edgeretina.media.files import writing
from edgeretina.simulate import Eye, render, sample_eye, sample_scene
from edgeretina.training.checkpoint import Checkpoint, load_checkpoint, portable
from edgeretina.training.judges import Gate, Locator
from edgeretina.training.segmenters import LightUNet

Precision = Literal["int8", "fp32"]
NETWORKS = {"locator": Locator, "gate": Gate, "segmenter": LightUNet}
RECORDED_FIGURES = ("dice", "artery_dice", "vein_dice", "av_accuracy", "disc_dice")
REFERENCE_SIZE_WH = (320, 400)


def export_bundle(
    checkpoints: dict[Role, Path],
    out: Path,
    rows: Sequence[Row] = (),
    precision: Precision = "int8",
    overwrite: bool = False,
) -> Manifest:
    """`checkpoints` needs a segmenter. A locator or gate that it lacks is taken from the shipped `live`.

    INT8 is calibrated on the `train` rows; the labelled `test` rows give the accuracy that the manifest records.
    """
    out = out.resolve()
    _check_target(out, overwrite)
    loaded = {role: _load(role, path) for role, path in checkpoints.items()}
    eyes = calibration_eyes(rows if precision == "int8" else ())
    with writing(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as scratch:
            folder = Path(scratch, "new")
            folder.mkdir()
            manifest = _write_graphs(folder, out.name, loaded, precision, eyes)
            _write_manifest(folder, manifest)
            analyzer = Analyzer(folder, "onnxruntime", gate=False)
            manifest = replace(
                manifest, reference=_write_reference(folder, analyzer), accuracy=_measure(rows, analyzer)
            )
            _write_manifest(folder, manifest)
            if out.exists():
                out.rename(Path(scratch, "old"))
            shutil.move(folder, out)
    return manifest


def _check_target(out: Path, overwrite: bool) -> None:
    """Replacing a bundle must not take anything else with it."""
    present = {path.name for path in out.iterdir()} if out.is_dir() else set()
    if MANIFEST_FILE in present and overwrite:
        old = Bundle.open(out).manifest
        stored = [each for variants in old.graphs.values() for each in variants.values()]
        stored += [old.reference.image, old.reference.vessels] if old.reference else []
        present -= {MANIFEST_FILE, *(each.file for each in stored)}
    if present:
        raise OutputError(
            f"{out} holds {min(present)}. Choose an empty folder; --overwrite replaces a bundle and nothing else."
        )


def _load(role: Role, path: Path) -> Checkpoint:
    checkpoint = load_checkpoint(path)
    if not isinstance(checkpoint.network, NETWORKS[role]):
        raise InputError(
            f"{path} holds a {type(checkpoint.network).__name__}, but a bundle's {role} is a {NETWORKS[role].__name__}."
        )
    return checkpoint


def _write_graphs(
    folder: Path, name: str, checkpoints: dict[Role, Checkpoint], precision: Precision, eyes: list[Eye]
) -> Manifest:
    graphs: dict[Role, dict[str, StoredFile]] = {}
    training: dict[Role, Any] = {}
    sizes_px = {}
    for role in ("locator", "gate", "segmenter"):
        if role in checkpoints:
            record, variant = checkpoints[role].record, str(precision)
            graph, sizes_px[role] = _make_graph(role, checkpoints[role], precision, eyes), record.recipe.size_px
            training[role] = portable(record)
        else:
            shipped = Bundle.open("live")
            graph, variant, sizes_px[role] = (
                shipped.graph(role),
                shipped.variants[0],
                getattr(shipped.manifest, role).size_px,
            )
            training[role] = shipped.manifest.training[role]
        graphs[role] = {precision: _store(folder, f"{role}.{variant}.onnx", graph)}
    outputs = training["segmenter"]["recipe"]["outputs"]
    return Manifest(
        format_version=FORMAT_VERSION,
        name=name,
        resize="bilinear-halving",
        crop="stretched",
        locator=settings.locator_settings(sizes_px["locator"]),
        gate=settings.gate_settings(sizes_px["gate"]),
        segmenter=SegmenterSettings(
            sizes_px["segmenter"], {name: settings.MASK_THRESHOLDS[name] for name in outputs if name != "coarse"}
        ),
        capture=settings.CAPTURE,
        graphs=graphs,
        training=training,
    )


def _make_graph(role: Role, checkpoint: Checkpoint, precision: Precision, eyes: list[Eye]) -> bytes:
    network, size_px = checkpoint.network, checkpoint.record.recipe.size_px
    assert isinstance(network, Locator | Gate | LightUNet)
    model = to_onnx(network, size_px)
    if precision == "int8":
        model = quantise(model, calibration_images(role, size_px, eyes), network.stem.zero_sum)
    ends = Ends(model, size_px)
    ends.take_image()
    if role == "segmenter":
        ends.give_maps()
    return bytes(model.SerializeToString())


def _write_reference(folder: Path, analyzer: Analyzer) -> Reference:
    frame = render(sample_eye(), sample_scene(REFERENCE_SIZE_WH).undamaged()).image
    image = _store(folder, "reference.jpg", cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes())
    result = analyzer.analyze(folder / image.file)
    assert result.vessels is not None
    vessels = _store(
        folder,
        "reference.vessels.png",
        cv2.imencode(".png", result.vessels.view("uint8"), [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes(),
    )
    field = (result.field.x, result.field.y, result.field.radius) if result.field else None
    return Reference(image, vessels, field, result.quality.score)


def _measure(rows: Sequence[Row], analyzer: Analyzer) -> dict[str, dict[str, float]]:
    outputs = analyzer.bundle.manifest.segmenter.thresholds
    labelled = [row for row in rows if row.split == "test" and (row.vessels or (row.disc and "disc" in outputs))]
    summaries = evaluate_rows(labelled, analyzer.analyze).summaries if labelled else []
    return {
        summary.set: {name: round(each.mean, 4) for name, each in summary.figures.items() if name in RECORDED_FIGURES}
        for summary in summaries
        if summary.reader == "model"
    }


def _store(folder: Path, name: str, content: bytes) -> StoredFile:
    (folder / name).write_bytes(content)
    return StoredFile(name, hashlib.sha256(content).hexdigest())


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
