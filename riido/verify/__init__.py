"""Judge candidates against a task. `pipeline` lists the checks, and `rules` says what each outcome means."""
