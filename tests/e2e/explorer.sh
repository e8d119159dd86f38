#!/usr/bin/env bash
# The explorer on a live search, in tmux. What the keys did is checked in the store afterwards.
. "$(dirname "$0")/lib.sh"
. "$(dirname "$0")/../screens/live.sh"

test_a_finished_search_is_edited_exported_and_resumed() {
  explore --generations 2
  await "✓ finished"
  select_function checksum
  keys Enter
  await "changed"
  keys Home i
  type_line unroll8
  await "edited"
  eventually matches "▸ unroll8 +[0-9]"
  keys J
  eventually matches "▸ unroll8 +[0-9·]"
  keys u u
  eventually lacks "edited"
  eventually lacks "Measuring each"
  keys L
  eventually matches "loop[0-9] +[a-z]+\.c:[0-9]+ +[0-9.,]+k? +default"
  keys Enter
  await "an option of loop"
  keys Enter
  await "=no-unroll"
  keys u a
  eventually matches "bx +lr|pop"

  keys 4 Home
  await "Point 1 of"
  await "weight 1.00"
  keys e e Enter
  await "Exported the ELF"
  phaseview show --json >summary.json
  assert_json summary.json '.weight == 1'
  phaseview export --elf again.elf >/dev/null
  cmp tuned.elf again.elf

  keys 7 r
  await "Redundancy"
  await "✓ finished"
  quit
  phaseview replay --json >events.json
  assert_json events.json 'map(select(.kind == "started").resumed) == [false, true]'
  assert_json events.json 'map(select(.kind == "inspection").phases | split(" ")[:2] | index("unroll8")) | contains([0, 1])'
}

get_function_bytes() { phaseview show --json | jq ".functions[] | select(.name == \"$1\").bytes"; }

test_savings_are_shown_and_a_picked_point_survives_resume() {
  explore --generations 1 --compiler gcc --objective size --stack-slack 4096
  await "✓ finished"
  local smallest_bytes picked_bytes
  smallest_bytes=$(get_function_bytes checksum)
  select_function checksum
  keys 4 Tab
  await "Cycles against bytes: checksum"
  await "Point 1 of"
  keys Right Enter
  await "pinned checksum at"
  keys End Enter
  eventually matches "pinned checksum at [0-9]{3}"
  keys 3 r v
  await "What each decision saves"
  eventually matches "level=O3 +option +-[0-9]+ +[0-9.]+%"
  quit
  picked_bytes=$(get_function_bytes checksum)
  ((picked_bytes > 2 * smallest_bytes)) || fail "checksum has $picked_bytes bytes after the pick"

  phaseview resume --generations 2 --jobs 1 >/dev/null
  assert_equal "$(get_function_bytes checksum)" "$picked_bytes"
  phaseview export --recipe phaseview.recipe
  assert_contains phaseview.recipe "function checksum  # adds"
}

test_a_sequence_is_sent_into_the_population() {
  explore --time 1h
  select_function smooth
  await_generations
  keys 3 Home i
  type_line float2int
  keys S 2
  await_generations
  quit
  events_after inject >events.json
  assert_json events.json 'any(.[].rows[]?; .origin == "user" and (.phases | startswith("float2int")))'
}

is_stopped() { grep -q '^State:.T' "/proc/$1/status"; }

test_ctrl_z_pauses_and_a_closed_terminal_saves() {
  explore --time 1h
  local program
  program=$(program_id)
  keys C-z
  eventually is_stopped "$program"
  await 'ready$'
  assert_equal "$(terminal_state '#{alternate_on} #{cursor_flag}')" "0 1"
  type_line fg
  await "● running"
  keys End Up
  await_generations
  mux kill-server
  eventually has_ended "$program"

  phaseview show --json >summary.json
  assert_json summary.json '.state == "stopped" and .counts.failed == 0 and .functions != []'
  events_after pause >events.json
  assert_json events.json 'first(.[] | select(.command == "resume")).time - .[0].time < 0.01'
}

test_a_failed_start_is_readable() {
  printf 'int main(void) { return undeclared; }\n' >broken.c
  open_terminal 80 24
  launch "phaseview --cpu cortex-m4 broken.c"
  await "could not start"
  await "broken.c:1:25: error"
  keys q
  await_status 1
  await "broken.c:1:25: error"
}

test_a_bare_command_finds_something_to_do() {
  open_terminal 80 24
  launch phaseview
  await "Try it on the bundled example"
  keys Enter
  await "Starting"
  quit

  cp "$ROOT"/tests/screens/program/*.c .
  printf 'cpu = cortex-m4\nsources = *.c\ngenerations = 1\njobs = 1\npin = smooth:licm@2\n' >phaseview.ini
  launch phaseview
  await "✓ finished"
  await "◆ smooth"
  quit

  rm phaseview.ini
  launch phaseview
  await "Gain against time"
  quit
}

run_tests "$@"
