"""The files of tasks that people write or read."""

from riido.task.definition import Definition
from riido.task.loading import Spec
from riido.task.lock import Lock
from riido.verify.verdict import Verdict

FORMATS: dict[str, type] = {"task": Definition, "lock": Lock, "spec": Spec, "verdict": Verdict}
