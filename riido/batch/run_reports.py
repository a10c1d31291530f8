"""Write SWE-bench's run reports, one file for each model."""

import re
from pathlib import Path

from riido.batch.summary import Summary
from riido.core import records
from riido.core.digests import key


def _file_name(model: str) -> str:
    name = re.sub(r"[^\w.-]|^[.-]", "_", model.replace("/", "__"), flags=re.ASCII)[:100]
    # A name that lost something gets a digest, so that two models never share a file.
    if name.replace("__", "/") != model:
        name += f"-{key(model)[:8]}"
    return f"{name}.json"


def write_run_reports(summary: Summary, folder: Path) -> None:
    for model, report in summary.swebench.items():
        records.write(folder / _file_name(model), report, replace=True)
