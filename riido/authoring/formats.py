"""The file formats of this feature, for `riido schema`."""

from riido.authoring.outcomes import ItemOutcome
from riido.authoring.review.reviewer import Review

FORMATS: dict[str, type] = {"authoring-outcome": ItemOutcome, "review": Review}
