"""Limits on what tasks are made from."""

from riido.core.limits import GIB, MIB, Limit

COMMITS = Limit("a history to mine", 1_000_000, "commits")
CHANGED_GO_FILES = Limit("one mined commit or pull request", 200, "Go files")
COMMITS_OF_REQUEST = Limit("a pull request that is mined as one task", 100, "commits")
ISSUE_TEXT = Limit("the issues that make one prompt", 100_000, "characters")
DATASET = Limit("a dataset to import", 4 * GIB, "bytes")
ROWS = Limit(
    "one line of a dataset, eight rows of Parquet, or a dataset that is one JSON value", 512 * MIB, "bytes"
)
PARQUET_ROWS = Limit("a Parquet file", 10_000_000, "rows")
ROW_GROUP = Limit("one row group of a Parquet file, unpacked", 16 * GIB, "bytes")
PYTHON_LIST = Limit("a list of tests that is not JSON", 16 * MIB, "characters")
# The default for importing one row or exercise.
SECONDS_FOR_ITEM = 3600
SOLUTION = Limit("a patch to make a task from", 64 * MIB, "bytes")
PROBES = Limit("the candidates that are run to check one prompt", 12, "candidates")
TASKS_TO_DESCRIBE = Limit("one run of `task describe`", 100_000, "tasks")
PART_SENT = Limit(
    "the old statement, the tests or the reference, as first sent to the writer", 20_000, "characters"
)
WRITER_REPLY = Limit("the lines that one search or read returns to the writer", 8_192, "characters")
STATEMENT = Limit("a statement that the writer gives", 8_000, "characters")
