# shellcheck shell=bash
# Messages and package installation, for ./run and .ci/run.

say() {
    printf 'run: %s\n' "$*" >&2
}

die() {
    say "$@"
    exit 1
}

has_command() {
    command -v "$1" >/dev/null
}

has_apt() {
    has_command apt-get && has_command dpkg-query
}

is_installed() {
    dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# Installs those of the named Debian packages that are missing. Other systems are left alone.
install_packages() {
    if ! has_apt; then
        say "this system has no apt; it needs its own equivalents of: $*"
        return
    fi

    local package missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    local remedy="as root, run: apt-get install ${missing[*]}"
    if ((EUID != 0)); then
        has_command sudo || die "packages are missing and there is no sudo; $remedy"
        apt=(sudo "${apt[@]}")
    fi

    say "installing ${missing[*]}"
    # One unreachable repository fails the update, though the others may hold all that we need.
    "${apt[@]}" update || say "apt-get update failed; trying the package lists as they are"
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null ||
        die "could not install the missing packages; $remedy"
}
