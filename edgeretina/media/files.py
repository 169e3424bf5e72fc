"""Writing files so that a kill or a full disk never leaves half of one under its real name."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edgeretina.errors import OutputError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into an error that names it."""
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"{path} cannot be written: {error.strerror or error}. Choose a folder that is writable and has room."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden file to fill. It becomes `path` if the block ends well and is removed otherwise."""
    partial = path.with_name(f".{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    """`path` holds either all of `data` or what it held before. Missing folders are made."""
    with replacing(path) as partial:
        partial.write_bytes(data)
