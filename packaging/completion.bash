# shellcheck shell=bash
# Completion for bash, and for zsh after `bashcompinit`. It asks the program, so it is never stale.

# The first word of each indented line, up to the examples.
_userbench_menu() { "$@" --help 2>/dev/null | sed -n '/^Try:/q; s/^  \([a-z][a-z_-]*\)  .*/\1/p'; }

_userbench() {
  local program=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]}
  local previous=${COMP_WORDS[COMP_CWORD - 1]} depth=1 choices=
  [[ ${COMP_WORDS[1]} == run || ${COMP_WORDS[1]} == trace ]] && depth=2
  if ((COMP_CWORD <= depth)); then
    choices=$(_userbench_menu "${COMP_WORDS[@]:0:$COMP_CWORD}")
  elif [[ $current == -* ]]; then
    choices=$("${COMP_WORDS[@]:0:$((depth + 1))}" --help 2>/dev/null |
      sed -n 's/^ \{2,10\}\(-., *\)\{0,1\}\(--[a-z0-9-]*\).*/\2/p')
  elif [[ $previous == -m || $previous == --model ]]; then
    choices=$("$program" list models | sed '1d; s/ .*//')
  elif [[ $previous == list ]]; then
    choices="models suites"
  fi
  # With no match, the shell offers file names.
  # shellcheck disable=SC2207 # none of the words has a space
  COMPREPLY=($(compgen -W "$choices" -- "$current"))
}

complete -o default -F _userbench userbench
