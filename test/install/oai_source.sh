#!/usr/bin/env bash
# oai_source.sh COMPILER...: what -Doai_source says of trees that the plugin does and doesn't fit.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
source "$root/test/install/common.sh"

readonly HEADER=PHY/CODING/nrLDPC_coding/nrLDPC_coding_interface.h
compiler=("$@")
tree="$scratch/an OAI"

# expect_tree SHAPE SED_SCRIPT STATUS PATTERN: the stand-in, built, with its header edited.
expect_tree() {
    rm -rf "$tree"
    cp -R "$root/test/support/oai_stand_in" "$tree"
    mv "$tree/$1" "$tree/build"
    sed -i "$2" "$tree/$HEADER"
    expect_folder "$tree" "$3" "$4"
}

expect_folder() {
    expect_output "$2" "$3" python3 "$root/scripts/oai_flags.py" "$1" "${compiler[@]}"
}

expect_tree nested '' 0 'NAME="nested".*SEGMENTS=1.*DONE=0'
expect_tree flat '' 0 'SEGMENTS=0.*DONE=1'
expect_folder "$tree/build" 0 'SEGMENTS=0.*DONE=1'
passed "the flags come from OAI's build, and the shape from its header"

expect_tree nested '/\*output/d' 1 'does not fit.*no member named.*output'
expect_tree nested 's/bool \*d_to/bool d_to/' 1 'does not fit.*error'
expect_tree flat 's/int16_t \*llr/int8_t *llr/' 1 'does not fit.*incompatible'
expect_tree flat 's/uint8_t \*c/uint8_t **c/' 1 'does not fit.*incompatible'
expect_tree flat 's/decoding_parameters_t \*)/decoding_parameters_t *, int)/' 1 'just a slot'
passed "an interface that differs is refused, with the difference"

expect_tree flat '1i #include "generated.h"' 1 "Let OAI's build finish.*generated.h"
rm "$tree/$HEADER"
expect_folder "$tree" 1 'needs 2025.w20 or later'
rm -r "$tree/build"
expect_folder "$tree" 1 'Build OAI first'
passed "a tree that is unfinished, too old or not built is refused, with the remedy"
