"""Cameras' addresses, told from paths even when mistyped, so that their passwords are never shown or stored."""

from __future__ import annotations

import os
import re

from edgeretina.errors import InputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
# One slash is enough after a camera's scheme: pathlib and hurried typing both lose the other.
URL = re.compile(rf"(\w[\w+.-]+(?=://)|(?i:{'|'.join(SCHEMES)}))://?(.*)", re.DOTALL)
# "user:password@host" (but not the drive "C:\a@b"), "host/path?key=value" or "host/user=a_password=b".
_LOOSE_SECRET = re.compile(r"^(?![a-z]:[\\/]).*:.*@|\?.*=|(pass|pwd|token)\w*=", re.DOTALL | re.IGNORECASE)
# Cameras have many names for a password, so every value is hidden but those known to be harmless.
_PARAMETER = re.compile(r"([\w.-]*)=[^&]*")
_HARMLESS_PARAMETER = re.compile(r"(action|camera|channel|fps|resolution|stream|subtype)=\w*", re.IGNORECASE)


def without_secrets(name: str) -> str:
    """An address loses its user, password and query values. A path stays as it is."""
    if url := URL.match(name):
        start, rest = f"{url[1]}://", url[2]
    elif _lacks_a_scheme(name):
        start, rest = "", name
    else:
        return name
    credentials, _, address = rest.rpartition("@")  # the last one, since people leave passwords unescaped
    if re.search(r"[/?].*=", credentials):  # the @ may be inside a value, and what follows it the rest of a secret
        return f"{start}***"
    address = _PARAMETER.sub(
        lambda pair: pair[0] if _HARMLESS_PARAMETER.fullmatch(pair[0]) else f"{pair[1]}=***", address
    )
    return f"{start}{'***@' if credentials else ''}{address}"


def refuse_address(path: str | os.PathLike[str]) -> None:
    """For the readers of files, whose errors would quote it."""
    name = os.fspath(path)
    if URL.match(name):
        raise InputError(f"{without_secrets(name)}: a URL is not a file; pass a camera's URL to `stream`")
    if _lacks_a_scheme(name):
        raise InputError(
            f"{without_secrets(name)}: there is no such file, and a camera's URL starts with one of "
            + ", ".join(f"{scheme}://" for scheme in SCHEMES)
        )


def _lacks_a_scheme(name: str) -> bool:
    return bool(_LOOSE_SECRET.search(name)) and not os.path.lexists(name)
