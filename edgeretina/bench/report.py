"""The files that a benchmark leaves: figures for programs, a trace, and one page for people."""

from __future__ import annotations

import json
from pathlib import Path

import msgspec

from edgeretina.bench import tables
from edgeretina.bench.charts import make_charts
from edgeretina.bench.results import JSON, Results, short_names
from edgeretina.bench.trace import make_trace
from edgeretina.errors import OutputError
from edgeretina.evaluation import report
from edgeretina.media.files import write_atomically
from edgeretina.media.pages import write_page

PAGE, TRACE = report.PAGE, "trace.json"


def prepare_folder(out: Path, overwrite: bool) -> None:
    report.prepare_folder(out, overwrite)
    if not overwrite and (present := [name for name in (JSON, TRACE) if (out / name).exists()]):
        raise OutputError(f"{out / present[0]} would be lost. Choose another --out, or add --overwrite.")


def write_report(out: Path, results: Results) -> None:
    write_atomically(out / JSON, json.dumps(msgspec.to_builtins(results), indent=1).encode())
    write_atomically(out / TRACE, json.dumps(make_trace(results)).encode())
    common, names = short_names(results.runs)
    write_page(
        out / PAGE,
        "edgeretina.bench",
        "report.html.jinja",
        results=results,
        common=common,
        names=names,
        tables=tables.summary_tables(results),
        details=tables.detail_tables,
        failures=tables.failures(results),
        cautions=tables.cautions(results),
        fallbacks=tables.fallbacks(results),
        charts=make_charts(results),
    )
