"""Writing a bundle's folder so that it appears whole or not at all."""

from __future__ import annotations

import hashlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from edgeretina.bundle import MANIFEST_FILE, Bundle
from edgeretina.errors import OutputError
from edgeretina.manifest import Manifest, StoredFile
from edgeretina.media.files import writing


@contextmanager
def new_bundle(out: Path, overwrite: bool) -> Iterator[Path]:
    """Gives a hidden folder to fill, which becomes `out` if the block ends well. It may be given scratch siblings."""
    with writing(out):
        _check_replaceable(out, overwrite)
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as scratch:
            folder = Path(scratch, "new")
            yield folder
            _check_replaceable(out, overwrite)  # again, since minutes may have passed
            if out.exists():
                out.rename(Path(scratch, "old"))
            folder.rename(out)


def _check_replaceable(out: Path, overwrite: bool) -> None:
    """Replacing a bundle must not take anything else with it."""
    if out.is_file():
        raise OutputError(f"{out} is a file. Choose an empty folder.")
    present = {path.relative_to(out).as_posix() for path in out.rglob("*") if not path.is_dir()}
    if MANIFEST_FILE in present and overwrite:
        listed = re.findall(r'"file":\s*"([^"]+)"', (out / MANIFEST_FILE).read_text("utf-8", "replace"))
        present -= {MANIFEST_FILE, *listed} if listed else set()
    if present:
        raise OutputError(
            f"{out} holds {min(present)}. Choose an empty folder; --overwrite replaces a bundle and nothing else."
        )


def store(folder: Path, name: str, content: bytes) -> StoredFile:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return StoredFile(name, hashlib.sha256(content).hexdigest())


def write_manifest(folder: Path, manifest: Manifest) -> Bundle:
    (folder / MANIFEST_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return Bundle.open(folder)
