"""Whether a prompt says all that the verifier demands, and no more than it should."""

import re

from riido.authoring.solved.solution import Solution

# A prompt holds the solution if it quotes this much of the code that the reference adds.
_LEAKED_SHARE, _LEAKED_CHARACTERS = 0.6, 20
# Shorter lines, such as `return nil`, turn up in any prose about Go.
_TELLING_LINE = 10


def is_mentioned(words: str, prompt: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(' '.join(words.split()))}(?!\w)", " ".join(prompt.split())))


def _added_code(solution: Solution) -> set[str]:
    """The added lines of function bodies, without comments or spacing. A prompt may give signatures."""
    lines: dict[tuple[str, int], list[str]] = {}
    for file, declared, tokens in solution.changes:
        body = declared.start + len(declared.signature.encode())
        for token in tokens:
            if token.offset >= body:
                lines.setdefault((file.name, token.line), []).append(token.text)
    squeezed = {"".join("".join(line).split()).strip("{}=") for line in lines.values()}
    return {line for line in squeezed if len(line) >= _TELLING_LINE}


def holds_solution(prompt: str, solution: Solution) -> bool:
    added, squeezed = _added_code(solution), "".join(prompt.split())
    quoted = sum(len(line) for line in added if line in squeezed)
    return quoted >= max(_LEAKED_CHARACTERS, _LEAKED_SHARE * sum(map(len, added)))
