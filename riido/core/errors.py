"""The two families of error, by whose fault it is."""

from typing import ClassVar


class RiidoError(Exception):
    """A stable code, a sentence that names the cause and the place, and the next step."""

    exit_code: ClassVar[int]

    def __init__(self, code: str, message: str, remedy: str = "") -> None:
        super().__init__(code, message, remedy)
        self.code = code
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class Refusal(RiidoError):
    """The input is at fault."""

    exit_code = 2


class Unavailable(RiidoError):
    """The machine is at fault, so the answer is unknown."""

    exit_code = 3
