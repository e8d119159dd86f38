#!/usr/bin/env bash
# Both completions offer every command and option of --help, and every CPU and theme that ships.
. "$(dirname "$0")/lib.sh"
. "$(dirname "$0")/../screens/tmux.sh"

commands() { phaseview --help | awk '/^$/ { on = 0 } on { print $1 } /^Commands:/ { on = 1 }'; }
options() { phaseview "$1" --help-all | sed -n '/^Options:/,/^$/p' | cut -c-30 | grep -oE -- '--[a-z-]+'; }
shipped() { basename -s .ini "$ROOT/$1"/*.ini; }

# bash_offers WORDS...: the last one is being completed.
bash_offers() {
  COMP_WORDS=(phaseview "$@")
  COMP_CWORD=$#
  _phaseview phaseview "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
  printf '%s\n' "${COMPREPLY[@]}" | sort
}

test_bash() {
  export XDG_CONFIG_HOME=$PWD
  . "$ROOT/completions/phaseview.bash"
  assert_equal "$(bash_offers '')" "$(commands | sort)"
  for command in $(commands | grep -vx cc); do
    assert_equal "$(bash_offers "$command" --)" "$(options "$command" | sort)"
  done
  assert_equal "$(bash_offers main.c --gr)" --granularity
  assert_equal "$(bash_offers --theme '')" "$(shipped themes | sort)"
  assert_equal "$(bash_offers search --cpu = '')" "$(shipped cpus | sort)"
  assert_equal "$(bash_offers main.c -- --)" ""
}

# zsh_offers LINE WORDS...
zsh_offers() {
  keys C-u C-l
  eventually lacks phaseview
  keys -l "phaseview $1"
  keys C-d
  for word in "${@:2}"; do eventually matches "(^| )$word( |=|$)"; done
}

# shellcheck disable=SC2046 # lists of words
test_zsh() {
  open_terminal 200 150
  type_line "PS1='zsh> ' exec zsh -f"
  type_line "LISTMAX=0; fpath=('$ROOT/completions' \$fpath); LISTMAX=1000; autoload compinit; compinit -uD; echo loaded\$?"
  await loaded0
  zsh_offers "" $(commands)
  for command in $(commands | grep -vx cc); do zsh_offers "$command -" $(options "$command"); done
  zsh_offers "--theme " $(shipped themes)
  zsh_offers "search --cpu " $(shipped cpus)
}

run_tests "$@"
