"""What a test binary is given, beyond what every one gets. A lock finds it, for each package."""

from typing import Literal, get_args

from pydantic import Field

from riido.core.records import SparseRecord

# What gives up the most protection comes first, since a lock does without each in this order if it can.
Need = Literal[
    "process_files",
    "test_source",
    "test_binary",
    "repository",
    "own_arguments",
    "c_compiler",
    "programs",
    "low_ports",
    "writable_module",
    "system_files",
]
NEEDS: tuple[Need, ...] = get_args(Need)


class Surroundings(SparseRecord):
    needs: list[Need] = Field(default_factory=list)
    # Each by its name on PATH, or by the absolute path that the tests use.
    programs: list[str] = Field(default_factory=list)
    # Whether the tests start the go command, which then gets a warm build cache.
    calls_go: bool = False
    # Whether they start a program that is not the machine's, such as their own binary.
    starts_own_programs: bool = False
    changes_go_mod: bool = False

    @property
    def start_anything(self) -> bool:
        return "programs" in self.needs or self.calls_go or self.starts_own_programs

    @property
    def depend_on_machine(self) -> bool:
        return "programs" in self.needs or "system_files" in self.needs

    def adding(self, need: Need) -> "Surroundings":
        return self.model_copy(update={"needs": [*self.needs, need]})


# Validating it would build the record's schema as this module loads.
BARE = Surroundings.model_construct()
