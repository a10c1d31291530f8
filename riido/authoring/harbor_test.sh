#!/bin/bash
# Lays the candidate's mutable files over a clean copy of the module, and runs the required tests there.
set -uo pipefail
export LC_ALL=C GOFLAGS="${GOFLAGS:-} -buildvcs=false" GOENV=off GOWORK=off GOTOOLCHAIN=local GOPROXY=off
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
source /tests/settings.sh
reward=/logs/verifier/reward.txt
mkdir -p /logs/verifier

reject() {
  echo "rejected: $*"
  echo 0 >"$reward"
  exit 0
}

# A fault of the container leaves no reward, which Harbor reports as an error and not as a failure.
set -e
rm -f "$reward"
go version
work=$(mktemp -d)
mkdir "$work/module"
tar --no-same-owner -xf /tests/module.tar -C "$work/module"
git init -q "$work/scope"
cp /tests/mutable.txt "$work/scope/.gitignore"
(cd "$work/module" && find . -type f -printf '%P\0') >"$work/names"
(cd /app && find . -name .git -prune -o -type f -printf '%P\0') >>"$work/names"
cd "$work/module"
set +e

changed=0
while IFS= read -r -d '' name; do
  cmp -s "./$name" "/app/$name" && continue
  case "/$name" in
    *_test.go | */testdata/* | /go.work | /go.work.sum) continue ;;
    /go.mod | /go.sum) reject "$name was changed" ;;
  esac
  if ! git -C "$work/scope" check-ignore -q --no-index -- "./$name"; then
    [[ "/$name" == */[._]* || ! $name =~ \.(go|s|syso)$ ]] || reject "$name is not mutable"
    continue
  fi
  changed=1
  was_clean=1
  [[ $format == changed && -f $name && -n $(gofmt -l "./$name" 2>&1) ]] && was_clean=0
  rm -f "./$name"
  [[ -f /app/$name ]] || continue
  install -D -m 644 "/app/$name" "./$name"
  if [[ $name == *.go && $format != off && $was_clean == 1 && -n $(gofmt -l "./$name" 2>&1) ]]; then
    reject "$name is not as gofmt would write it"
  fi
done < <(sort -zu "$work/names")
((changed)) || reject "no mutable file was changed"

tar --no-same-owner -xf /tests/contract.tar || exit
[[ -z $language ]] || go mod edit -go="$language" || exit
go list -f '{{if .GoFiles}}{{.ImportPath}}{{end}}' "${patterns[@]}" >"$work/built" || reject "a package is broken"
xargs -r go list -export <"$work/built" >/dev/null || reject "a package does not build"
for index in "${!packages[@]}"; do
  go test -v -vet=off -count=1 "${flags[@]}" -skip "${excluded[index]}" "${packages[index]}" 2>&1 |
    tee "$work/output" || reject "the tests of ${packages[index]} fail"
  sed -n 's/.*--- PASS: \(.*\) ([0-9.]*s)$/\1/p' "$work/output" | sort -u >"$work/passed"
  missing=$(sort -u "/tests/required/$index.txt" | comm -23 - "$work/passed")
  [[ -z $missing ]] || reject "these required tests did not pass: $missing"
done
echo accepted
echo 1 >"$reward"
