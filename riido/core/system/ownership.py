"""Whether riido may change this process's settings. A program that calls the API keeps its own."""

_is_claimed = False


def claim() -> None:
    """For the command line and riido's workers, in whose processes nothing else runs."""
    global _is_claimed
    _is_claimed = True


def is_claimed() -> bool:
    return _is_claimed
