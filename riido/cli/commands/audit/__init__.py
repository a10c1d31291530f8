"""`riido audit`."""

import argparse

METAVAR = "STAGE"
EXAMPLES = """examples:
  riido audit all tokenizer --out evidence/audits/mine

or stage by stage, to read the plan before it is committed:
  riido audit prepare tokenizer --out evidence/audits/mine/input
  riido freeze evidence/audits/mine/input
  riido audit run --in evidence/audits/mine/input --out evidence/audits/mine/results"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
