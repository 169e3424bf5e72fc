"""Every figure that a set of masks supports, and a reason for each that it does not."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgeretina.arrays import Mask, Pixels
from edgeretina.errors import InputError
from edgeretina.measuring.calibre import FULL_COUNT, knudtson, ratio_at, widest_in_zone
from edgeretina.measuring.figures import Measurements, Unmeasurable, Zone
from edgeretina.measuring.graph import Graph, build_graph
from edgeretina.measuring.labels import ARTERY, VEIN
from edgeretina.measuring.lit import lit_retina
from edgeretina.measuring.masks import as_labels, as_mask
from edgeretina.measuring.shape import fractal_dimension, tortuosity
from edgeretina.measuring.zone import find_zone
from edgeretina.result import Result

MIN_IN_VIEW = 0.6
MIN_DISC_DIAMETER_PX = 32  # a main artery is about a sixteenth of the disc, so two pixels
MIN_MATCHED_COUNT = 2

_FIGURES = [name for name in Measurements.__struct_fields__ if getattr(Measurements(), name) is None]
_CALIBRES = [name for name in _FIGURES if name.startswith(("crae", "crve", "avr", "matched"))]
_BY_KIND = [name for name in _FIGURES if name.startswith(("artery", "vein"))] + _CALIBRES
_KINDS = {ARTERY: ("artery", "arteries", "crae"), VEIN: ("vein", "veins", "crve")}


def measure(
    arteries: ArrayLike | None,
    veins: ArrayLike | None,
    disc: ArrayLike | None,
    *,
    lit: ArrayLike | None = None,
    microns_per_px: float | None = None,
) -> Measurements:
    """Calibres, tortuosity, fractal dimension and density, from (height, width) masks of bool, 0/1 or 0/255.

    Args:
        arteries, veins: a crossing may be in both, or in either.
        disc: None or empty if there is none; the figures that need no disc are still given.
        lit: where the retina can be seen. Density needs it. Without it, all of the picture counts as in view.
        microns_per_px: the scale on the retina. Nothing is given in microns without it.
    """
    return _Sheet(microns_per_px).fill(as_labels(arteries, veins), disc, lit)


def measure_result(
    result: Result, *, microns_per_px: float | None = None, hidden: ArrayLike | None = None
) -> Measurements:
    """`measure` on a result's masks and the lit part of its field. A rejected frame gives reasons, not an error.

    `hidden` is a mask of the frame's size, of what only looks like lit retina.
    """
    sheet = _Sheet(microns_per_px, grain_px=max(1, *result.transform.scale_xy))
    if result.vessels is None:
        sheet.withhold(_FIGURES, "The frame was rejected, so it has no masks.")
        return sheet.finish()
    if result.arteries is None:
        sheet.withhold(_BY_KIND, result.note or "This model does not tell arteries from veins.")
        labels = result.vessels * np.uint8(VEIN)
    else:
        labels = as_labels(result.arteries, result.veins)
    lit = lit_retina(result.frame, result.field)
    if hidden is not None:
        lit = lit & ~as_mask("hidden", hidden, labels)
    return sheet.fill(labels, result.disc, lit)


def check_scale(microns_per_px: float | None) -> None:
    if microns_per_px is not None and not (np.isreal(microns_per_px) and 0 < microns_per_px < math.inf):
        raise InputError(f"the scale is {microns_per_px!r} microns a pixel. Give a number above 0, or leave it out.")


class _Sheet:
    """Figures as they are found. The first reason to withhold one stands."""

    def __init__(self, microns_per_px: float | None, grain_px: float = 1) -> None:
        """`grain_px` is the size in the masks of one pixel of the network that made them."""
        check_scale(microns_per_px)
        self.microns_per_px, self.grain_px = microns_per_px, grain_px
        self.figures: dict[str, Any] = {}
        self.reasons: dict[str, str] = {}

    def withhold(self, names: list[str], reason: str) -> None:
        self.reasons |= {name: reason for name in names if name not in self.reasons and name not in self.figures}

    def finish(self) -> Measurements:
        figures = {name: value for name, value in self.figures.items() if name not in self.reasons}
        return Measurements(**figures, reasons={name: self.reasons[name] for name in _FIGURES if name in self.reasons})

    @contextmanager
    def attempting(self, *names: str) -> Iterator[None]:
        try:
            yield
        except Unmeasurable as reason:
            self.withhold([*names], str(reason))

    def fill(self, labels: Pixels, disc: ArrayLike | None, lit: ArrayLike | None) -> Measurements:
        disc_mask = None if disc is None else as_mask("disc", disc, labels)
        lit_mask = None if lit is None else as_mask("lit", lit, labels)
        if 2 * np.count_nonzero(labels == ARTERY | VEIN) > np.count_nonzero(labels):
            self.withhold(_BY_KIND, "Most of the vessels are in both the artery and the vein mask.")
        with self.attempting("zone", *_CALIBRES):
            self.figures["zone"] = find_zone(disc_mask, lit_mask)
            self._check(self.figures["zone"])
        with self.attempting(*_FIGURES):
            graph = build_graph(labels if lit_mask is None else labels * lit_mask)
            self._add_shape(graph, self.figures.get("zone"))
            if "avr" not in self.reasons:
                self._add_calibres(graph, self.figures["zone"])
            self._add_density(graph, lit_mask)
        return self.finish()

    def _check(self, zone: Zone) -> None:
        if (diameter := 2 * zone.disc_radius / self.grain_px) < MIN_DISC_DIAMETER_PX:
            raise Unmeasurable(
                f"The optic disc is too small to resolve widths: {int(diameter)} pixels across as segmented, "
                f"where {MIN_DISC_DIAMETER_PX} are needed."
            )
        if zone.in_view < MIN_IN_VIEW:
            share = int(100 * zone.in_view)
            raise Unmeasurable(f"Only {share}% of the measuring zone is in view, where {MIN_IN_VIEW:.0%} is needed.")

    def _add_shape(self, graph: Graph, zone: Zone | None) -> None:
        both = graph.trees[ARTERY] + graph.trees[VEIN]
        with self.attempting("fractal_dimension"):
            self.figures["fractal_dimension"] = fractal_dimension(both)
        for prefix, segments in {"": both, "artery_": graph.trees[ARTERY], "vein_": graph.trees[VEIN]}.items():
            with self.attempting(f"{prefix}tortuosity"):
                self.figures[f"{prefix}tortuosity"] = tortuosity(segments, zone, graph.mean_width)

    def _add_calibres(self, graph: Graph, zone: Zone) -> None:
        widths = {kind: widest_in_zone(graph.trees[kind], zone) for kind in _KINDS}
        for kind, (singular, plural, name) in _KINDS.items():
            self.figures[f"{singular}_widths"] = widths[kind]
            if len(widths[kind]) < FULL_COUNT:
                reason = f"Too few {plural} cross the measuring zone: {len(widths[kind])}, where six are needed."
                self.withhold([name, f"{name}_dd", f"{name}_um", "avr"], reason)
                continue
            trunk = knudtson(widths[kind], kind)
            self.figures |= {name: trunk, f"{name}_dd": trunk / (2 * zone.disc_radius)}
            if self.microns_per_px:
                self.figures[f"{name}_um"] = trunk * float(self.microns_per_px)
        self.withhold(["crae_um", "crve_um"], "No scale in microns was given.")
        if (count := min(map(len, widths.values()))) >= MIN_MATCHED_COUNT:
            ratio = ratio_at(count, widths[ARTERY], widths[VEIN])
            self.figures |= {"matched_count": count, "matched_ratio": ratio, "avr": ratio}
        self.withhold(_CALIBRES, f"Too few vessels cross the measuring zone: {MIN_MATCHED_COUNT} of each are needed.")

    def _add_density(self, graph: Graph, lit: Mask | None) -> None:
        if lit is None:
            raise Unmeasurable("Density is a share of the lit retina, and no `lit` mask was given.")
        for prefix, kinds in {"": ARTERY | VEIN, "artery_": ARTERY, "vein_": VEIN}.items():
            self.figures[f"{prefix}density"] = int(np.count_nonzero(graph.labels & kinds)) / int(np.count_nonzero(lit))
