# shellcheck shell=bash
# Shared by the scripts beside it: system packages, and the Python environment in .venv.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$project/.venv

say() { printf '%s\n' "$*" >&2; }

package_manager() {
  local manager
  for manager in apt-get dnf yum zypper pacman apk brew pkg; do
    if command -v "$manager" >/dev/null; then echo "$manager" && return; fi
  done
}

# install_packages WHY PACKAGE...   Says so first, and asks if there is a terminal.
install_packages() {
  local why=$1 manager answer install as_root=()
  shift
  manager=$(package_manager)
  case $manager in
    apt-get) install=(env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends) ;;
    dnf | yum | pkg) install=("$manager" install -y) ;;
    zypper) install=(zypper --non-interactive install) ;;
    pacman) install=(pacman -S --noconfirm --needed) ;;
    apk) install=(apk add) ;;
    brew) install=(brew install) ;;
    *) say "$why No known package manager was found; install $* yourself." && return 1 ;;
  esac
  if [ "$(id -u)" != 0 ] && [ "$manager" != brew ]; then
    as_root=(sudo)
    [ -t 0 ] || as_root+=(-n)
  fi
  say "$why Installing $* with $manager."
  if [ -t 0 ]; then
    read -r -p "Go ahead? [Y/n] " answer || answer=n
    case $answer in [nN]*) say "Not installed." && return 1 ;; esac
  fi
  if [ "$manager" = apt-get ]; then ${as_root[@]+"${as_root[@]}"} apt-get update -qq >&2 || true; fi
  if ! ${as_root[@]+"${as_root[@]}"} "${install[@]}" "$@" >/dev/null; then
    say "That did not work. As root, install $* with $manager, then run this again."
    return 1
  fi
}

# install_without_service SERVICE WHY PACKAGE...   For Debian, which would start the service and enable it at boot.
install_without_service() {
  local service=$1 policy=/usr/sbin/policy-rc.d own_policy='' status=0
  shift
  [ "$(id -u)" = 0 ] || return 1
  if [ ! -e $policy ]; then
    own_policy=1
    printf '#!/bin/sh\nexit 101\n' >$policy && chmod +x $policy
  fi
  install_packages "$@" || status=$?
  [ -z "$own_policy" ] || rm $policy
  if [ $status = 0 ]; then
    systemctl disable "$service" >/dev/null 2>&1 || update-rc.d "$service" disable >/dev/null 2>&1 || true
  fi
  return $status
}

ensure_fio() {
  command -v fio >/dev/null || install_packages "fio is not installed." fio
}

find_python() {
  local python
  for python in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then echo "$python" && return; fi
  done
  say "fioscope needs Python 3.11 or later; install it, or name it with PYTHON=/path/to/python."
  return 1
}

# ensure_environment [EXTRA]   Does nothing if the requirements have not changed since the last time.
ensure_environment() {
  local python stamp=$venv/installed-${1:-base} wanted
  wanted=$({ echo "$project" && cat "$project/pyproject.toml" "$project/constraints.txt"; } | cksum)
  if [ -x "$venv/bin/fioscope" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then return; fi
  python=$(find_python) || return 1
  say "Setting up the Python environment in $venv."
  if ! "$python" -c 'import ensurepip' 2>/dev/null && [ "$(package_manager)" = apt-get ]; then
    install_packages "Python's venv module is not installed." python3-venv || return 1
  fi
  "$venv/bin/python" -m pip --version >/dev/null 2>&1 || "$python" -m venv --clear "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
    ${1:+--constraint "$project/constraints.txt"} --editable "$project${1:+[$1]}" >&2 || return 1
  echo "$wanted" >"$stamp"
}
