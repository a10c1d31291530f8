"""Build riido's image, and run the project's own cases and the conformance suite in it. It needs root."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tests.containers import conformance, podman
from tests.containers.running import ROOT_USER, USER
from tests.support import ROOT

_OWN_CASES = ("tests/containers/test_image.py", "tests/containers/test_profiles.py")


def main():
    parser = argparse.ArgumentParser(prog="./run containers", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, default=ROOT / "../shared/conformance", help="the conformance suite")
    add(
        "--user", type=int, choices=[USER, ROOT_USER], default=USER, help="who runs the suite (default: 1000)"
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--build", action="store_true", help="only build the image")
    modes.add_argument(
        "--quick", action="store_true", help="run only a few of the suite's cases, if it is there"
    )
    modes.add_argument("--only", default="", help="a pattern for the TASK/CASE that need no /proc")
    args = parser.parse_args()
    folder = args.folder.resolve()
    has_suite = (folder / "run").is_file()
    if os.geteuid() != 0:
        parser.error("debootstrap needs root")
    if not (has_suite or args.quick or args.build):
        parser.error(f"{folder} holds no conformance suite. Name its folder, or pass --quick.")

    print(f"The image is {podman.image()}.", flush=True)
    if args.build:
        return True
    own_cases = subprocess.run([sys.executable, "-m", "pytest", "-q", *_OWN_CASES], cwd=ROOT)
    if not has_suite:
        print(f"\n*** NO CONFORMANCE CASE WAS RUN: {folder} holds no suite. ***\n")
        conforms = True
    elif args.quick:
        conforms = conformance.run_few(folder, args.user)
    else:
        conforms = conformance.run_all(folder, args.user, args.only)
    return own_cases.returncode == 0 and conforms


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
