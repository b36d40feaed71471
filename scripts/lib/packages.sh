# shellcheck shell=bash
# The Debian packages that the builds, the lab and the linters need.

PACKAGES=(
    autoconf automake build-essential ca-certificates curl debian-archive-keyring libtool pkg-config
    libcap-ng-dev libjansson-dev liblz4-dev libmagic-dev libpcap-dev libpcre2-dev libyaml-dev
    zlib1g-dev libsodium-dev libisal-dev libcmocka-dev libbpf-dev nettle-dev clang
    libdpdk-dev libelf-dev libnuma-dev libxdp-dev llvm
    ethtool iproute2 nats-server openssl python3-venv xz-utils
)
LINT_PACKAGES=(clang-format clang-tidy shellcheck)
TEST_PACKAGES=(chromium libclang-rt-dev libfaketime lz4 strace tcpdump tshark zstd)
export LINT_PACKAGES TEST_PACKAGES

install_packages() {
    if ! on_debian; then
        say "Not Debian: assuming that the equivalents of these are installed: $*"
        return
    fi
    local package missing=()
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing ${missing[*]}"
    # One unreachable third-party source must not stop us; the install reports what matters.
    as_root apt-get update >/dev/null 2>&1 || true
    logged packages as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${missing[@]}"
}

debian_mirror() {
    # shellcheck disable=SC2016 # apt expands these fields
    apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
        awk '$1 ~ /^(bookworm|trixie|stable)$/ { print $2; exit }'
}

# private_apt FOLDER deb|deb-src SUITE COMMAND...: runs apt-get there, with a list and state of its own.
private_apt() (
    local state=$1 mirror
    mirror=$(debian_mirror)
    [ -n "$mirror" ] || return 1
    mkdir -p "$state/lists/partial" "$state/cache"
    echo "$2 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $3 main" \
        >"$state/sources.list"
    local apt=(apt-get -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=/dev/null
        -o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state/cache")
    cd "$state" && "${apt[@]}" update && "${apt[@]}" "${@:4}"
)

debian_release() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

# unpack_packages FOLDER/usr SUITE PACKAGE...: installs nothing, and leaves the system's apt alone.
unpack_packages() {
    local root=${1%/usr} package
    private_apt "$root/apt" deb "$2" download "${@:3}" || return
    for package in "$root"/apt/*.deb; do
        dpkg --extract "$package" "$root" || return
    done
}

install_build_packages() {
    local hyperscan=libhyperscan-dev
    [ "$(uname -m)" = x86_64 ] || hyperscan=libvectorscan-dev
    install_packages "${PACKAGES[@]}" "$hyperscan"
}

# Suricata 8 needs Rust 1.75; Debian 12 has that only under other package names.
install_rust() {
    local minor
    minor=$(rustc --version 2>/dev/null | cut -d. -f2) || true
    if [ "${minor:-0}" -ge 75 ] && command -v cargo >/dev/null; then
        return
    elif grep -qx 'VERSION_ID="12"' /etc/os-release 2>/dev/null; then
        install_packages rustc-web cargo-web
    else
        install_packages rustc cargo
    fi
}
