"""Which names each declaration of a Go file mentions, and how its methods are declared."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from riido.golang.toolbox import Toolbox


class Parameter(Struct):
    # `_` if it has none.
    name: str
    # As it is written, with the dots of a variadic parameter.
    type: str
    # `List` for `*List[T]`; "" for a type of another package, or one without a name.
    base: str


class Signature(Struct):
    line: int
    name_offset: int
    receiver: Parameter
    parameters: Sequence[Parameter] = ()
    results: Sequence[Parameter] = ()


class Declared(Struct):
    """A top-level name. `start` and `end` are byte offsets."""

    kind: Literal["import", "const", "var", "type", "func"]
    name: str
    start: int
    end: int
    # Every identifier in a function's body, or in any other declaration.
    mentions: Sequence[str] = ()
    # The variables that it assigns to, or takes an address in.
    assigns: Sequence[str] = ()
    # For a type: `interface`, the name that it is defined by, or "".
    defined: str = ""
    method: Signature | None = None


class FileMentions(Struct):
    # The offset after the package's name.
    clause_end: int
    declarations: Sequence[Declared] = ()


class _Answer(Struct):
    mentions: Sequence[FileMentions] = ()


def find(toolbox: Toolbox, texts: Sequence[bytes]) -> Sequence[FileMentions]:
    if not texts:
        return ()
    return msgspec.json.decode(toolbox.ask({"mentions": texts}), type=_Answer).mentions
