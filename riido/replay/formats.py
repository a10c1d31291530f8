"""What `riido replay` records and prints."""

from riido.replay.replaying import Summary
from riido.replay.verdicts import Verdicts

FORMATS: dict[str, type] = {"recorded-verdicts": Verdicts, "replay": Summary}
