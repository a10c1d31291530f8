"""`riido experiment`."""

import argparse

METAVAR = "COMMAND"
EXAMPLES = """examples, inside a Git repository:
  riido experiment new mine
  riido experiment plan mine/experiment.toml --out mine/plan
  riido freeze mine/plan
  riido experiment run mine/plan --ledger mine/ledger --slots 2
  riido experiment run mine/plan --ledger mine/ledger
  riido experiment report mine/plan --ledger mine/ledger --html mine/report.html
  riido experiment publish mine/plan --ledger mine/ledger --out mine/results
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
