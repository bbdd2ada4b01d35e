# shellcheck shell=bash
# What the scripts share. Whatever they install goes under $CACHE, apart from system packages.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${AGENT_LOOPS_CACHE:-$ROOT/.cache}
mkdir -p "$CACHE"

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

# target_dir: where cargo puts what it builds.
target_dir() {
  cargo metadata --no-deps --format-version 1 --manifest-path "$ROOT/Cargo.toml" |
    sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

# apt_install PACKAGE...: fails unless this is Debian's kin and we are root or may sudo freely.
apt_install() {
  have apt-get || return 1
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || return 1
    apt=(sudo -n "${apt[@]}")
  fi
  say "Installing $* with apt"
  "${apt[@]}" update >&2 &&
    "${apt[@]}" -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@" >/dev/null
}

# The three *_env functions fill $CACHE/NAME, again only when what is asked for changes, and put
# its programs first on PATH.
is_installed() { [ "$(cat "$1/.installed" 2>/dev/null)" = "$2" ]; }
mark_installed() { printf '%s\n' "$2" >"$1/.installed"; }

# conda_env NAME SPEC...: packages from conda-forge. Fails when there is no conda client.
conda_env() {
  local dir=$CACHE/$1 client
  shift
  if ! is_installed "$dir" "$*"; then
    client=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    say "Installing $* from conda-forge"
    rm -rf "$dir"
    "$client" create -q -y -p "$dir" --override-channels -c conda-forge "$@" >&2 || return 1
    mark_installed "$dir" "$*"
  fi
  PATH=$dir/bin:$PATH
}

# python_env NAME REQUIREMENT...: a virtual environment.
python_env() {
  local dir=$CACHE/$1
  shift
  if ! is_installed "$dir" "$*"; then
    python3 -c 'import ensurepip, venv' 2>/dev/null || apt_install python3-venv ||
      die "install Python 3 with its venv module, then run this again"
    say "Installing $* with pip"
    python3 -m venv --clear "$dir"
    "$dir/bin/python" -m pip install -q --disable-pip-version-check "$@" >&2 ||
      die "pip could not install $*"
    mark_installed "$dir" "$*"
  fi
  PATH=$dir/bin:$PATH
}

# node_env NAME PACKAGE...: npm packages, in $CACHE/NAME/node_modules.
node_env() {
  local dir=$CACHE/$1
  shift
  need npm npm nodejs
  if ! is_installed "$dir" "$*"; then
    say "Installing $* with npm"
    mkdir -p "$dir"
    npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --no-update-notifier \
      --loglevel error "$@" >&2 || die "npm could not install $*"
    mark_installed "$dir" "$*"
  fi
  PATH=$dir/node_modules/.bin:$PATH
}

# need PROGRAM APT_PACKAGE [CONDA_PACKAGE]: puts a program on PATH by whichever means there is.
need() {
  have "$1" || apt_install "$2" || { [ $# -gt 2 ] && conda_env "$3" "$3"; } ||
    die "$1 is missing; install it (on Debian: sudo apt install $2), then run this again"
}

# need_postgres: Debian keeps the server's programs off PATH.
need_postgres() {
  have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ||
    need initdb postgresql postgresql
}
