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

# Runs the go command in the module or workspace that has this number.
go_in() {
  GOWORK=${go_work[$1]} "${as_tester[@]}" go -C "${roots[$1]}" "${@:2}"
}

# Whether the task lets this go.mod, go.sum or go.work change. vendor/ follows go.mod.
is_open() {
  local each
  for each in "${open[@]}"; do
    [[ $1 == "$each" || "/$1" == */vendor/* ]] && return 0
  done
  return 1
}

# A fault of the container leaves no reward, which Harbor reports as an error and not as a failure.
set -e
rm -f "$reward"
go version
for name in "${programs[@]}"; do
  command -v "$name" || { echo "the tests need $name, which this image lacks"; exit 1; }
done
[[ $CGO_ENABLED == 0 ]] || command -v "$(go env CC)" || { echo "the tests need a C compiler"; exit 1; }
work=$(mktemp -d)
mkdir "$work/module"
# Root passes every check of permissions, so tests run as `nobody`, as they do in riido's sandbox.
as_tester=()
if ((EUID == 0)); then
  as_tester=(setpriv --reuid=65534 --regid=65534 --clear-groups
    env "HOME=$work/home" "GOCACHE=$work/home/build" "GOMODCACHE=$(go env GOMODCACHE)")
  chmod 755 "$work"
  install -d -o 65534 -g 65534 "$work/home"
  "${as_tester[@]}" go version >/dev/null
fi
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
  [[ "/$name" == *_test.go || "/$name" == */testdata/* ]] && continue
  if ! is_open "$name"; then
    case "/$name" in
      */go.work | */go.work.sum) continue ;;
      /go.mod | /go.sum) reject "$name was changed" ;;
      */go.mod | */go.sum) continue ;;
    esac
    if ! git -C "$work/scope" check-ignore -q --no-index -- "./$name"; then
      [[ "/$name" == */[._]* || ! $name =~ \.(go|s|syso)$ ]] || reject "$name is not mutable"
      continue
    fi
  fi
  changed=1
  was_clean=1
  [[ $format == changed && -f $name && -n $(gofmt -l "./$name" 2>&1) ]] && was_clean=0
  rm -f "./$name"
  [[ -f /app/$name ]] || continue
  install -D -m 644 "/app/$name" "./$name"
  if [[ $name == *.go && "/$name" != */vendor/* && $format != off && $was_clean == 1 && -n $(gofmt -l "./$name" 2>&1) ]]; then
    reject "$name is not as gofmt would write it"
  fi
done < <(sort -zu "$work/names")
((changed)) || reject "no mutable file was changed"

tar --no-same-owner -xf /tests/contract.tar || exit
for name in "${executables[@]}"; do
  [[ ! -f $name ]] || chmod 755 "./$name" || exit
done
for name in "${with_language[@]}"; do
  go "${name##*.}" edit -go="$language" "./$name" || exit
done
((EUID != 0)) || chown -hR 65534:65534 . || exit
for root in "${!roots[@]}"; do
  mapfile -t patterns <"/tests/patterns/$root.txt"
  listed=$(go_in "$root" list "${flags[@]}" -f '{{if or .GoFiles .CgoFiles}}{{.ImportPath}}{{end}}' "${patterns[@]}") ||
    reject "a package is broken"
  [[ -n $listed ]] || continue
  mapfile -t built <<<"$listed"
  go_in "$root" list "${flags[@]}" -export "${built[@]}" >/dev/null || reject "a package does not build"
done
for index in "${!packages[@]}"; do
  go_in "${root_of[index]}" test -v -vet=off -count=1 -timeout="$timeout" "${flags[@]}" \
    -run "${selected[index]}" -skip "${excluded[index]}" "${packages[index]}" 2>&1 |
    tee "$work/output" || reject "the tests of ${packages[index]} fail"
  sed -n 's/.*--- PASS: \(.*\) ([0-9.]*s)$/\1/p' "$work/output" | sort -u >"$work/passed"
  missing=$(sort -u "/tests/required/$index.txt" | comm -23 - "$work/passed")
  [[ -z $missing ]] || reject "these required tests did not pass: $missing"
done
echo accepted
echo 1 >"$reward"
