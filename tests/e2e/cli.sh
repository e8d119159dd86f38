#!/usr/bin/env bash
# The command line's frame: help, wrong usage and exit statuses.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

test_every_command_has_help_with_an_example() {
  local command commands
  mapfile -t commands < <(phaseview --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
  [ "${#commands[@]}" -ge 11 ] || fail "only ${commands[*]}"
  for command in "${commands[@]}"; do
    phaseview "$command" --help >help.txt
    assert_contains help.txt "Usage: phaseview $command"
    grep -A1 '^Example:' help.txt | grep -q "phaseview $command" || fail "no example of $command"
    phaseview help "$command" | cmp - help.txt
  done
  phaseview --version | grep -qE '^phaseview [0-9]+\.[0-9]+\.[0-9]+$'
}

test_help_leads_with_the_main_job() {
  phaseview --help >help.txt
  sed '/^Commands:/q' help.txt | grep -q 'phaseview init --build'
  assert_lacks help.txt --without
  phaseview search --help-all >all.txt
  assert_contains all.txt "--without FEATURE"
}

test_wrong_usage_exits_with_2() {
  assert_fails 2 "did you mean 'search'?" phaseview serach a.c
  assert_fails 2 "the command comes first" phaseview --json list
  assert_fails 2 "nothing to search" phaseview
  assert_fails 2 "did you mean --json?" phaseview list --jsno
  assert_fails 2 "usage: phaseview delete ID" phaseview delete
  assert_fails 2 "usage: phaseview show" phaseview show 1 2
  assert_fails 2 "not a search's id" phaseview show first
  assert_fails 2 "say what to export" phaseview export
}

test_reading_makes_no_store() {
  assert_equal "$(phaseview list --json)$(phaseview log --json)" "[][]"
  assert_fails 1 "no searches yet" phaseview show
  assert_fails 1 "no searches yet" phaseview resume
  assert_fails 1 "no search 4" phaseview delete 4
  assert_fails 1 "no revision 'HEAD'" phaseview tag v1
  [ ! -e .phaseview ]
}

test_lost_output_is_a_failure() {
  assert_fails 1 "cannot write the output" sh -c 'phaseview list >/dev/full'
}

test_bad_input_leaves_no_search() {
  echo 'int main(void) { return oops; }' >bad.c
  assert_fails 1 "bad.c:1" phaseview search --cpu cortex-m4 bad.c
  assert_equal "$(phaseview list --json)" "[]"
}

run_tests "$@"
