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
        [[ $(dpkg-query -W -f '${Status}' "$package" 2> /dev/null) == *'ok installed' ]] || wanted+=("$package")
    done
    [ ${#wanted[@]} -gt 0 ] || return 0
    as_root apt-get update -qq
    for package in "${wanted[@]}"; do
        if [[ $(LC_ALL=C apt-cache policy "$package") == *'Candidate: '[0-9]* ]]; then
            available+=("$package")
        fi
    done
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${available[@]}" > /dev/null
}

# Says what is missing before anything is installed or built.
require_compiler() {
    local macros found
    macros=$(${CXX:-c++} -dM -E -x c++ /dev/null 2> /dev/null) || macros=
    grep -qE '^#define (__GNUC__ (1[6-9]|[2-9][0-9])|__clang_major__ (2[2-9]|[3-9][0-9]))$' <<< "$macros" && return
    found=$(${CXX:-c++} --version 2> /dev/null | head -1) || found=
    cat >&2 << END
Cordon needs GCC 16 or Clang 22, and this machine has ${found:-no C++ compiler}.
Debian 12 and Ubuntu 22.04 and 24.04 come with older ones. Install one, for instance from conda-forge
or LLVM's own packages, and name it: CC=... CXX=... $0
END
    return 1
}

# Ubuntu 22.04 has no package of one that is new enough.
require_boost() {
    # shellcheck disable=SC2086 # The flags are several words.
    ${CXX:-c++} ${CPPFLAGS:-} -fsyntax-only -x c++ - 2> /dev/null << END && return
#include <boost/version.hpp>
static_assert(BOOST_VERSION >= 108100);
END
    cat >&2 << END
Cordon needs the headers of Boost 1.81 or later, and this system's packages do not have them.
Unpack a release of Boost, and name it: CPPFLAGS='-isystem FOLDER' $0
END
    return 1
}

install_build_packages() {
    local boost=libboost-dev
    if grep -q bookworm /etc/os-release; then boost=libboost1.81-dev; fi
    install_packages libc6-dev binutils meson ninja-build pkg-config git ca-certificates bubblewrap "$boost" \
        tao-pegtl-dev libfmt-dev libtomlplusplus-dev libcli11-dev nlohmann-json3-dev \
        libseccomp-dev libssl-dev libutf8proc-dev
}

# For the sanitizers and the fuzzers, unless the caller has chosen a compiler.
use_clang() {
    install_build_packages
    [ -z "${CXX:-}" ] || return 0
    local version
    version=$(apt-cache pkgnames clang- | sed -nE 's/^clang-([0-9]+)$/\1/p' | sort -n | tail -1)
    install_packages "clang-$version" "libclang-rt-$version-dev" "llvm-$version"
    # Clang would take the system's own C++ library, which may be older than the compiler's.
    local library
    library=--gcc-install-dir=$(dirname "$(c++ -print-libgcc-file-name)")
    export CC=clang-$version CXX="clang++-$version $library -static-libstdc++ -Qunused-arguments"
}

# MXC, srt, three agents and some package managers, in a folder that the tests' unprivileged user can read.
install_peers() {
    install_packages socat ripgrep
    node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' ||
        { echo 'the tests need Node.js 26' >&2; return 1; }
    export CORDON_PEERS=${CORDON_PEERS:-/var/tmp/cordon-peers-$UID}
    [ -d "$CORDON_PEERS" ] || mkdir -m 755 "$CORDON_PEERS"
    [ -O "$CORDON_PEERS" ] || { echo "$CORDON_PEERS belongs to another user" >&2; return 1; }
    [ -e "$CORDON_PEERS/tools/node_modules/vite" ] ||
        npm install --silent --ignore-scripts --prefix "$CORDON_PEERS/tools" \
            yarn@1.22.22 @yarnpkg/cli-dist@4.19.0 pnpm@12.31.0 vite@8.4.6
    if [ ! -e "$CORDON_PEERS/conda/bin/uv" ] && command -v micromamba > /dev/null; then
        micromamba create -qy -p "$CORDON_PEERS/conda" -c conda-forge uv > /dev/null
    fi
    [ -e "$CORDON_PEERS/daily/package-lock.json" ] ||
        npm install --silent --ignore-scripts --prefix "$CORDON_PEERS/daily" \
            husky@9.1.7 playwright-core@1.66.1 typescript@7.1.2 eslint@10.17.0 prettier@3.10.3 \
            vitest@5.1.2 esbuild@0.28.2 "@oven/bun-linux-$(uname -m | sed s/x86_64/x64/)@1.5.0"
    [ -e "$CORDON_PEERS/agents/package-lock.json" ] ||
        npm install --silent --ignore-scripts --prefix "$CORDON_PEERS/agents" \
            @anthropic-ai/claude-code@2.1.361 @github/copilot@1.0.102
    [ -e "$CORDON_PEERS/package-lock.json" ] && return
    npm install --silent --ignore-scripts --prefix "$CORDON_PEERS" \
        @microsoft/mxc-sdk@1.0.1 @openai/codex@0.182.0 @anthropic-ai/sandbox-runtime@0.0.84
    chmod +x "$CORDON_PEERS"/node_modules/@microsoft/mxc-sdk/bin/*/lxc-exec
}

# For the tests that run only with CORDON_HEAVY=1.
install_heavy_tools() {
    install_packages chromium
    [ -e "$CORDON_PEERS/dotnet" ] ||
        micromamba create -qy -p "$CORDON_PEERS/dotnet" -c conda-forge dotnet-sdk > /dev/null
}

# Debian 12's two kernels, unpacked beside the peers. Other systems lack them, and skip those tests.
install_kernels() {
    install_packages "qemu-system-$(uname -m | sed 's/x86_64/x86/; s/aarch64/arm/')" busybox-static cpio \
        kmod xz-utils e2fsprogs
    grep -q bookworm /etc/os-release || return 0
    local series folder package architecture
    architecture=$(dpkg --print-architecture)
    for series in 6.1 6.12; do
        folder=$CORDON_PEERS/kernels/$series
        [ -d "$folder" ] && continue
        package=linux-image-$architecture
        [ $series = 6.1 ] || package=linux-image-$series-$architecture
        package=$(apt-cache depends "$package" | sed -n 's/^ *Depends: //p')
        rm -rf "$folder.new" && mkdir -p "$folder.new"
        (cd "$folder.new" && apt-get download -qq "$package" 2> /dev/null && dpkg -x ./*.deb . && rm ./*.deb)
        /sbin/depmod -b "$folder.new" "${package#linux-image-}"
        mv "$folder.new" "$folder"
    done
}

# The tests make namespaces of their own, for which an ordinary user needs a user namespace.
run_pytest() {
    local namespaces=()
    if [ "$(id -u)" != 0 ]; then namespaces=(unshare --map-root-user); fi
    "${namespaces[@]}" /usr/bin/python3 -m pytest -q "$@"
}
