"""Check whether work on Go code was really done, with evidence that anyone can replay."""

__version__ = "0.1.0"
