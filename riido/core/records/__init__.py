"""Typed records on pydantic: canonical JSON for what riido writes, TOML for what people write.

A value that is stored, hashed or printed as JSON is a `Record`, or a `SparseRecord` if its defaults are left
out. What another program wrote is a `ForeignRecord`. A value that never leaves the process is a dataclass.

`read`, `decode`, `convert` and the TOML functions refuse bad input with a message for a person. `parse`
raises `Invalid` instead, for a caller that has its own answer to bad input; `complaint` puts that into words.
"""

from pydantic import ValidationError as Invalid

from riido.core.records import warm_up
from riido.core.records.complaints import complaint
from riido.core.records.models import ForeignRecord, Record, SparseRecord, is_absent, json_schema
from riido.core.records.reading import convert, decode, invalid_file, parse, parse_toml, read, read_toml
from riido.core.records.writing import canonical, compact, digest, plain, write

__all__ = [
    "ForeignRecord",
    "Invalid",
    "Record",
    "SparseRecord",
    "canonical",
    "compact",
    "complaint",
    "convert",
    "decode",
    "digest",
    "invalid_file",
    "is_absent",
    "json_schema",
    "parse",
    "parse_toml",
    "plain",
    "read",
    "read_toml",
    "write",
]

warm_up.before_each_fork()
