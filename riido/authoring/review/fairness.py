"""Whether a prompt says all that the verifier demands, and no more than it should."""

from collections.abc import Iterator

from riido.authoring.prompts import conditions, required_api
from riido.authoring.prompts.wording import is_mentioned
from riido.authoring.review.findings import ReviewFinding, fault, warning
from riido.authoring.solved.go_files import end_of_signature
from riido.authoring.solved.solution import Solution
from riido.patch import diffs
from riido.task.loading import Task
from riido.verify.verifier import Verifier

# A prompt holds the solution if it quotes this much of the code that the reference adds.
_LEAKED_SHARE, _LEAKED_CHARACTERS = 0.6, 20
# Shorter lines, such as `return nil`, turn up in any prose about Go.
_TELLING_LINE = 10


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _added_code(solution: Solution) -> set[str]:
    """The added lines of function bodies, without comments or spacing. A prompt may give signatures."""
    lines: dict[tuple[str, int], str] = {}
    for file, declared, tokens in solution.changes:
        body_start = end_of_signature(declared)
        for token in tokens:
            if token.offset >= body_start:
                place = (file.name, token.line)
                lines[place] = lines.get(place, "") + _unspaced(token.text)
    stripped = {line.strip("{}=") for line in lines.values()}
    return {line for line in stripped if len(line) >= _TELLING_LINE}


def _holds_solution(prompt: str, solution: Solution) -> bool:
    added = _added_code(solution)
    text = _unspaced(prompt)
    total = sum(len(line) for line in added)
    quoted = sum(len(line) for line in added if line in text)
    return quoted >= max(_LEAKED_CHARACTERS, _LEAKED_SHARE * total)


def _contract_needs(name: str, solution: Solution, verifier: Verifier) -> bool:
    """The contract may only have a local of the same name. If so, the reference passes under another."""
    renamed = diffs.diff(solution.base, solution.renamed(name))
    return verifier.verify(renamed).status != "accepted"


def _omitted_api(prompt: str, solution: Solution, verifier: Verifier) -> Iterator[ReviewFinding]:
    required = required_api.find(solution)
    # Files for different platforms may each declare the same name.
    distinct = {new.identity: new for new in required.new}
    for new in distinct.values():
        if not is_mentioned(new.name, prompt) and _contract_needs(new.name, solution, verifier):
            message = f"the contract needs `{new.name}`, which the source lacks and the prompt omits"
            yield fault("name_not_in_prompt", f"{message} ({new.file}:{new.line} of the reference)")
    for changed in required.changed:
        if not is_mentioned(changed.name, prompt):
            message = (
                f"the contract uses `{changed.name}`, whose declaration changes, and the prompt omits it"
            )
            yield warning("signature_not_in_prompt", message)
    for words in required.messages:
        if not is_mentioned(words, prompt):
            message = f"the contract compares the words `{words}`, which the prompt omits"
            yield warning("message_not_in_prompt", message)


def judge(task: Task, solution: Solution, verifier: Verifier) -> Iterator[ReviewFinding]:
    prompt = task.prompt.decode(errors="replace")
    yield from _omitted_api(prompt, solution, verifier)
    for condition in conditions.conditions(task.definition, task.lock.recipe.language):
        if not condition.is_stated(prompt):
            message = f"the prompt does not state an enforced condition: {condition.name}"
            yield warning("condition_not_in_prompt", f"{message}; see `riido task conditions`")
    if _holds_solution(prompt, solution):
        yield fault("prompt_holds_solution", "the prompt quotes most of the reference's new code")
    if task.definition.prompt_is_draft:
        message = "the prompt is a draft: rewrite it, then remove prompt_is_draft from task.toml"
        yield warning("prompt_is_draft", message)
