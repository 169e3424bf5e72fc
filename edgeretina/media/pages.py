"""Pages for people, from Jinja templates. Every value is escaped, so a user's text stays text."""

import base64
from pathlib import Path

import jinja2

from edgeretina.media.files import write_atomically


def write_page(path: Path, package: str, template: str, /, **values: object) -> None:
    """`template` is a file in the folder of `package`."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["jpeg_address"] = jpeg_address
    # A file's name need not be valid Unicode.
    write_atomically(path, templates.get_template(template).render(values).encode("utf-8", "replace"))


def jpeg_address(jpeg: bytes) -> str:
    """An address that holds the picture, so that a page is one file."""
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
