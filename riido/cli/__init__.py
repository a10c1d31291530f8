"""The command line: parse, call one function, print.

To add a command, give it a row in `table.py` and a module in `commands/`.
"""
