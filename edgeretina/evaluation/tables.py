"""CSV tables, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import difflib
import io
import re
from collections.abc import Sequence
from pathlib import Path

from edgeretina.errors import InputError

MAX_BYTES = 100_000_000  # about half a million rows of an index
MAX_TITLE_LINES = 20
MISSPELLING_SIMILARITY = 0.75  # "disk" is this close to "disc"; "sex" is further from "set"


def read_table(path: Path, *required: str, optional: Sequence[str] = ()) -> dict[int, dict[str, str]]:
    """{line number: {column: trimmed cell}}, without blank rows, for those of these columns that the file has.

    Other columns are passed over, unless they look like a misspelling of a missing one.
    """
    known = (*required, *optional)
    lines = io.StringIO(_read_text(path), newline="").readlines()
    table = {}
    try:
        skipped, delimiter = _find_header(path, lines, known)
        reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
        header = [_column_name(cell) for cell in next(reader)]
        _check_header(f"{path}, line {skipped + 1}", header, required, known)
        for cells in reader:
            line, cells = skipped + reader.line_num, [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise InputError(f"{path}, line {line}: more cells than columns. Quote any cell with a {delimiter!r}.")
            if any(cells):
                named = dict(zip(header, cells, strict=False))
                table[line] = {name: named.get(name, "") for name in known if name in header}
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}. Look for a stray quotation mark.") from error
    return table


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES // 10**6} MB, the limit for a table. Split it.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _column_name(cell: str) -> str:
    return re.sub(r"[\s/-]+", "_", cell.strip().lower())


def _find_header(path: Path, lines: list[str], known: Sequence[str]) -> tuple[int, str]:
    """The number of lines above the header, and the delimiter that splits it into the most known names."""
    candidates = [
        (len({_column_name(cell) for cell in next(csv.reader([line], delimiter=mark))} & {*known}), skipped, mark)
        for skipped, line in enumerate(lines[:MAX_TITLE_LINES])
        for mark in ",;\t"
    ]
    named, skipped, delimiter = max(candidates, key=lambda candidate: candidate[0], default=(0, 0, ","))
    if not named:
        raise InputError(f"{path} has no header. Its first line must name columns from: {', '.join(known)}.")
    return skipped, delimiter


def _check_header(where: str, header: list[str], required: Sequence[str], known: Sequence[str]) -> None:
    for name in known:
        if header.count(name) > 1:
            raise InputError(f"{where}: the column {name!r} appears twice. Remove one.")
        if name in header:
            continue
        # Without the first letter, "age" would pass for "image".
        unknown = [other for other in header if other not in known and other[:1] == name[0]]
        for other in difflib.get_close_matches(name, unknown, 1, MISSPELLING_SIMILARITY):
            raise InputError(f"{where}: unknown column {other!r}. Did you mean {name!r}?")
        if name in required:
            raise InputError(f"{where}: there is no column {name!r}. Add it.")
