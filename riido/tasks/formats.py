"""The files of tasks that people write or read."""

from riido.tasks.definition import Definition
from riido.tasks.lock import Lock
from riido.tasks.task import Spec
from riido.tasks.verdict import Verdict

FORMATS: dict[str, type] = {"task": Definition, "lock": Lock, "spec": Spec, "verdict": Verdict}
