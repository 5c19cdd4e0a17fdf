# shellcheck shell=bash
# Shared by the scripts, which source it. Works with the bash 3.2 of macOS.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}

library_packages=(libeigen3-dev libspdlog-dev zlib1g-dev nlohmann-json3-dev
  libprotozero-dev libstb-dev libgtest-dev libgmock-dev libcli11-dev libicu-dev)

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }
is_installed() { [[ $(dpkg-query -W -f '${Status}' "$1" 2>/dev/null) == *"ok installed"* ]]; }

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

# On Debian and Ubuntu, installs the packages that are missing, and fails if it cannot. Elsewhere
# it does nothing. PACKAGE:COMMAND is skipped when COMMAND exists, wherever that came from.
install_packages() {
  has apt-get && has dpkg-query || return 0
  local entry missing=()
  for entry in "$@"; do
    if [[ $entry == *:* ]]; then
      has "${entry#*:}" || missing+=("${entry%%:*}")
    elif ! is_installed "$entry"; then
      missing+=("$entry")
    fi
  done
  [[ ${#missing[@]} != 0 ]] || return 0
  if [[ $(id -u) != 0 ]] && ! has sudo; then
    say "Packages are missing. As root, run: apt-get install ${missing[*]}"
    return 1
  fi
  say "Installing with apt-get: ${missing[*]}"
  # One unreachable source fails the update, yet the others may well have the packages.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Gets a compiler, CMake and the libraries, or says what is lacking.
prepare_build() {
  # Make is what CMake takes without a preset.
  install_packages "g++:${CXX:-c++}" cmake:cmake ninja-build:ninja make:make pkgconf:pkg-config \
    "${library_packages[@]}" ||
    say "Could not install packages; CMake will fetch the libraries that are missing."
  has "${CXX:-c++}" || die "no C++ compiler found: install GCC 12, Clang 14 or later"
  has cmake || die "CMake 3.25 or later is needed: https://cmake.org/download"
  local major minor
  IFS=. read -r major minor _ <<<"$(cmake --version | sed -n 's/^cmake version //p')"
  ((major * 100 + minor >= 325)) ||
    die "CMake is $major.$minor, but 3.25 or later is needed: https://cmake.org/download"
}

# python_tools NAME PACKAGE...: installs from PyPI into a cached environment, and prints its bin/.
python_tools() {
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/spoolgrad/$1
  shift
  {
    install_packages python3-venv &&
      { [[ -x $folder/bin/pip ]] || python3 -m venv "$folder"; } &&
      "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
  } >&2 && echo "$folder/bin"
}

# configure PRESET [CMAKE_ARGUMENT...]
configure() {
  local preset=$1 generator=Ninja
  shift
  if ! has ninja || [[ -f $root/build/$preset/Makefile ]]; then generator="Unix Makefiles"; fi
  cmake -S "$root" --preset "$preset" -G "$generator" "$@"
}

# build PRESET [CMAKE_BUILD_ARGUMENT...]
build() {
  local preset=$1
  shift
  configure "$preset"
  cmake --build "$root/build/$preset" --parallel "$jobs" "$@"
}

# build_and_install PRESET PREFIX
build_and_install() {
  build "$1" --target spoolgrad
  cmake --install "$root/build/$1" --prefix "$2" >/dev/null
}

# run_tests PRESET [CTEST_ARGUMENT...]
run_tests() {
  (cd "$root" && ctest --parallel "$jobs" --preset "$@")
}

# make_and_try_archive PRESET [CMAKE_ARGUMENT...]: packs that build, unpacks the archive into
# build/PRESET/unpacked, and builds and runs tests/consumer against it.
make_and_try_archive() {
  local folder=$root/build/$1
  shift
  rm -rf "$folder"/{spoolgrad-*,*.deb,unpacked,consumer}
  (cd "$folder" && cpack && cmake -E tar xf spoolgrad-* && mv spoolgrad-*/ unpacked) ||
    die "the archive could not be made"
  cmake -S "$root/tests/consumer" -B "$folder/consumer" \
    -Dspoolgrad_DIR="$(find "$folder/unpacked" -path '*/cmake/spoolgrad')" "$@"
  cmake --build "$folder/consumer" --parallel "$jobs"
  ctest --test-dir "$folder/consumer" --output-on-failure --no-tests=error
}
