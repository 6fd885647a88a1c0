# shellcheck shell=bash
# Makes the Debian packages from packaging/debian, with the options that $build_dir is set up with.

: "${build_dir:?}"

readonly DEB_PACKAGES=(build-essential debhelper scdoc)
readonly DEB_SOURCES=(meson.build meson_options.txt client daemon docs kernels packaging
    proto scripts systemd)

# In a checkout the commit's time follows the project's version, so that apt sees an upgrade.
deb_version() {
    local version commit_time
    version=$(meson introspect "$build_dir" --projectinfo |
        python3 -c 'import json, sys; print(json.load(sys.stdin)["version"])')
    commit_time=$(TZ=UTC git --git-dir=.git log -1 --format=%cd \
        --date=format-local:%Y%m%d.%H%M%S 2>/dev/null) || true
    echo "$version${commit_time:++git$commit_time}"
}

deb_changelog() {
    cat <<END
phyd ($(deb_version)) unstable; urgency=medium

  * Built from the source tree.

 -- $(sed -n 's/^Maintainer: //p' packaging/debian/control)  $(date -R)
END
}

# The packages get a build of their own, with Debian's paths and hardening flags.
make_debs() {
    local folder=$1 stage=$1/phyd
    has_apt || die "the packages can be made only on Debian or a system derived from it"
    install_packages "${DEB_PACKAGES[@]}"

    rm -rf "$folder"
    mkdir -p "$stage"
    cp -R "${DEB_SOURCES[@]}" packaging/debian "$stage/"
    deb_changelog >"$stage/debian/changelog"
    grep '^-D' "$build_dir/run-setup" >"$stage/debian/meson-options"
    (cd "$stage" && dpkg-buildpackage --build=binary --no-sign)
    rm -rf "$stage"
    say "made the packages; to install them: sudo apt install $folder/phyd{,-client}_*.deb"
}
