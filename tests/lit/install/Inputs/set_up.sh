# shellcheck shell=bash
# Enters a folder that goes when the test ends, with the Clang in the folder $1 as the compiler.

# shellcheck source=tests/lit/install/Inputs/snippet.sh
source "$(dirname "${BASH_SOURCE[0]}")/snippet.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 1
export CC=$1/clang CXX=$1/clang++ CMAKE_GENERATOR=Ninja

# install_and_move BUILD: leaves an installed tree in $prefix, which is not where it was installed.
install_and_move() {
  cmake --install "$1" --prefix "$scratch/first" >/dev/null
  export prefix="$scratch/moved prefix"
  mv "$scratch/first" "$prefix"
}
