"""Checkpoints to a bundle that is shown to work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from edgeretina.analyzer import Analyzer
from edgeretina.backends import Runner, is_installed
from edgeretina.backends.choice import load_runners
from edgeretina.backends.self_check import find_faults, measure_errors
from edgeretina.bundle import WEIGHTS, Bundle
from edgeretina.evaluation.index import Row, check_rows
from edgeretina.export import parity, settings
from edgeretina.export.folder import new_bundle, store, write_manifest
from edgeretina.export.graphs import torch_runner
from edgeretina.export.pictures import Pictures, calibration_and_check
from edgeretina.export.reference import write_reference
from edgeretina.export.source import Source
from edgeretina.export.targets import TARGETS, converter
from edgeretina.manifest import (
    FORMAT_VERSION,
    NOT_RUN,
    ROLES,
    Manifest,
    Parity,
    Precision,
    Role,
    SegmenterSettings,
    StoredFile,
    variant_name,
)
from edgeretina.training.checkpoint import portable


@dataclass(frozen=True)
class Variant:
    target: str = "onnx"
    precision: Precision = "int8"

    @property
    def name(self) -> str:
        return variant_name(self.target, self.precision)

    @property
    def backend(self) -> str | None:
        """What can run it on this machine."""
        own = TARGETS[self.target].backend
        return own if own and is_installed(own) else TARGETS[self.target].stand_in


@dataclass(frozen=True)
class Exported:
    manifest: Manifest
    network_ms: dict[str, float]  # by variant that ran on its own runtime: the three graphs, on one thread


FLOAT = Variant("onnx", "fp32")
VARIANTS = [Variant(name, precision) for name, target in TARGETS.items() for precision in target.precisions]


def export_bundle(
    checkpoints: Mapping[Role, Path],
    out: Path,
    variants: Sequence[Variant] = (Variant(),),
    rows: Sequence[Row] = (),
    overwrite: bool = False,
    dice_budget: float = parity.DICE_BUDGET,
) -> Exported:
    """`checkpoints` needs a segmenter; the locator and gate default to the shipped ones.

    The `train` rows calibrate INT8, and the labelled `test` rows judge it. Past the budget, nothing is written.
    """
    out, (calibration, check) = out.resolve(), calibration_and_check(rows)
    for variant in variants:
        converter(variant.target, variant.precision)  # a missing toolchain is named before any work
    check_rows(row for row in rows if row.split == "test")
    paths = {role: checkpoints.get(role, WEIGHTS / f"{role}.safetensors") for role in ROLES}
    sources = {role: Source.load(role, path, calibration) for role, path in paths.items()}
    name = paths["segmenter"].stem if paths["segmenter"].parent == WEIGHTS else _name_of(out)
    with new_bundle(out, overwrite) as folder:
        exact = _write_bundle(folder.with_name("float"), name, sources, [FLOAT])
        trained = {role: torch_runner(source.network, source.layout) for role, source in sources.items()}
        bundle = _write_bundle(folder, name, sources, variants)
        reference = write_reference(folder, bundle.manifest, trained)
        bundle = write_manifest(folder, replace(bundle.manifest, reference=reference))
        exported = _verify(bundle, variants, trained, exact, check, rows, dice_budget)
        write_manifest(folder, exported.manifest)
    return exported


def _name_of(folder: Path) -> str:
    """Results record a model's name, and "bundle" would not tell one run's from another's."""
    return folder.parent.name if folder.name == "bundle" else folder.name


def _write_bundle(folder: Path, name: str, sources: Mapping[Role, Source], variants: Sequence[Variant]) -> Bundle:
    training = {role: portable(source.record) for role, source in sources.items()}
    thresholds = {
        output.name: settings.MASK_THRESHOLDS[output.name] for output in sources["segmenter"].core.graph.output
    }
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        name=name,
        resize="bilinear-halving",
        crop="stretched",
        locator=settings.locator_settings(sources["locator"].layout.size_px),
        gate=settings.gate_settings(sources["gate"].layout.size_px),
        segmenter=SegmenterSettings(sources["segmenter"].layout.size_px, thresholds),
        capture=settings.CAPTURE,
        graphs={role: {each.name: _write_graph(folder, sources[role], each) for each in variants} for role in ROLES},
        training=training,
    )
    return write_manifest(folder, manifest)


def _write_graph(folder: Path, source: Source, variant: Variant) -> StoredFile:
    files = converter(variant.target, variant.precision)(source)
    main, *parts = (store(folder, f"{source.role}.{variant.name}{end}", content) for end, content in files.items())
    if shared := TARGETS[variant.target].weights_from:
        parts.append(_write_graph(folder, source, Variant(shared, variant.precision)))
    return replace(main, parts=tuple(parts))


def _verify(
    bundle: Bundle,
    variants: Sequence[Variant],
    trained: Mapping[Role, Runner],
    exact: Bundle,
    check: Pictures,
    rows: Sequence[Row],
    budget: float,
) -> Exported:
    """`trained` are the networks in torch. `exact` holds them as fp32 ONNX, which scores the labels much faster."""
    manifest, runnable = bundle.manifest, {each: each.backend for each in variants if each.backend}
    pictures = {role: check.for_graph(role, manifest.size_px(role)) for role in ROLES}
    exact_seen, _ = parity.run_all(trained, pictures)
    agreements, network_ms = {}, {}
    for variant, backend in runnable.items():
        runners = load_runners(bundle, backend, variant.name, 1)
        seen, network_ms[variant.name] = parity.run_all(runners, pictures)
        agreements[variant] = parity.measure_agreement(exact_seen, seen, manifest)
        _refuse(variant, find_faults(bundle, measure_errors(bundle, runners)))

    outputs = manifest.segmenter.thresholds
    labelled = [row for row in rows if row.split == "test" and (row.vessels or (row.disc and "disc" in outputs))]
    analyzers = [Analyzer(exact.folder, "onnxruntime", 1, gate=False)]
    analyzers += [Analyzer(bundle.folder, on, 1, False, each.name) for each, on in runnable.items()]
    exact_dice, *scores = parity.score_labels(labelled if runnable else (), analyzers)
    records = {each.name: Parity(NOT_RUN) for each in variants}
    for (variant, backend), dice in zip(runnable.items(), scores, strict=True):
        _refuse(variant, parity.find_excesses(agreements[variant], dice, exact_dice, budget))
        figures = agreements[variant], parity.means(dice, exact_dice), budget
        if backend == TARGETS[variant.target].backend:
            records[variant.name] = Parity(backend, None, *figures)
        else:
            records[variant.name] = Parity(NOT_RUN, backend, *figures)
            del network_ms[variant.name]
    accuracy = parity.means(scores[0]) if variants[0] in runnable else {}
    return Exported(replace(manifest, accuracy=accuracy, parity=records), network_ms)


def _refuse(variant: Variant, excesses: Sequence[str]) -> None:
    if excesses:
        raise parity.ParityError(
            f"{variant.target} {variant.precision} is too far from the float model, so no bundle was written: "
            f"{'; '.join(excesses)}. Calibrate with --data on pictures like those in use, or raise --precision."
        )
