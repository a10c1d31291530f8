"""Read the rows of a Parquet file, a few at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from riido.authoring import limits
from riido.core.errors import Refusal, Unavailable

MAGIC = b"PAR1"
_ROWS_AT_A_TIME = 8
_BUFFER_BYTES = 1 << 20


def _library(path: Path) -> Any:
    # pyarrow is an optional extra, and this is the only place that loads it.
    try:
        import pyarrow.parquet  # noqa: PLC0415
    except ImportError as error:
        message = f"{path} is a Parquet file, and reading one needs pyarrow, which is not installed"
        remedy = "Install riido with its `parquet` extra, or save the rows as JSON Lines."
        raise Unavailable("no_pyarrow", message, remedy) from error
    return pyarrow


def _without_nulls(value: Any) -> Any:
    """Each row of a table has every key that any row has. Null stands for one that it lacks."""
    if isinstance(value, dict):
        return {key: _without_nulls(part) for key, part in value.items() if part is not None}
    return value


def _require_within_limits(metadata: Any, path: Path) -> None:
    limits.PARQUET_ROWS.check(metadata.num_rows, path)
    for number in range(metadata.num_row_groups):
        limits.ROW_GROUP.check(metadata.row_group(number).total_byte_size, f"{path}, row group {number + 1},")


def _rows(pyarrow: Any, path: Path) -> Iterator[object]:
    with (
        path.open("rb") as stream,
        pyarrow.parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
    ):
        _require_within_limits(file.metadata, path)
        # riido reads no time, and Python cannot hold every one that Parquet can.
        columns = [field.name for field in file.schema_arrow if not pyarrow.types.is_temporal(field.type)]
        for batch in file.iter_batches(_ROWS_AT_A_TIME, columns=columns, use_threads=False):
            limits.ROWS.check(batch.nbytes, f"a run of {batch.num_rows} rows in {path}")
            yield from map(_without_nulls, batch.to_pylist(maps_as_pydicts="strict"))


def read(path: Path) -> Iterator[tuple[str, object]]:
    """Yield each row with its place."""
    pyarrow = _library(path)
    try:
        for number, row in enumerate(_rows(pyarrow, path), 1):
            yield f"row {number}", row
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        # pyarrow reports a damaged page as an OSError with no number.
        if isinstance(error, OSError) and error.errno:
            raise
        message = f"{path} cannot be read as Parquet: {error}"
        raise Refusal("invalid_file", message, "Download it again: it may be cut short.") from error
