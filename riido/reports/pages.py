"""Self-contained HTML pages. A template extends `base.html`, and fills its `title` and `main` blocks.

Every value is escaped and made printable. A page has no script and loads nothing, and its content
security policy holds it to that: so use `<details>` and `#links`, and classes in place of `style=`.
A page's own CSS goes in `NAME.css` beside `NAME.html`.
"""

import hashlib
from base64 import b64encode
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from riido import __version__
from riido.core import files
from riido.core.errors import Refusal
from riido.core.text import printable

_TEMPLATES = Path(__file__).with_name("templates")


def _as_text(value: object) -> object:
    return printable(value) if type(value) is str else value


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **values: object) -> bytes:
    sheets = (_TEMPLATES / "base.css", (_TEMPLATES / template).with_suffix(".css"))
    style = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets if sheet.exists())
    style_hash = b64encode(hashlib.sha256(style.encode()).digest()).decode()
    page = _environment().get_template(template)
    return page.render(values, style=Markup(style), style_hash=style_hash, version=__version__).encode()


def require_writable(out: Path, replace: bool) -> None:
    if out.is_dir():
        raise Refusal("output_exists", f"{out} is a folder", "Name a file.")
    if out.exists() and not replace:
        raise Refusal("output_exists", f"{out} already exists", "Name a new file, or pass --replace.")


def write(path: Path, template: str, *, replace: bool = False, **values: object) -> None:
    files.write_atomic(path, render(template, **values), replace=replace)
