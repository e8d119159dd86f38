#!/usr/bin/env bash
# The explorer on a stored search, in tmux. With UPDATE=1, the expected screens are written anew.
. "$(dirname "$0")/lib.sh"
. "$(dirname "$0")/../screens/tmux.sh"

SCREENS=$ROOT/tests/screens

# store_search [JQ-FILTER]
store_search() { jq -c "${1:-.}" "$SCREENS/search.jsonl" | "$BUILD/tests/store_events" .phaseview demo; }

# replay [ENVIRONMENT [OPTIONS]]: stands still at the end of the search.
replay() {
  launch "${1:-} phaseview replay ${2:-}"
  await Overview
  go_to 100%
  await finished
}

go_to() {
  keys :
  type_line "$1"
}

begin() {
  store_search "${3:-.}"
  open_terminal "${1:-80}" "${2:-24}"
  replay
}

# Dates and commits differ from run to run.
steady_screen() {
  screen | sed -E 's/[0-9]{4}-[0-9-]{5} [0-9:]{5}/YYYY-MM-DD hh:mm/; s/(^▸ |^  |What )[0-9a-f]{7} /\1commit0 /'
}
looks_like() { steady_screen | cmp -s - "$1"; }

# compare NAME KEYS...
compare() {
  local expected
  expected=$SCREENS/$(terminal_state '#{pane_width}x#{pane_height}')/$1.txt
  keys "${@:2}"
  if [ -n "${UPDATE:-}" ]; then
    sleep 0.5
    mkdir -p "${expected%/*}"
    steady_screen >"$expected"
  fi
  (PATIENCE=20 eventually looks_like "$expected" 2>/dev/null) || steady_screen | diff "$expected" -
}

compare_views() {
  compare overview 1 Home
  compare population 2 Down Right Right
  compare code 3 Down
  compare assembly a
  compare tradeoff 4 z : 8 Enter Home Right
  go_to 100%
  compare pins 5
  compare history 6
  compare searches 7
  compare insight 8 Down Right
  compare help 1 '?'
  keys Escape
  eventually lacks "Esc close"
  quit
}

test_views_at_80x24() {
  begin 80 24
  compare_views
}

test_views_at_160x50() {
  begin 160 50
  compare_views
}

test_replay_controls() {
  begin
  go_to 0
  await "‖ ×1 "
  await "· hybrid"
  shows "◆" && fail "a pin is shown before it was made"
  local start
  start=$(screen)
  keys . . . . . . . .
  eventually lacks "$(head -1 <<<"$start")"
  keys , , , , , , , ,
  await "$(head -1 <<<"$start")"
  keys -N 21 "]"
  await "finished"
  keys "["
  eventually lacks finished
  go_to soon
  await "'soon' is not a time"
  keys C-u 0 Enter + + + + + + - p
  await "×32"
  await finished
  keys 5 a
  await "A replay cannot be changed"
  quit
}

selected() { screen | sed -n 's/^▸ \(◆ \)\{0,1\}\([a-z_]*\) .*/\2/p'; }
row_of() { screen | grep -n '^▸' | cut -d: -f1; }

test_the_selection_follows_its_function() {
  begin
  keys Home
  await "▸ ◆ checksum"
  local row
  row=$(row_of)
  keys I
  await "Time▲"
  assert_equal "$(selected)" checksum
  [ "$(row_of)" != "$row" ] || fail "the table was not sorted"
  keys '>' '>'
  go_to 0
  eventually lacks finished
  assert_equal "$(selected)" checksum
  keys / M A I
  await "/MAI"
  keys Enter
  await "/MAI 2 of 4"
  assert_equal "$(selected)" main
  quit
}

test_history_and_searches() {
  store_search
  store_search 'if .gain then .gain /= 2 else . end | if .recipe then .recipe |= sub("licm-safe"; "gvn-no-pre") else . end'
  open_terminal 100 30
  launch phaseview
  await "█ search 2"
  keys v Down
  await "● search 1   ○ search 2"
  keys d Enter d
  await "Delete search 1?"
  assert_equal "$(phaseview list --json | jq length)" 2
  keys y
  await "● search 2"
  assert_equal "$(phaseview list --json | jq -c 'map(.id)')" "[2]"

  keys 6
  await "- licm-safe@"
  await "+ gvn-no-pre@"
  keys End T
  type_line first
  await first
  echo precious >phaseview.recipe
  keys e Enter n
  keys e Enter
  await "phaseview.recipe exists"
  assert_equal "$(cat phaseview.recipe)" precious
  keys y r y
  await Restored
  git -C .phaseview/history show first:phaseview.recipe | cmp - phaseview.recipe
  git -C .phaseview/history show HEAD:phaseview.recipe | cmp - phaseview.recipe
  keys 7 Enter
  await Redundancy
  keys Escape
  await "Gain against time"
  quit
}

