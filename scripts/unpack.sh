# shellcheck shell=bash
# Gets packages into a folder, and leaves the system's own packages as they are.

# unpack_packages FOLDER ARCHITECTURE PACKAGE...
# Takes their dependencies too, unless the system has them. Does nothing the second time.
unpack_packages() {
  local folder=$1 architecture=$2 apt_state deb link
  shift 2
  [[ $(cat "$folder/.packages" 2>/dev/null) != "$*" ]] || return 0
  has apt-get || die "this check takes its libraries from Debian, so it needs apt-get"
  say "Unpacking into $folder: $*"
  rm -rf "$folder"
  apt_state=$folder/.apt
  mkdir -p "$apt_state"/{lists,archives}/partial
  : >"$apt_state/status"
  [[ $architecture != "$(dpkg --print-architecture)" ]] || cp /var/lib/dpkg/status "$apt_state"

  local apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o "Dir::State=$apt_state" -o "Dir::State::status=$apt_state/status" -o "Dir::Cache=$apt_state"
    -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true)
  # One unreachable source fails the update, yet the others may well have the packages.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --download-only --reinstall --no-install-recommends "$@"
  for deb in "$apt_state"/archives/*.deb; do dpkg-deb --extract "$deb" "$folder"; done
  rm -rf "$apt_state"

  # An absolute link would lead to the system's own file.
  while IFS= read -r link; do
    ln -sfn "$folder$(readlink "$link")" "$link"
  done < <(find "$folder" -type l -lname '/*')
  echo "$*" >"$folder/.packages"
}

# unpack_conda_package FOLDER PACKAGE
# For what Debian lacks. Does nothing the second time.
unpack_conda_package() {
  [[ ! -d $1/conda-meta ]] || return 0
  has micromamba || die "this check takes $2 from conda-forge, so it needs micromamba"
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge "$2"
}
