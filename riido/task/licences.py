"""Which files of a source are its licences."""

import re
from collections.abc import Mapping

from riido.core.digests import sha256

_LICENCE_NAME = "(?:(?:UN)?LICEN[CS]E|COPYING|NOTICE|PATENTS)"
# In capitals, the name may have any ending but Go's, as in LICENSE-MIT.
_WITH_ENDING = rf"{_LICENCE_NAME}[-._][^/]*(?<!\.go)"
_IN_ANY_CASE = rf"(?i:{_LICENCE_NAME}(?:\.md|\.txt)?)"
_LICENCE = re.compile(rf"(?:^|/)(?:{_WITH_ENDING}|{_IN_ANY_CASE})\Z")


def is_licence(name: str) -> bool:
    return bool(_LICENCE.search(name))


def licence_digests(tree: Mapping[str, bytes]) -> dict[str, str]:
    return {name: sha256(data) for name, data in tree.items() if is_licence(name)}
