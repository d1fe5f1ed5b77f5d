# shellcheck shell=bash
# Creates conda-forge environments in the user's cache. Everything it prints goes to stderr.

readonly micromamba_release=https://github.com/mamba-org/micromamba-releases/releases/latest/download

say() { printf 'userbench: %s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 2
}

require_supported_host() {
  local host
  host="$(uname -s) $(uname -m)"
  [[ $host == "Linux x86_64" ]] || die "only Linux on x86-64 is supported, and this is $host"
  command -v flock >/dev/null || die "flock is missing; install util-linux"
}

cache_folder() {
  local cache=${USERBENCH_CACHE:-${XDG_CACHE_HOME:-${HOME:?set HOME or USERBENCH_CACHE}/.cache}/userbench}
  mkdir -p -- "$cache" 2>/dev/null ||
    die "cannot create $cache; set USERBENCH_CACHE to a writable folder"
  realpath -- "$cache"
}

short_hash() { sha256sum | cut -c1-12; }

# with_lock FILE COMMAND...: the command's children inherit the lock, so an installer that outlives
# a killed script still keeps the next one out.
with_lock() {
  local lock=$1
  shift
  touch -- "$lock" 2>/dev/null || die "cannot write to $(dirname -- "$lock")"
  (
    flock --nonblock 9 || {
      say "waiting for another userbench to finish setting up"
      flock 9
    }
    "$@"
  ) 9<"$lock"
}

download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --connect-timeout 20 --output "$2" "$1"
  elif command -v wget >/dev/null; then
    wget --quiet --timeout=20 --tries=2 --output-document="$2" "$1"
  else
    say "neither curl nor wget is installed"
    return 1
  fi
}

fetch_micromamba() {
  local target=$1 url=${USERBENCH_MICROMAMBA_URL:-$micromamba_release}/micromamba-linux-64
  local advice="Install micromamba, mamba or conda, put it on PATH and try again."
  local published actual
  [[ -x $target ]] && return
  say "no micromamba, mamba or conda on PATH; fetching $url"
  if ! download "$url" "$target.part" || ! download "$url.sha256" "$target.sha256"; then
    rm -f -- "$target.part" "$target.sha256"
    die "could not download micromamba. $advice"
  fi
  published=$(head -c 64 -- "$target.sha256")
  actual=$(sha256sum <"$target.part" | head -c 64)
  rm -f -- "$target.sha256"
  if [[ $published != "$actual" ]]; then
    rm -f -- "$target.part"
    die "the downloaded micromamba does not match its published checksum. $advice"
  fi
  chmod +x -- "$target.part" && mv -- "$target.part" "$target"
}

find_installer() {
  local cache=$1 name
  for name in micromamba mamba conda; do
    type -P "$name" && return
  done
  with_lock "$cache/micromamba.lock" fetch_micromamba "$cache/micromamba" || exit
  echo "$cache/micromamba"
}

create_environment() {
  local file=$1 prefix=$2 installer packages
  [[ -e $prefix/.complete ]] && return
  installer=$(find_installer "$(dirname -- "$prefix")") || exit
  say "installing ${file##*/} into $prefix (once)"
  # A prefix cannot be moved into place, so a stamp marks it whole and a partial one is redone.
  rm -rf -- "$prefix"
  # The three installers disagree about the channels of a file, but not about these flags.
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^  - //p' -- "$file")
  "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "${packages[@]}" </dev/null >&2 ||
    die "${installer##*/} could not install $file; fix what it reports above and try again"
  touch -- "$prefix/.complete"
}

# ensure_environment FILE: prints the prefix of that environment, which is named after the file's
# content and never changes once complete.
ensure_environment() {
  local file=$1 cache prefix
  cache=$(cache_folder) || exit
  prefix=$cache/$(basename -- "$file" .yml)-$(sed '/^#/d' -- "$file" | short_hash)
  if [[ ! -e $prefix/.complete ]]; then
    with_lock "$prefix.lock" create_environment "$file" "$prefix" || exit
  fi
  echo "$prefix"
}
