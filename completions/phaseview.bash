# shellcheck shell=bash
# Bash completion for phaseview. Commands and options are read from its --help.

# _phaseview_names DIRECTORY...: their INI files.
_phaseview_names() {
  local directory file
  for directory; do
    for file in "$directory"/*.ini; do [ ! -e "$file" ] || basename "$file" .ini; done
  done
}

# _phaseview_values PROGRAM OPTION: the words that the option takes, where they are few.
_phaseview_values() {
  local share
  share=$(dirname "$(realpath "$(command -v "$1")")")/share
  case $2 in
  --cpu) _phaseview_names "$share/cpus" ;;
  --compiler) echo gcc llvm ;;
  --granularity) echo hybrid function file program loop ;;
  --objective) echo size speed balanced ;;
  --theme) _phaseview_names "$share/themes" "${XDG_CONFIG_HOME:-$HOME/.config}/phaseview/themes" ;;
  esac
}

_phaseview() {
  local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]} commands words
  # Bash splits --option=value at the sign.
  [ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  [ "$current" != = ] || current=
  commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')

  if [ "$command" = cc ] && [ "$COMP_CWORD" -gt 1 ]; then
    [[ $COMP_CWORD != 2 || $current != -* ]] || words="--recipe --predict"
  elif [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]]; then
    words=
  elif [[ $current == -* ]]; then
    grep -qxF -- "$command" <<<"$commands" || { command=search words="--theme --version "; }
    words+=$("$program" "$command" --help-all | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')
  elif [ "$COMP_CWORD" = 1 ] || [ "$previous" = help ]; then
    words=$commands
  else
    words=$(_phaseview_values "$program" "$previous")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _phaseview phaseview
