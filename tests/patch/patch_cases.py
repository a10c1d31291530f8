"""Generated patches, given to both riido and `git apply`.

For a longer run: python -m tests.patch.patch_cases SEED CASES
"""

import os
import random
import re
import subprocess
import sys
import tempfile
from difflib import diff_bytes, unified_diff
from io import BytesIO
from pathlib import Path

from riido.core.errors import Refusal
from riido.patch.apply import apply
from tests.support import write

_ALPHABETS = (
    [b"a\n", b"b\n"],
    [b"a\n", b"}\n", b"\n", b"a \n"],
    [b"a\n", b"a\r\n", b"b\r\n"],
    [b"a\n", b"-- x\n", b"++ y\n", b" c d\n", b"- \n", b"@@\n"],
    [b"%d, in a line long enough to make the file large\n" % number for number in range(9)],
)


def unified(name, before, after, context=3):
    sides = (BytesIO(text).readlines() for text in (before, after))
    lines = diff_bytes(unified_diff, *sides, f"a/{name}".encode(), f"b/{name}".encode(), n=context)
    return b"".join(
        line if line[-1:] == b"\n" else line + b"\n\\ No newline at end of file\n" for line in lines
    )


def _edited(chance, lines, alphabet, edits):
    lines = list(lines)
    for _ in range(edits):
        at = chance.randrange(len(lines) + 1)
        lines[at : at + chance.randrange(3)] = chance.choices(alphabet, k=chance.randrange(4))
    return lines


def _case(chance, name):
    """A file, and a patch that was made of one like it."""
    alphabet = chance.choice(_ALPHABETS)
    source = chance.choices(alphabet, k=chance.randrange(45))
    changed = _edited(chance, source, alphabet, chance.randint(1, 4))
    moved = _edited(chance, source, alphabet, chance.randrange(3))
    texts = [b"".join(lines) for lines in (source, changed, moved)]
    if chance.random() < 0.3:
        texts = [text.removesuffix(b"\n") if chance.random() < 0.8 else text for text in texts]
    names, *hunks = re.split(
        rb"(?m)^(?=@@)", unified(name, texts[0], texts[1], chance.choice([0, 1, 1, 2, 3]))
    )

    def misnumbered(start):
        return b"%d" % max(int(start[0]) + chance.randint(-9, 9), 0)

    if chance.random() < 0.5:
        hunks = [re.sub(rb"(?<= [-+])\d+", misnumbered, hunk, count=2) for hunk in hunks]
    if chance.random() < 0.3:
        chance.shuffle(hunks)
    return texts[2], names + b"".join(hunks)


def disagreements_with_git(folder, seed, cases):
    """How many patches Git took, and those of them for which riido gives other bytes."""
    chance = random.Random(seed)
    made = {f"f{number}": _case(chance, f"f{number}") for number in range(cases)}
    made = {name: case for name, case in made.items() if case[1]}
    write(folder, {name: before for name, (before, _) in made.items()})
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    # With --reject one run judges every file, and leaves a .rej beside each that it does not take in full.
    patches = b"".join(patch for _, patch in made.values())
    command = ["git", "-c", "core.autocrlf=false", "apply", "--reject", "--whitespace=nowarn"]
    done = subprocess.run(
        command, cwd=folder, input=patches, capture_output=True, env=os.environ | {"LC_ALL": "C"}
    )
    taken = re.findall(r"Applied patch (\w+) cleanly", done.stderr.decode())
    disagreements = []
    for name in taken:
        before, patch = made[name]
        try:
            found = apply({name: before}, patch)[name]
        except Refusal as refusal:
            found = str(refusal)
        if found != (folder / name).read_bytes():
            disagreements.append((before, patch, found, (folder / name).read_bytes()))
    return len(taken), disagreements


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        taken, disagreements = disagreements_with_git(Path(scratch), int(sys.argv[1]), int(sys.argv[2]))
    print(f"Git took {taken}, and riido differs on {len(disagreements)}", *disagreements[:3], sep="\n")
    sys.exit(1 if disagreements else 0)
