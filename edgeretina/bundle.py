"""Opening a bundle: a folder of graphs and the manifest that describes them. Nothing in it is run as code."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edgeretina.errors import ModelError
from edgeretina.manifest import FORMAT_VERSION, ROLES, Manifest, Role, StoredFile, precision_of

SHIPPED = Path(__file__).parent / "models"
WEIGHTS = SHIPPED / "weights"  # the float checkpoints, for exporting the shipped models to other targets
MANIFEST_FILE = "manifest.json"


class _Versioned(msgspec.Struct):
    format_version: int


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    digest: str  # of the manifest, which holds the hash of every other file

    @classmethod
    def open(cls, model: str | os.PathLike[str]) -> Bundle:
        """`model` is a shipped model's name or a bundle's folder."""
        shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST_FILE}"))
        folder = SHIPPED / model if model in shipped else Path(model)
        path = folder / MANIFEST_FILE
        try:
            text = path.read_bytes()
            version = msgspec.json.decode(text, type=_Versioned).format_version
            if version > FORMAT_VERSION:
                raise ModelError(
                    f"{path} has format {version}; this release reads {FORMAT_VERSION}. Upgrade edgeretina."
                )
            return cls(folder, msgspec.json.decode(text, type=Manifest), hashlib.sha256(text).hexdigest())
        except OSError as error:
            raise ModelError(
                f"{model} is neither a shipped model ({', '.join(shipped)}) nor a folder with a readable "
                f"{MANIFEST_FILE} ({error.strerror}). `edgeretina export` makes a bundle from a checkpoint."
            ) from None
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ModelError(f"{path} is damaged: {error}. Copy or export the bundle again.") from None

    def read(self, stored: StoredFile) -> bytes:
        path = self.folder / stored.file
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ModelError(f"{path} cannot be read: {error.strerror}. Copy or export the bundle again.") from None
        if hashlib.sha256(content).hexdigest() != stored.sha256:
            raise ModelError(
                f"{path} is damaged: it does not match the manifest's hash. Copy or export the bundle again."
            )
        return content

    @property
    def variants(self) -> list[str]:
        """Those that all three graphs have."""
        graphs = self.manifest.graphs
        return [name for name in graphs["segmenter"] if all(name in graphs[role] for role in ROLES)]

    def choose(self, runnable: Sequence[str], precision: str | None = None) -> str | None:
        """The first of `runnable` that this bundle holds. `precision` may also be a variant's whole name."""
        held = [name for name in runnable if name in self.variants]
        if precision in held:
            return precision
        return next((name for name in held if precision in (None, precision_of(name))), None)

    def graph(self, role: Role, variant: str | None = None) -> bytes:
        """Of `variant`, or of the first that the manifest lists."""
        return self.read(self.manifest.graphs[role][variant or self.variants[0]])

    def size_bytes(self, variant: str) -> int:
        graphs = [self.manifest.graphs[role][variant] for role in ROLES]
        return sum((self.folder / each.file).stat().st_size for graph in graphs for each in (graph, *graph.parts))
