"""Writing files so that a kill or a full disk never leaves half of one under its real name."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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


@contextmanager
def exclusive_use(folder: Path) -> Iterator[None]:
    """Refuse a folder that another command is writing into. The lock ends with its process, however that ends."""
    with ExitStack() as stack:
        if sys.platform != "win32":  # there, the other command's open files cannot be removed anyway
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise OutputError(
                    f"{folder} is in use by a command that is still running. Choose another --out."
                ) from None
            except OSError:  # some network drives have no locks
                pass
        yield
