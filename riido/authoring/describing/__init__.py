"""`task describe`: a model writes a task's problem statement, and riido checks it."""
