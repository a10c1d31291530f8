"""The files of tasks that people write or read."""

from riido.task.definition import Definition
from riido.task.lock import Lock
from riido.task.spec import Spec
from riido.verify.verdict import Verdict

FORMATS: dict[str, type] = {"task": Definition, "lock": Lock, "spec": Spec, "verdict": Verdict}
