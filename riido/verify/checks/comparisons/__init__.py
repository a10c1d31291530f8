"""Expose a comparison method that holds for everything, where the tests compare through it.

Each method that a candidate may have changed gets a wrapper. The wrapper gives the real answer, unless
that is "equal" and the method says the same of strangers (`strangers/`): then it says "not equal".
So the tests still pass, unless they depend on such an answer.
"""
