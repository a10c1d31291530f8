import threading

import pytest

from riido.core.threads import Beside


def test_the_call_runs_during_the_block():
    released = threading.Event()
    with Beside(lambda: released.wait(60)) as waiting:
        assert not waiting.ends_within(0)
        released.set()
    assert waiting.result() is True


def test_its_error_is_raised_on_leaving_unless_the_block_has_one():
    with pytest.raises(ZeroDivisionError), Beside(lambda: 1 / 0):
        pass
    with pytest.raises(KeyError), Beside(lambda: 1 / 0) as failing:
        raise KeyError
    assert failing.ends_within(0)


def test_ctrl_c_does_not_wait_for_it():
    released = threading.Event()
    with pytest.raises(KeyboardInterrupt), Beside(lambda: released.wait(60)) as waiting:
        raise KeyboardInterrupt
    assert not waiting.ends_within(0)
    released.set()
