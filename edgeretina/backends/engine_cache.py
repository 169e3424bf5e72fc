"""TensorRT engines on disk. One takes minutes to build, and fits only its graph, TensorRT version and kind of GPU."""

from __future__ import annotations

import hashlib
import os
import warnings
from pathlib import Path

from edgeretina.errors import OutputError
from edgeretina.media.files import write_atomically

FORMAT_VERSION = 1  # a file is the engine's SHA-256 and then the engine
DIGEST_BYTES = 32


def engine_path(graph: bytes, tensorrt_version: str, gpu: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "edgeretina", "engines")
    return cache / f"{hashlib.sha256(graph).hexdigest()[:24]}-{tensorrt_version}-{gpu}.v{FORMAT_VERSION}.engine"


def read_engine(path: Path) -> bytes | None:
    """None unless it is there and whole: TensorRT can crash on a damaged engine rather than refuse it."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, engine = content[:DIGEST_BYTES], content[DIGEST_BYTES:]
    return engine if hashlib.sha256(engine).digest() == digest else None


def write_engine(path: Path, engine: bytes) -> None:
    try:
        write_atomically(path, hashlib.sha256(engine).digest() + engine)
    except OutputError as error:
        message = f"{error} Until XDG_CACHE_HOME names one, the TensorRT engine is built at every start."
        warnings.warn(message, RuntimeWarning, stacklevel=1)
