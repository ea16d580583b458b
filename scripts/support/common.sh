# shellcheck shell=bash
# Sourced by the scripts: installs what they need, and builds. It leaves them in the root of the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cd "$root" || exit

# Whatever is downloaded or derived lives outside the checkout, so that all checkouts share it.
cache=${XDG_CACHE_HOME:-${HOME:-}/.cache}/systola
if ! mkdir -p "$cache" 2>/dev/null || [ ! -w "$cache" ]; then
  export XDG_CACHE_HOME=$root/.cache
  cache=$XDG_CACHE_HOME/systola
  mkdir -p "$cache"
fi
prefix=$cache/prefix
build_dir=${SYSTOLA_BUILD_DIR:-build}

is_installed() {
  [ "$(dpkg-query -W -f '${db:Status-Status}' "$1:$(dpkg --print-architecture)" 2>/dev/null)" = installed ] ||
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ] || [ -e "$prefix/unpacked/$1" ]
}

can_sudo() {
  command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo true; }; }
}

install_with_apt() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3)
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  # One unreachable source fails the update, though Debian's own lists are fine.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# Installs the Debian packages of the named lists in scripts/dependencies: into the system if that is allowed, and
# otherwise into the cache.
need_packages() {
  local list package missing=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian: install the equivalents of scripts/dependencies/*.txt yourself." >&2
    return
  fi
  for list in "$@"; do
    while read -r package; do
      is_installed "$package" || missing+=("$package")
    done < <(grep -v '^#' "scripts/dependencies/$list.txt")
  done
  if [ ${#missing[@]} -gt 0 ]; then
    echo "Installing ${missing[*]}"
    if [ "$(id -u)" = 0 ] || can_sudo; then
      install_with_apt "${missing[@]}"
    else
      scripts/support/unpack-packages "$prefix" "${missing[@]}"
    fi
  fi
  # shellcheck source=/dev/null
  [ ! -e "$prefix/environment.sh" ] || source "$prefix/environment.sh"
}

# The wheel from which Debian's pip runs, if there is one.
pip_wheel() {
  find /usr/share/python-wheels "$prefix/usr/share/python-wheels" -name 'pip-*.whl' 2>/dev/null | head -1 || true
}

# need_python [PREFIX]: puts a Python environment with PREFIXrequirements.txt first on the PATH.
# shellcheck disable=SC2120
need_python() {
  local venv=$cache/${1:-}venv requirements=scripts/dependencies/${1:-}requirements.txt python=python3 candidate wheel
  need_packages python
  if ! cmp -s "$requirements" "$venv/requirements.txt" || ! "$venv/bin/python3" -c '' 2>/dev/null; then
    echo "Installing Python packages into $venv"
    # Debian's own, since its headers are the ones installed.
    for candidate in "$prefix/usr/bin/python3" /usr/bin/python3; do
      [ ! -x "$candidate" ] || python=$candidate
    done
    # Running pip from its wheel needs no ensurepip, which only works once installed in the system.
    wheel=$(pip_wheel)
    "$python" -m venv ${wheel:+--without-pip} "$venv"
    PYTHONPATH=$wheel "$venv/bin/python3" -m pip install --quiet --disable-pip-version-check -r "$requirements"
    cp "$requirements" "$venv/requirements.txt"
  fi
  export PATH=$venv/bin:$PATH
}

# The arguments, if any, are CMake options.
# shellcheck disable=SC2120
configure() {
  local tools=
  [ ! -d "$prefix/bin" ] || tools=$prefix/bin
  # A build folder that was copied or moved along with the checkout would still point at the old sources.
  if ! grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$build_dir/CMakeCache.txt"; then
    rm -rf "$build_dir/CMakeCache.txt" "$build_dir/CMakeFiles"
  fi
  local generator=(-G Ninja)
  [ ! -e "$build_dir/CMakeCache.txt" ] || generator=()
  cmake -S "$root" -B "$build_dir" "${generator[@]}" --log-level=WARNING "-DSYSTOLA_TOOL_PATH=$tools" "$@" >/dev/null
}

# The arguments are targets; by default all.
build() {
  cmake --build "$build_dir" --parallel "$(nproc)" --target "${@:-all}"
}
