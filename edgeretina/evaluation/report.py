"""The files that an evaluation leaves: figures for programs and spreadsheets, and one page for people."""

from __future__ import annotations

import csv
import io
import json
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from edgeretina.errors import OutputError
from edgeretina.evaluation.evaluate import Evaluation
from edgeretina.evaluation.gallery import COLOURS, Case
from edgeretina.evaluation.rvd_scoring import RvdEvaluation
from edgeretina.evaluation.scoring import ANATOMY_FIGURES, FIGURES, MODEL, VESSEL_FIGURES
from edgeretina.media.files import write_atomically, writing
from edgeretina.media.pages import write_page

FORMAT_VERSION = 1
JSON, TABLE, PAGE = "evaluation.json", "per_image.csv", "report.html"


def prepare_folder(out: Path, overwrite: bool) -> None:
    """Fail now, and not after the last image, if `out` cannot take the files."""
    with writing(out):
        if not overwrite and (present := [name for name in (JSON, TABLE, PAGE) if (out / name).exists()]):
            raise OutputError(f"{out} already holds {present[0]}. Choose another --out, or add --overwrite.")
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()


def write_report(out: Path, settings: Mapping[str, str], evaluation: Evaluation, cases: Iterable[Case]) -> None:
    """`settings` say what was run on what. The figures are safe on disk before the first of `cases` is asked for."""
    write_atomically(out / JSON, _json(settings, evaluation).encode())
    _write_table(out, ["set", "subject", "image", "reader", *FIGURES], _images(evaluation))
    write_page(
        out / PAGE,
        "edgeretina.evaluation",
        "report.html.jinja",
        settings=settings,
        evaluation=evaluation,
        cases=list(cases),
        fieldless_sets=sorted({each.row.set for each in evaluation.scores if each.row.vessels and not each.row.field}),
        vessel_figures=VESSEL_FIGURES,
        anatomy_figures=ANATOMY_FIGURES,
        colours=COLOURS,
        model=MODEL,
    )


def write_rvd_report(out: Path, settings: Mapping[str, str], evaluation: RvdEvaluation) -> None:
    document = {"format_version": FORMAT_VERSION, **settings, "rvd": asdict(evaluation)}
    write_atomically(out / JSON, json.dumps(document, indent=1).encode())
    rows = [*evaluation.images, *evaluation.videos]
    _write_table(out, list(dict.fromkeys(name for row in rows for name in row)), rows)
    write_page(out / PAGE, "edgeretina.evaluation", "rvd.html.jinja", settings=settings, evaluation=evaluation)


def _json(settings: Mapping[str, str], evaluation: Evaluation) -> str:
    sets = [
        {"set": each.set, "reader": each.reader, **{name: asdict(value) for name, value in each.figures.items()}}
        for each in evaluation.summaries
    ]
    document = {"format_version": FORMAT_VERSION, **settings, "sets": sets, "images": _images(evaluation)}
    return json.dumps({**document, "errors": evaluation.errors}, indent=1)


def _images(evaluation: Evaluation) -> list[dict[str, str | float]]:
    return [
        {"set": each.row.set, "subject": each.row.subject, "image": str(each.row.image), "reader": each.reader}
        | each.figures
        for each in evaluation.scores
    ]


def _write_table(out: Path, columns: list[str], rows: Iterable[Mapping[str, str | float]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    # The byte order mark makes Excel read UTF-8. A file's name need not be valid Unicode.
    write_atomically(out / TABLE, text.getvalue().encode("utf-8-sig", "replace"))


def _cell(value: str | float) -> str:
    if not isinstance(value, str):
        return f"{value:.5f}"
    return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value  # never a formula
