"""The file formats of this feature, for `riido schema`."""

from riido.authoring.journal import Outcome
from riido.authoring.review.reviewer import Review

FORMATS: dict[str, type] = {"authoring-outcome": Outcome, "review": Review}
