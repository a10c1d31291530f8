"""Check whether work on Go code was really done, with evidence that anyone can replay."""

__version__ = "0.2.0"
