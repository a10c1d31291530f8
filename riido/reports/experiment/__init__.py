"""An experiment's report.

`report` says what it covers. `headlines`, `tables`, `grid` and `attempts` hold its words, which `page`
and `text` lay out.
"""
