"""The lines of results.jsonl."""

from __future__ import annotations

import dataclasses
import json
from typing import TYPE_CHECKING, Any

import msgspec

from edgeretina.geometry import Field

if TYPE_CHECKING:
    from edgeretina.analyzer import Analyzer
    from edgeretina.measuring import Measurements
    from edgeretina.result import Result

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Record:
    """One photograph or frame, or one input that could not be read. Paths are relative to the output folder."""

    source: str
    index: int = 0
    timestamp_s: float | None = None
    dropped: int = 0
    accepted: bool = False
    score: float | None = None
    reasons: tuple[str, ...] = ()
    guidance: str | None = None
    lit_fraction: float | None = None
    disc_in_view: bool | None = None
    note: str | None = None
    field: Field | None = None
    analysis_ms: float | None = None
    files: dict[str, str] = dataclasses.field(default_factory=dict)
    video: str | None = None  # apart from `files`, which all exist already: the video appears when its source ends
    error: str | None = None
    measurements: Measurements | None = None

    @classmethod
    def of(cls, source: str, result: Result, files: dict[str, str], video: str | None = None) -> Record:
        return cls(
            source,
            result.index,
            result.timestamp_s,
            result.dropped,
            **dataclasses.asdict(result.quality),
            note=result.note,
            field=result.field,
            analysis_ms=round(sum(result.stage_ms.values()), 3),
            files=files,
            video=video,
        )

    def line(self, analyzer: Analyzer) -> bytes:
        fields = dataclasses.asdict(self) | {"measurements": msgspec.to_builtins(self.measurements)}
        for optional in ("error", "measurements"):
            if fields[optional] is None:
                del fields[optional]
        bundle = analyzer.bundle
        made_by = {"model": bundle.manifest.name, "model_digest": bundle.digest}
        made_by |= {"backend": analyzer.backend, "precision": analyzer.precision}
        return json.dumps({**fields, **made_by, "format_version": FORMAT_VERSION}).encode() + b"\n"


def promise_line(file: str) -> bytes:
    """A line that only names a file."""
    return json.dumps({"files": {"promised": file}, "format_version": FORMAT_VERSION}).encode() + b"\n"


def files_named(fields: dict[str, Any]) -> list[str]:
    files = fields.get("files")  # a search meets other programs' results.jsonl, too
    named = (*files.values(), fields.get("video")) if isinstance(files, dict) else ()
    return [file for file in named if file and isinstance(file, str)]


def parse_line(line: bytes) -> dict[str, Any]:
    """The fields of a line of this format. Any other line, torn or foreign, has none."""
    try:
        fields = json.loads(line)
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) and fields.get("format_version") == FORMAT_VERSION else {}
