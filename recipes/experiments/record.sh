#!/bin/sh
# Record the shipped example as evidence, in place of the last recording. It commits each step.
# Run it from the repository's root, with `riido` on PATH and no uncommitted change in riido/.
set -eu
out=evidence/experiments/controls
ledger=$(mktemp -d)
trap 'rm -rf "$ledger"' EXIT

if [ -e $out ]; then
	git rm -rq $out
	git commit -qm "Retire the recorded control experiment" -- $out
fi
riido experiment plan recipes/experiments/controls/experiment.toml --out $out/plan
riido freeze $out/plan -m "Freeze the plan of the control experiment"
riido experiment run $out/plan --ledger "$ledger" --slots 2
riido experiment run $out/plan --ledger "$ledger"
riido experiment publish $out/plan --ledger "$ledger" --out $out/results
riido freeze $out/results -m "Record the control experiment"
riido replay $out
