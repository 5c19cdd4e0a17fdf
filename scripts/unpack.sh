# shellcheck shell=bash
# Gets packages into a folder, and leaves the system's own packages as they are.

# own_apt FOLDER ARCHITECTURE ARGUMENT...: apt-get, with all its state in FOLDER.
own_apt() {
  has apt-get || die "this check takes its libraries from Debian, so it needs apt-get"
  mkdir -p "$1"/{lists,archives}/partial
  touch "$1/status"
  apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State=$1" \
    -o "Dir::State::status=$1/status" -o "Dir::Cache=$1" -o "APT::Sandbox::User=$(id -un)" \
    -o Debug::NoLocking=true "${@:3}"
}

# unpack_packages FOLDER ARCHITECTURE PACKAGE...
# Takes their dependencies too, unless the system has them. Does nothing the second time.
unpack_packages() {
  local folder=$1 architecture=$2 apt_state=$1/.apt deb link
  shift 2
  [[ $(cat "$folder/.packages" 2>/dev/null) != "$*" ]] || return 0
  say "Unpacking into $folder: $*"
  rm -rf "$folder"
  # One unreachable source fails the update, yet the others may well have the packages.
  own_apt "$apt_state" "$architecture" update || true
  [[ $architecture != "$(dpkg --print-architecture)" ]] || cp /var/lib/dpkg/status "$apt_state"
  own_apt "$apt_state" "$architecture" install -y --download-only --reinstall \
    --no-install-recommends "$@"
  for deb in "$apt_state"/archives/*.deb; do dpkg-deb --extract "$deb" "$folder"; done
  rm -rf "$apt_state"

  # An absolute link would lead to the system's own file.
  while IFS= read -r link; do
    ln -sfn "$folder$(readlink "$link")" "$link"
  done < <(find "$folder" -type l -lname '/*')
  echo "$*" >"$folder/.packages"
}

# unpack_source FOLDER PACKAGE: the sources of a Debian package. Does nothing the second time.
unpack_source() {
  [[ ! -d $1 ]] || return 0
  local work release apt
  install_packages dpkg-dev:dpkg-source
  work=$(mktemp -d)
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # apt expands these
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' "Codename: $release" |
    sed -n 1p >"$work/sources.list"
  apt=(own_apt "$work" "$(dpkg --print-architecture)" -o "Dir::Etc::SourceList=$work/sources.list"
    -o Dir::Etc::SourceParts=-)
  "${apt[@]}" update
  (cd "$work" && "${apt[@]}" source --download-only "$2")
  mkdir -p "${1%/*}"
  dpkg-source --no-check --no-copy --extract "$work"/*.dsc "$1" >/dev/null
  rm -rf "$work"
}

# unpack_conda_package FOLDER PACKAGE [MICROMAMBA_ARGUMENT...]
# For what Debian lacks. Does nothing the second time.
unpack_conda_package() {
  [[ ! -d $1/conda-meta ]] || return 0
  has micromamba || die "this check takes $2 from conda-forge, so it needs micromamba"
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}"
}

# What CMake would fetch for a cross build. The preset unpacked-sources names these folders.
# shellcheck disable=SC2154 # common.sh sets root
unpack_library_sources() {
  install_packages googletest
  unpack_source "$root/build/unpacked/zlib" zlib
  unpack_packages "$root/build/unpacked/headers" "$(dpkg --print-architecture)" libcli11-dev \
    libfmt-dev libprotozero-dev libspdlog-dev libstb-dev nlohmann-json3-dev
}

# Gets Emscripten, puts it on the PATH, and configures build/wasm.
configure_wasm() {
  prepare_build
  unpack_library_sources
  unpack_conda_package "$root/build/unpacked/eigen5" eigen=5
  unpack_conda_package "$root/build/unpacked/emscripten" emscripten=4.0
  export PATH=$root/build/unpacked/emscripten/bin:$PATH
  emcmake cmake -S "$root" --preset wasm
}
