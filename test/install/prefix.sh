#!/usr/bin/env bash
# Installs phyd outside the checkout, and uses nothing but what was installed.
#
#   prefix.sh BUILD_FOLDER ITS_PREFIX    from a finished build, staged with DESTDIR
#   prefix.sh --clone [-DOPTION=VALUE...]    from a fresh clone, built for a prefix of its own
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
source "$root/test/install/common.sh"

daemon_pid=

clean_up() {
    if [[ -n $daemon_pid ]]; then
        kill "$daemon_pid" || true
        wait
    fi
    remove_scratch
}
trap clean_up EXIT

install_phyd() {
    DESTDIR=$stage meson install -C "$build" --no-rebuild --quiet >/dev/null
}

installed() {
    find "${stage:-$prefix}" -path "*/$1" | grep . || fail "$1 is not installed"
}

check_configuration_is_kept() {
    local config
    config=$(installed etc/phyd/phyd.conf)
    cmp "$config" "$(installed examples/phyd.conf)"
    printf '[cpu]\nworkers = 1\n' >"$config"
    install_phyd
    expect "the edited configuration" "$(<"$config")" $'[cpu]\nworkers = 1'
    passed "installing again keeps an edited configuration"
}

pkg_config() {
    PKG_CONFIG_PATH=$(dirname "$(installed phyd.pc)") \
        pkg-config ${stage:+"--define-variable=prefix=$prefix"} "$@" phyd
}

check_headers() {
    local header
    for header in "$root"/{proto,client/lib,client/local}/include/phyd/*.h; do
        cc -std=c11 -pedantic-errors -fsyntax-only -xc "${flags[@]}" - \
            <<<"#include <phyd/${header##*/}>"
    done
    passed "each public header compiles by itself"
}

check_example() {
    cc "$(installed examples/msg3.c)" "${flags[@]}" -o msg3
    export PHYD_SOCKET=$scratch/phyd.sock
    "$prefix/bin/phyd" --config "$(installed etc/phyd/phyd.conf)" --backend cpu \
        --socket "$PHYD_SOCKET" --capture-dir "$scratch/captures" &
    daemon_pid=$!
    wait_until "$prefix/bin/phyctl" status
    expect_output 0 '^Msg3 decoded on cpu' ./msg3
    passed "the example, built with pkg-config alone, decodes a Msg3"
}

check_local_example() {
    local local_flags
    read -ra local_flags <<<"$(pkg_config --cflags --libs phyd-local)"
    cc "$(installed examples/local_fft.c)" "${local_flags[@]}" -o local_fft
    expect_output 0 '^bin 1 holds 4$' ./local_fft
    passed "a program built with libphyd-local runs a job with no daemon"
}

check_libraries() {
    local libdir program found
    libdir=$(pkg_config --variable=libdir)
    for program in ./msg3 "$prefix/bin/phyctl"; do
        found=$(ldd "$program" | awk '$1 == "libphyd.so.1" { print $3 }')
        [[ $found -ef $libdir/libphyd.so.1 ]] || fail "$program finds libphyd at '$found'"
    done
    ls "$libdir"/libldpc_phyd{,2023,2026}.so >/dev/null
    passed "programs find the installed libphyd, and the plugins lie beside it"
}

# expect_completions WANTED WORD...
# The words follow "phyctl", as Bash splits them, and the last is being typed.
expect_completions() {
    local wanted=$1 COMP_WORDS=("$prefix/bin/phyctl" "${@:2}") COMP_CWORD=$(($# - 1)) COMPREPLY=()
    local current=${COMP_WORDS[-1]#=}
    _phyctl "${COMP_WORDS[0]}" "$current" "${COMP_WORDS[COMP_CWORD - 1]}" || true
    expect "the completion of '${*:2}'" "${COMPREPLY[*]}" "$wanted"
}

check_completion() {
    # shellcheck source=packaging/completion.bash
    source "$(installed bash-completion/completions/phyctl)"
    expect_completions 'record replay' re
    expect_completions selftest --socket /run/phyd/1.sock sel
    expect_completions --json --js
    expect_completions '--hint-nid --hint-rnti' --json replay --hint
    expect_completions --output decode --ou
    expect_completions 'fast deep' decode --effort ''
    expect_completions 'fast deep' decode --effort =
    expect_completions deep decode --effort = d
    expect_completions 'off urgent failures all' record ''
    expect_completions '' replay --log ''
    expect_completions '' decode ''
    passed "Bash completes commands, options and choices, and leaves files to itself"
}

if [[ ${1:-} == --clone ]]; then
    stage='' prefix=$scratch/prefix build=$scratch/clone/build
    git clone --quiet "$root" "$scratch/clone"
    PHYD_BUILD_DIR=$build "$scratch/clone/run" build "-Dprefix=$prefix" -Dtests=false "${@:2}"
else
    (($# == 2)) || fail "give a build folder and its prefix, or --clone"
    stage=$scratch/stage prefix=$scratch/stage$2 build=$(realpath "$1")
fi

cd "$scratch"
unset LD_LIBRARY_PATH
install_phyd
check_configuration_is_kept
rm -rf "$scratch/clone"
read -ra flags <<<"$(pkg_config --cflags --libs)"
check_headers
check_local_example
check_example
check_libraries
check_completion
