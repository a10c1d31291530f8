"""One verdict, as a whole `riido verify` process, against `go test` on a new candidate each time."""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measure import RIIDO, finish, medians, report, seconds
from benchmarks.subjects import GoTest, shipped, timed_riido, warm_go_test

RUNS = 11


def compare(label, subject, folder, *, has_targets):
    warm, ours, theirs, megabytes = warm_go_test(subject, folder / "warm"), [], [], []
    for text in subject.new_texts(RUNS + 1):
        (folder / "patch").write_bytes(subject.patch(text))
        taken, peak, _ = timed_riido("verify", subject.task.id, folder / "patch")
        ours.append(taken)
        megabytes.append(peak)
        theirs.append(seconds(lambda text=text: warm.run(text)))
    # The first verdict may have prepared the task.
    riido, go = median(ours[1:]), median(theirs[1:])
    empty = GoTest(subject, folder / "cold", folder / "gocache")
    cold = seconds(lambda: empty.run(*subject.new_texts(1)))
    report(
        f"{label}, against an empty cache",
        cold / riido,
        f"{riido:.3f} s, {cold:.1f} s",
        at_least=20 if has_targets else None,
    )
    report(
        f"{label}, against a warm go test",
        go / riido,
        f"{riido:.3f} s, {go:.3f} s",
        at_least=0.85 if has_targets else None,
    )
    report(f"{label}, megabytes", max(megabytes[1:]), "riido's own process", at_most=100)


def main():
    works = ([*RIIDO, "--help"], [sys.executable, "-c", "pass"])
    ours, bare = medians(
        *(lambda argv=argv: subprocess.run(argv, capture_output=True, check=True) for argv in works), runs=21
    )
    report("riido --help, in bare Python starts", ours / bare, f"{ours:.3f} s, {bare:.3f} s", at_most=4)
    with tempfile.TemporaryDirectory() as humanize, tempfile.TemporaryDirectory() as uuid:
        compare(
            "humanize", shipped("go55-humanize-ordinal64-v2", "ordinals.go"), Path(humanize), has_targets=True
        )
        compare("uuid", shipped("go55-uuid-canonical-parse-v2", "uuid.go"), Path(uuid), has_targets=False)
    finish()


if __name__ == "__main__":
    main()
