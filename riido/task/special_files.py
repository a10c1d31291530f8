"""Find the links and the executable files of a task's source and contract."""

from riido.core.special_files import SpecialFiles
from riido.task.loading import Draft


def find(draft: Draft) -> SpecialFiles:
    return SpecialFiles()
