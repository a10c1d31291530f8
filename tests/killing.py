"""Kill work with SIGKILL before each of its steps in turn."""

import os
import signal
import sys
import traceback
from itertools import count

_CHANGES = ("os.rename", "os.link", "os.mkdir", "os.remove", "os.rmdir", "os.chmod")


def _kill_before(step, folder, programs):
    steps = count()

    def watch(event, args):
        is_change = event in _CHANGES or (event == "open" and args[2] & os.O_CREAT)
        is_step = (is_change and str(folder) in str(args[0])) or (programs and event == "subprocess.Popen")
        if is_step and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


def kills(work, folder, *, programs=False):
    """Yield after each kill, until `work` ends by itself.

    A step is a change below `folder` or, with `programs`, the start of a program.
    """
    for step in count():
        if (child := os.fork()) == 0:
            try:
                _kill_before(step, folder, programs)
                work()
                os._exit(0)
            finally:
                traceback.print_exc()
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        if code == 0:
            assert step > 3
            return
        yield step
