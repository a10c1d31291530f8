"""Self-contained HTML pages. A template extends `base.html`, and fills its `title` and `main` blocks.

Every value is escaped and made printable. A page loads nothing, and its content security policy holds
it to that: so use `<details>` and `#links`, and classes in place of `style=`. A page's own CSS goes in
`NAME.css` beside `NAME.html`. The one script that it may run is `NAME.js`, and it must read without that.
"""

import hashlib
from base64 import b64encode
from collections.abc import Iterator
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


def _text_of(*paths: Path) -> str:
    return "".join(path.read_text(encoding="utf-8") for path in paths if path.exists())


def _policy_hash(text: str) -> str:
    return b64encode(hashlib.sha256(text.encode()).digest()).decode()


def stream(template: str, **values: object) -> Iterator[bytes]:
    """The page in pieces. A value that is an iterator is used as the page grows, and never held whole."""
    path = _TEMPLATES / template
    style = _text_of(_TEMPLATES / "base.css", path.with_suffix(".css"))
    script = _text_of(path.with_suffix(".js"))
    frame = {
        "style": Markup(style),
        "style_hash": _policy_hash(style),
        "script": Markup(script),
        "script_hash": _policy_hash(script),
        "version": __version__,
    }
    for piece in _environment().get_template(template).generate(values, **frame):
        yield piece.encode()


def render(template: str, **values: object) -> bytes:
    return b"".join(stream(template, **values))


def require_writable(out: Path, replace: bool) -> None:
    if out.is_dir():
        raise Refusal("output_exists", f"{out} is a folder", "Name a file.")
    if out.exists() and not replace:
        raise Refusal("output_exists", f"{out} already exists", "Name a new file, or pass --replace.")


def write(path: Path, template: str, *, replace: bool = False, **values: object) -> None:
    files.write_atomic(path, render(template, **values), replace=replace)
