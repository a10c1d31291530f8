"""The files of adopt that people write or read."""

from riido.adopt.plan.attempts import AttemptRow
from riido.adopt.plan.issues import Issue
from riido.adopt.proposal import Decision, Proposal

FORMATS: dict[str, type] = {
    "adopt-proposal": Proposal,
    "adopt-decision": Decision,
    "adopt-issue": Issue,
    "adopt-attempt": AttemptRow,
}
