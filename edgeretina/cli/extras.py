"""Commands that need more than the base install."""

from collections.abc import Iterator
from contextlib import contextmanager

from edgeretina.errors import EdgeRetinaError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise EdgeRetinaError(f"this command needs {error.name}. Run: pip install 'edgeretina[{extra}]'") from None
