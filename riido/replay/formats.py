"""What `riido replay` records and prints."""

from riido.replay.replaying import ReplaySummary
from riido.replay.verdicts import RecordedVerdicts

FORMATS: dict[str, type] = {"recorded-verdicts": RecordedVerdicts, "replay": ReplaySummary}
