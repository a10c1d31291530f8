import os
import time
from contextlib import suppress
from pathlib import Path


def said(shell, script, **options):
    """What a script that must succeed prints."""
    outcome = shell.run(["bash", "-ec", script], **options)
    assert outcome.exit_code == 0, outcome
    return outcome.stdout.decode()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def owners(folder):
    statuses = (path.lstat() for path in (folder, *folder.rglob("*")))
    return {(status.st_uid, status.st_gid) for status in statuses}


def long_sleep():
    """A script, and a function that tells whether it is running."""
    seconds = f"600.{int.from_bytes(os.urandom(4))}"

    def is_running():
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if file.read_bytes() == f"sleep\0{seconds}\0".encode():
                    return True
        return False

    return f"touch started; sleep {seconds}", is_running
