# shellcheck shell=bash

# snippet PAGE LANGUAGE WORD: prints the page's block of that language that has the word.
snippet() {
  awk -v fence='```'"$2" -v word="$3" '
    $0 == fence { inside = 1; block = ""; next }
    inside && $0 == "```" { inside = 0; if (index(block, word)) printf "%s", block }
    inside { block = block $0 "\n" }' "$1" | grep ''
}
