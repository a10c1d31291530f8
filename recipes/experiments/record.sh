#!/bin/sh
# Record the shipped example as evidence, in place of the last recording. It commits each step.
# Run it from the repository's root, with `riido` on PATH and no uncommitted change in riido/.
set -eu
out=evidence/experiments/controls
scratch=$(mktemp -d)
ledger=$scratch/ledger
trap 'rm -rf "$scratch"' EXIT

riido experiment plan recipes/experiments/controls/experiment.toml --out "$scratch/plan" >/dev/null
if cmp -s "$scratch/plan/manifest.json" $out/results/manifest.json; then
	echo "$out is up to date"
	exit
fi
if [ -e $out ]; then
	git rm -rq $out
	git commit -qm "Retire the recorded control experiment" -- $out
fi
mkdir -p $out
mv "$scratch/plan" $out/plan
riido freeze $out/plan -m "Freeze the plan of the control experiment"
riido experiment run $out/plan --ledger "$ledger" --slots 2
riido experiment run $out/plan --ledger "$ledger"
riido experiment publish $out/plan --ledger "$ledger" --out $out/results
riido freeze $out/results -m "Record the control experiment"
riido replay $out
