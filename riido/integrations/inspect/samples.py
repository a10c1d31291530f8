"""How a sample names its task."""

from collections.abc import Mapping
from typing import Any

from riido.core.errors import Refusal

TASK_ID = "task_id"


def task_id_of(metadata: Mapping[str, Any]) -> str:
    task_id = metadata.get(TASK_ID)
    if not isinstance(task_id, str):
        message = f"the sample's metadata has no `{TASK_ID}`"
        raise Refusal("invalid_row", message, "Give each sample the id of its task there.")
    return task_id
