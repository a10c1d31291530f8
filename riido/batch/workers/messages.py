"""What a controller and a worker process say to each other. Each is pickled, on a private socket."""

from typing import NamedTuple

from riido.batch.workers.candidates import Outcome, Settings


class Start(NamedTuple):
    """The controller's first message. Each later one is an `Assignment` or an `Abandon`."""

    settings: Settings
    jobs: int
    places: int
    log_level: int
    code_digest: str


class Abandon(NamedTuple):
    """Nobody waits for this candidate any more. It is still answered, but sooner."""

    number: int


class Ready(NamedTuple):
    """The worker has room for one more candidate."""


class Finished(NamedTuple):
    number: int
    outcome: Outcome


class Logged(NamedTuple):
    logger: str
    level: int
    text: str


class Crashed(NamedTuple):
    """The worker's last message."""

    error: str
