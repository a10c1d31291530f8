"""The machine's certificate roots, for a job that shares its network."""

import os
from collections.abc import Callable
from contextlib import suppress

FOLDERS = ("/etc/ssl/certs", "/etc/pki/tls/certs")
BUNDLES = ("/etc/ssl/cert.pem", "/etc/pki/tls/cert.pem", "/etc/ssl/ca-bundle.pem")
_MOST_LINKS = 40


def _first_place_not_shown(path: str, is_shown: Callable[[str], bool]) -> str | None:
    """Follow links as the sandbox will, where each shown folder stands under its own name."""
    for _ in range(_MOST_LINKS):
        if not is_shown(path):
            return path
        if not os.path.islink(path):
            return None
        path = os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path)))
    return None


def files(is_shown_anyway: Callable[[str], bool]) -> dict[str, str]:
    """What to show besides `FOLDERS`: each real file, by the place where the sandbox looks for it.

    Links may lead out of those folders. Only their files are shown, since a key may lie beside one.
    """

    def is_shown(path: str) -> bool:
        return is_shown_anyway(path) or os.path.dirname(path) in FOLDERS

    paths = list(BUNDLES)
    for folder in FOLDERS:
        with suppress(OSError):
            paths += [f"{folder}/{name}" for name in sorted(os.listdir(folder))]
    found = {}
    for path in paths:
        if os.path.isfile(path) and (place := _first_place_not_shown(path, is_shown)):
            found[place] = os.path.realpath(path)
    return found
