"""A task's `mutable`: the files that a candidate may change."""

import re
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from riido.core.errors import Refusal
from riido.golang import layout


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]


class MutableFiles:
    """The last pattern that matches a file decides."""

    def __init__(self, lines: Sequence[str]) -> None:
        try:
            self._patterns = GitIgnoreSpec.from_lines(lines).patterns
        except (ValueError, re.error) as error:
            raise Refusal("invalid_task", f"`mutable` is not valid: {error}", "Correct task.toml.") from error
        includes = [line.rstrip() for line in lines if not line.startswith(("!", "#"))]
        literal = [line for line in includes if layout.is_module_file(line)]
        self._literal = [(_last_part(line), GitIgnoreSpec.from_lines([line])) for line in literal]
        self.names_a_module_file = bool(literal)
        self.names_a_go_mod = any(map(layout.is_go_mod, literal))

    def _decision(self, name: str) -> bool | None:
        for pattern in reversed(self._patterns):
            if pattern.regex and pattern.regex.search(name):
                return bool(pattern.include)
        return None

    def __contains__(self, name: str) -> bool:
        return self._decision(name) is True

    def excludes(self, name: str) -> bool:
        """Whether a pattern with `!` decides."""
        return self._decision(name) is False

    def names_literally(self, name: str) -> bool:
        """Whether a pattern spells out the name of this go.mod, go.sum or go.work, as `*` does not."""
        is_named = any(last == _last_part(name) and spec.match_file(name) for last, spec in self._literal)
        return is_named and name in self
