#compdef userbench
# Completion for zsh. It reuses the bash completion, which is installed in the same share/ folder.

# zsh runs this file as the function _userbench on the first Tab. The bash completion then replaces
# that function with its own, and registers it for later completions.
local share=${functions_source[_userbench]:A:h:h:h}
autoload -Uz bashcompinit && bashcompinit
emulate ksh -c 'source "$share/bash-completion/completions/userbench"'
_bash_complete -o default -F _userbench
