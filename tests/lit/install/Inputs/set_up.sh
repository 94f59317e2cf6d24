# shellcheck shell=bash
# Enters a folder that goes when the test ends, with the Clang in the folder $1 as the compiler.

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

# snippet PAGE LANGUAGE WORD: prints the page's block of that language that has the word.
snippet() {
  awk -v fence='```'"$2" -v word="$3" '
    $0 == fence { inside = 1; block = ""; next }
    inside && $0 == "```" { inside = 0; if (index(block, word)) printf "%s", block }
    inside { block = block $0 "\n" }' "$1" | grep ''
}
