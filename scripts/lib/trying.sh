# shellcheck shell=bash
# What the checks of installing share.

# Sets `work`, and removes that folder at the end.
enter_scratch_folder() {
  work=$(mktemp -d)
  trap 'rm -rf -- "$work"' EXIT
  cd "$work" || exit
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
  "$@" >"$work/log" 2>&1 || {
    cat -- "$work/log" >&2
    die "failed: $*"
  }
}

# expect TEXT COMMAND...
expect() {
  quietly "${@:2}"
  grep -qF -- "$1" "$work/log" || die "no '$1' from: ${*:2}"
}

# repository_with FILE...: prints the folder of a new git repository whose main has these files.
repository_with() {
  local folder
  folder=$(mktemp -d -p "$work")
  cp -- "$@" "$folder"
  quietly git -C "$folder" init -b main
  quietly git -C "$folder" add .
  quietly git -C "$folder" -c user.name=check -c user.email=check@localhost commit -m "Add a model"
  echo "$folder"
}
