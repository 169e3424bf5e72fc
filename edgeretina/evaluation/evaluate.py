"""A model on many labelled rows, summed up by set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from edgeretina.arrays import Pixels
from edgeretina.errors import InputError
from edgeretina.evaluation.index import Row, check_rows, read_image
from edgeretina.evaluation.metrics import Curves, bootstrap_interval
from edgeretina.evaluation.scoring import FIGURES, Score, score_image
from edgeretina.result import Result

Analyze = Callable[[Pixels], Result]  # as `Analyzer(gate=False).analyze`


@dataclass(frozen=True)
class Estimate:
    mean: float  # of the images' own values
    interval: tuple[float, float] | None
    images: int


@dataclass(frozen=True)
class Summary:
    set: str
    reader: str
    figures: dict[str, Estimate]
    curves: Curves | None  # of all the set's pixels together


@dataclass(frozen=True)
class Evaluation:
    scores: list[Score]
    summaries: list[Summary]
    errors: list[str]  # one for each row that could not be read, and so is in no figure


def choose_rows(rows: list[Row], split: str, sets: Iterable[str] = ()) -> list[Row]:
    """The labelled rows of `split` in `sets`, or in every set, with their files checked."""
    labelled = [row for row in rows if row.vessels or row.artery_vein or row.disc]
    if not labelled:
        raise InputError("no row has a vessels, artery_vein or disc label. Add one of these columns.")
    chosen = [row for row in labelled if row.split == split.lower()]
    if not chosen:
        splits = " or ".join(sorted({row.split for row in labelled}))
        raise InputError(f"no labelled row is in the split {split!r}. Pass --split {splits}.")
    wanted = {name.casefold(): name for name in sets}
    offered = {row.set.casefold(): row.set for row in chosen}
    if unknown := [name for key, name in wanted.items() if key not in offered]:
        raise InputError(f"{unknown[0]!r} has no labelled {split} rows. Choose from: {', '.join(offered.values())}.")
    chosen = [row for row in chosen if row.set.casefold() in (wanted or offered)]
    check_rows(chosen)
    return chosen


def evaluate_rows(rows: Iterable[Row], analyze: Analyze) -> Evaluation:
    """A row that cannot be read is recorded, and the rest still run."""
    scores, errors = [], []
    for row in rows:
        try:
            scores += score_image(row, analyze(read_image(row.image)))
        except InputError as error:
            errors.append(str(error))
    if not scores:
        raise InputError(f"nothing was scored: {errors[0] if errors else 'the model has no output for these labels.'}")
    groups = defaultdict(list)
    for score in scores:
        groups[score.row.set, score.reader].append(score)
    return Evaluation(scores, [_summarise(*key, group) for key, group in groups.items()], errors)


def _summarise(set_name: str, reader: str, scores: list[Score]) -> Summary:
    figures = {}
    for name in FIGURES:
        if having := [score for score in scores if name in score.figures]:
            values, subjects = [score.figures[name] for score in having], [score.row.subject for score in having]
            figures[name] = Estimate(fmean(values), bootstrap_interval(values, subjects), len(values))
    levels = [score.levels for score in scores if score.levels is not None]
    return Summary(set_name, reader, figures, Curves.of(sum(levels[1:], levels[0])) if levels else None)
