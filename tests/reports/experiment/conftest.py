from tests.experiments.conftest import committed_riido, lab, locked_task

__all__ = ["committed_riido", "lab", "locked_task"]
