"""Which names each declaration of a Go file mentions, and how its methods are declared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from riido.core import records
from riido.golang.toolbox import Toolbox


@dataclass
class Parameter:
    """A method's receiver, or one of its parameters or results."""

    # `_` if it has none.
    name: str
    # As it is written, with the dots of a variadic parameter.
    type: str
    # `List` for `*List[T]`; "" for a type of another package, or one without a name.
    base: str


@dataclass
class Signature:
    """How a method is declared."""

    line: int
    name_offset: int
    receiver: Parameter
    parameters: tuple[Parameter, ...] = ()
    results: tuple[Parameter, ...] = ()


@dataclass
class Declared:
    """A top-level name. `start` and `end` are byte offsets."""

    kind: Literal["import", "const", "var", "type", "func"]
    name: str
    start: int
    end: int
    # Every identifier in a function's body, or in any other declaration.
    mentions: tuple[str, ...] = ()
    # The variables that it assigns to, or takes an address in.
    assigns: tuple[str, ...] = ()
    # For a type: `interface`, the name that it is defined by, or "".
    defined: str = ""
    method: Signature | None = None


@dataclass
class FileMentions:
    """`clause_end` is the offset after the package's name."""

    clause_end: int
    declarations: tuple[Declared, ...] = ()


def find(toolbox: Toolbox, texts: Sequence[bytes]) -> list[FileMentions]:
    if not texts:
        return []
    return records.parse(toolbox.ask({"mentions": texts}), dict[str, list[FileMentions]])["mentions"]
