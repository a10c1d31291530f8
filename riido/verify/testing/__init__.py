"""Run a candidate's tests, and decide what their results show."""
