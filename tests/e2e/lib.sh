# shellcheck shell=bash
# Sourced by every end-to-end test file. A file defines functions named test_* and ends with
# `run_tests "$@"`. Each test runs under `set -e` in an empty directory of its own, with
# phaseview on the PATH. Name tests as arguments to run only those.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$(realpath "${BUILD:-$ROOT/build}")
PATH=$BUILD:$PATH
export ROOT BUILD PATH
# An outer make must not pass its jobs and variables on.
unset MAKEFLAGS MFLAGS MAKELEVEL CC CFLAGS LDFLAGS

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

assert_equal() { [ "$1" = "$2" ] || fail "got '$1', expected '$2'"; }

# assert_contains FILE TEXT
assert_contains() { grep -qF -- "$2" "$1" || fail "no '$2' in $1: $(head -c 600 "$1" | tr -s " \n" " ")"; }

# assert_lacks FILE TEXT
assert_lacks() { ! grep -qF -- "$2" "$1" || fail "'$2' is in $1"; }

# assert_json FILE JQ-CONDITION
assert_json() { jq -e "$2" "$1" >/dev/null || fail "not $2 in $1: $(head -c 600 "$1" | tr -s " \n" " ")"; }

# assert_fails STATUS TEXT COMMAND...: the command exits with STATUS and says TEXT on stderr.
assert_fails() {
  local expected=$1 text=$2 status=0
  shift 2
  "$@" >stdout.txt 2>stderr.txt || status=$?
  [ "$status" = "$expected" ] || fail "exit status $status, expected $expected: $(cat stderr.txt)"
  assert_contains stderr.txt "$text"
}

# Makes copy/phaseview, whose compiler has the faults of tests/faults/planted.c.
copy_with_planted_faults() {
  mkdir -p copy/libexec planted
  cp "$BUILD/phaseview" copy/
  ln -s "$BUILD"/libexec/* copy/libexec/
  cp --remove-destination "$BUILD/libexec/phaseview" copy/libexec/
  ln -s "$BUILD/share" "$BUILD/tests" copy/
  ln -sf "$BUILD/tests/planted-worker" copy/libexec/phaseview-worker
}

# Prints one TAP line for each test, and the output of those that fail.
run_tests() {
  local names=("$@") name scratch status failed=0
  [ $# -gt 0 ] || mapfile -t names < <(compgen -A function test_)
  for name in "${names[@]}"; do
    scratch=$(mktemp -d)
    mkdir "$scratch/work"
    (
      set -euo pipefail
      cd "$scratch/work"
      "$name"
    ) >"$scratch/log" 2>&1 </dev/null
    status=$?
    if [ $status = 0 ]; then
      echo "ok $(basename "$0" .sh)/$name"
    else
      echo "not ok $(basename "$0" .sh)/$name"
      tail -n 40 "$scratch/log" | sed 's/^/# /'
      failed=1
    fi
    rm -rf "$scratch"
  done
  return $failed
}
