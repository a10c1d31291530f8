"""`riido task`."""

import argparse

METAVAR = "COMMAND"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """examples:
  riido task list
  riido task checkout go55-humanize-ordinal64-v2 work
  riido task lock tasks/median"""
