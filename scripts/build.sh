# shellcheck shell=bash
# Finds the CUDA toolkit and the GPUs, configures $build_dir and compiles.

: "${build_dir:?}"

readonly BUILD_PACKAGES=(gcc libc6-dev meson ninja-build pkgconf python3
    libcmocka-dev libev-dev libfftw3-dev libinih-dev libjansson-dev libkissfft-dev
    libpng-dev libsystemd-dev liburing-dev scdoc zlib1g-dev)
readonly OLDEST_CUDA=12 OLDEST_GPU_ARCH=75 DEFAULT_GPU_ARCH=90

# Why the build has no CUDA backend; empty when it has one. Set by configure().
no_cuda_reason=

# Puts an nvcc that is new enough first on PATH, where Meson looks, or sets no_cuda_reason.
find_nvcc() {
    local nvcc release reason="no nvcc is on PATH or in /usr/local/cuda/bin"
    for nvcc in "$(command -v nvcc)" /usr/local/cuda/bin/nvcc; do
        [[ -x $nvcc ]] || continue
        release=$("$nvcc" --version | sed -n 's/.*release \([0-9]*\)\..*/\1/p') || true
        if ((${release:-0} >= OLDEST_CUDA)); then
            [[ $nvcc == "$(command -v nvcc)" ]] || PATH=${nvcc%/*}:$PATH
            return
        fi
        reason="$nvcc is CUDA ${release:-of no known version}; phyd needs $OLDEST_CUDA or later"
    done
    no_cuda_reason=$reason
}

# Prints the architectures of this machine's GPUs that phyd and nvcc both support, as "80,90".
local_gpu_archs() {
    local capabilities arch supported=
    capabilities=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) || return 0
    while read -r arch; do
        if ((arch < OLDEST_GPU_ARCH)); then
            say "ignoring an sm_$arch GPU: phyd needs sm_$OLDEST_GPU_ARCH or later"
        elif ! grep -qx "sm_$arch" <<<"$(nvcc --list-gpu-code)"; then
            say "ignoring an sm_$arch GPU: it needs a newer CUDA toolkit"
        else
            supported+=,$arch
        fi
    done < <(grep -Ex '[0-9]+\.[0-9]' <<<"$capabilities" | tr -d . | sort -nu)
    echo "${supported#,}"
}

# Prints PHYD_GPU_ARCHS as Meson wants it: "sm_80 sm_90" and "80,90" both give "80,90".
chosen_gpu_archs() {
    local archs=${PHYD_GPU_ARCHS//sm_/}
    archs=${archs// /,}
    [[ $archs =~ ^[0-9]+(,[0-9]+)*$ ]] ||
        die "PHYD_GPU_ARCHS is '$PHYD_GPU_ARCHS'; it takes a list such as 80,90"
    echo "$archs"
}

describe_setup() {
    printf '%s\n' "$PWD" "$(command -v nvcc)" "$@"
}

is_set_up_with() {
    [[ -f $build_dir/run-setup && $(<"$build_dir/run-setup") == "$(describe_setup "$@")" ]]
}

# Gives the build exactly these options. Meson would keep those of earlier runs, so its state is
# dropped. The objects stay, and Ninja rebuilds only those whose command has changed.
set_up_with() {
    is_set_up_with "$@" && return
    rm -rf "$build_dir/run-setup" "$build_dir/meson-private"
    meson setup "$build_dir" "$@"
    describe_setup "$@" >"$build_dir/run-setup"
}

# configure [--cuda-only-for-gpu] [MESON_OPTION...]
# The flag saves compiling CUDA code that can't run here, unless the build already includes it.
configure() {
    local only_for_gpu=false archs with_cuda
    if [[ ${1:-} == --cuda-only-for-gpu ]]; then
        only_for_gpu=true
        shift
    fi

    if [[ " $* " == *" -Dcuda=disabled "* ]]; then
        no_cuda_reason="-Dcuda=disabled was given"
    else
        find_nvcc
    fi

    if [[ -z $no_cuda_reason ]]; then
        if [[ -n ${PHYD_GPU_ARCHS:-} ]]; then
            archs=$(chosen_gpu_archs)
        else
            archs=$(local_gpu_archs)
        fi
        with_cuda=(-Dcuda=enabled "-Dgpu_archs=${archs:-$DEFAULT_GPU_ARCH}" "$@")
        if $only_for_gpu && [[ -z $archs ]] && ! is_set_up_with "${with_cuda[@]}"; then
            no_cuda_reason="nvidia-smi reports no usable GPU"
        fi
    fi

    if [[ -z $no_cuda_reason ]]; then
        say "building with $(command -v nvcc): ${with_cuda[*]}"
        install_packages "${BUILD_PACKAGES[@]}" g++
        set_up_with "${with_cuda[@]}"
    else
        [[ " $* " != *" -Dcuda=enabled "* ]] || die "-Dcuda=enabled was given, but $no_cuda_reason"
        say "building without CUDA: $no_cuda_reason"
        install_packages "${BUILD_PACKAGES[@]}"
        set_up_with -Dcuda=disabled "$@"
    fi
}

# compile [TARGET...]
compile() {
    ninja -C "$build_dir" "$@"
}
