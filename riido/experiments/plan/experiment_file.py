"""The experiment file: what a person writes to ask for a comparison."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from riido.core.records import Record, SparseRecord, is_absent
from riido.experiments.plan.profile import Profile, Word

Name = Annotated[str, Field(pattern=r"^\w[\w.+-]*$(?!\n)", max_length=100)]
Statement = Annotated[str, Field(pattern=r"\S", max_length=2000)]
Domain = Literal["retrieval", "model_routing", "repository_selection", "decomposition"]


class Statements(SparseRecord):
    """What the maintainer says was done. riido records each as said, or as absent, and checks none."""

    ci: Statement | None = None
    source_review: Statement | None = None
    training_review: Statement | None = None


class WrittenSlot(Record):
    task: Word
    profile: str


class Experiment(Record):
    """Either `slots` in their order, or `tasks`, each met by every profile in a generated order."""

    schema: Literal["riido.experiment/1"]
    id: Name
    profiles: Annotated[dict[Name, Profile], Field(min_length=1)]
    slots: list[WrittenSlot] = Field(default_factory=list)
    tasks: list[Word] = Field(default_factory=list)
    repeats: Annotated[int, Field(ge=1)] | None = None
    seed: int | None = None
    # How many slots run at a time.
    concurrency: int = Field(default=1, ge=1, exclude_if=lambda slots: slots == 1)
    # No slot is reserved once the estimated cost has reached this.
    max_usd: float | None = Field(default=None, gt=0, exclude_if=is_absent)
    domain: Domain = "model_routing"
    router: Profile | None = None
    statements: Statements = Field(default_factory=Statements)

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        if bool(self.slots) == bool(self.tasks):
            raise ValueError("give either `slots` or `tasks`")
        if self.slots and (self.repeats is not None or self.seed is not None):
            raise ValueError("`repeats` and `seed` go with `tasks`; with `slots`, write a slot twice")
        if self.router and self.router.adapter != "command":
            raise ValueError("the router is a `command`")
        for number, slot in enumerate(self.slots, 1):
            if slot.profile not in self.profiles:
                known = ", ".join(self.profiles)
                raise ValueError(
                    f"slot {number} names the profile {slot.profile!r}, which is not among {known}"
                )
        return self
