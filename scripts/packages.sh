# shellcheck shell=bash
# Shared by the other scripts: installs Debian or Ubuntu packages.

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Each argument is a package, or `package=PROGRAM` for one that a program in /usr/bin makes needless.
# A library that this release lacks is skipped, and Meson takes it from subprojects/.
install_packages() {
    local wanted=() available=() entry package
    for entry in "$@"; do
        package=${entry%%=*}
        if [[ $entry == *=* && -x /usr/bin/${entry#*=} ]]; then continue; fi
        dpkg-query -W -f '${Status}' "$package" 2> /dev/null | grep -q 'ok installed' || wanted+=("$package")
    done
    [ ${#wanted[@]} -gt 0 ] || return 0
    as_root apt-get update -qq
    for package in "${wanted[@]}"; do
        if apt-cache policy "$package" | grep -q 'Candidate: [0-9]'; then available+=("$package"); fi
    done
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${available[@]}" > /dev/null
}

install_build_packages() {
    local boost=libboost-dev
    if grep -q bookworm /etc/os-release; then boost=libboost1.81-dev; fi
    install_packages g++ meson ninja-build pkg-config git ca-certificates bubblewrap "$boost" \
        tao-pegtl-dev libfmt-dev libtomlplusplus-dev libcli11-dev nlohmann-json3-dev \
        libseccomp-dev libssl-dev
}