test_any_size_even_inside_a_prompt() {
  begin
  local size
  for size in "1 1" "7 3" "20 5" "39 9" "61 13" "300 80"; do
    # shellcheck disable=SC2086 # two numbers
    resize $size
    keys 2 z z z 3 a Tab a 4 z z 5 6 7 1 '?' q e q
  done
  resize 20 5
  await checksum
  keys : 1 0
  resize 10 2
  resize 100 30
  await "> 10"
  keys 0 % Enter
  resize 80 24
  compare overview 1 Home
  quit
}

test_ascii_without_utf8() {
  store_search
  open_terminal 80 24
  replay LC_ALL=C
  await "+ Gain over"
  local view
  for view in 1:Redundancy 2:Found 3:phases 4:Point 5:Scope 6:Commit 7:Program; do
    keys "${view%:*}"
    await "${view#*:}"
    screen | sed 's/? help//' | LC_ALL=C grep -q '[^ -~]\|?' && fail "not ASCII: $(screen)"
  done
  quit
}

test_odd_names_keep_the_columns_and_stay_text() {
  begin 80 24 'walk(if . == "checksum" then "検査合計を計算する長い名前の関数" elif . == "main" then "a\u001b]2;owned\u0007\u001b[2Jb" else . end)'
  await "a?]2;owned"
  [ "$(terminal_state '#{pane_title}')" != owned ] || fail "an escape sequence reached the terminal"
  local before
  before=$(screen | sed -n 's/\(signal\|main\)\.c  .*//p' | while IFS= read -r line; do wc -L <<<"$line"; done | sort -u)
  await "検査合計"
  assert_equal "$(wc -l <<<"$before")" 1
  quit
}

colours() { coloured_screen | grep -oE $'\e\\[(3[0-7]|4[0-7]|9[0-7]|10[0-7]|[34]8;5;[0-9]+)m' | tr -d '\033[m' | sort -u; }
has_colour() { colours | grep -qx -- "$1"; }

test_themes() {
  mkdir -p config/phaseview/themes
  echo 'selection = 16 on 201' >config/phaseview/themes/gaudy.ini
  begin
  has_colour '48;5;25'
  keys t
  await "Theme: gaudy"
  has_colour '48;5;201'
  has_colour '38;5;32'
  quit
  replay "" "--theme light"
  has_colour '48;5;231'
  quit
  printf '# mine\nselection = pinkish\n' >bad.ini
  launch "phaseview replay --theme bad.ini"
  await "bad.ini:2: 'pinkish' is no colour"
  await_status 2
}

test_fewer_colours_lose_no_meaning() {
  store_search
  open_terminal 80 24
  replay TERM=tmux
  has_colour 44
  colours | grep -q ';5;' && fail "256 colours on a terminal with 8"
  quit
  replay NO_COLOR=1
  assert_equal "$(colours)" ""
  compare overview 1 Home
  quit
}

modes() { terminal_state '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag} #{mouse_any_flag}'; }
modes_are() { [ "$(modes)" = "$1" ]; }

test_the_mouse_is_opt_in() {
  store_search
  open_terminal 80 24
  replay TERM=xterm-256color
  assert_equal "$(modes)" "1 0 1 0"
  keys M
  eventually modes_are "1 0 1 1"
  keys -l $'\e[<0;43;2M\e[<0;43;2m'
  await Scope
  quit
  assert_equal "$(modes)" "0 1 0 0"
}

# Under sh, which unlike an interactive bash does not mend the terminal's modes itself.
test_the_terminal_is_restored_after_a_signal() {
  store_search
  open_terminal 80 24
  local signal
  for signal in TERM ABRT; do
    launch "sh -c 'ulimit -c 0; stty -g >before; phaseview replay; stty -g >after'"
    await Overview
    keys M
    eventually modes_are "1 0 1 1"
    kill -$signal "$(pgrep -P "$(program_id)")"
    await_status 0
    assert_equal "$(modes)" "0 1 0 0"
    cmp before after
  done
}

# With job control off and a shell that ignores the hang-up, no signal tells of the closed terminal.
test_it_ends_when_the_terminal_closes_unannounced() {
  store_search
  open_terminal 80 24
  type_line "exec sh -c 'trap \"\" HUP; phaseview replay; true'"
  await Overview
  local program
  program=$(program_id)
  mux kill-server
  eventually has_ended "$program"
}

switches() { awk '/^voluntary_ctxt/ { print $2 }' "/proc/$1/status"; }
is_at_rest() {
  local before
  before=$(switches "$1")
  sleep 0.4
  [ "$(switches "$1")" = "$before" ] && grep -q '^State:.S' "/proc/$1/status"
}

test_it_sleeps_when_nothing_moves() {
  begin
  eventually is_at_rest "$(program_id)"
  quit
}

# Curses would otherwise wait for as long as ESCDELAY says, here ten minutes.
test_escape_does_not_lag() {
  store_search
  open_terminal 80 24
  replay ESCDELAY=600000
  keys '?'
  await "Esc close"
  keys Escape
  eventually lacks "Esc close"
  quit
}

run_tests "$@"
