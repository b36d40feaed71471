# shellcheck shell=bash
# Fetches Suricata's release source and builds it, unmodified, under $SURICATA_PREFIX.

OFFICIAL_VERSION=8.0.8
OFFICIAL_SHA256=bb56bbaeb4da81b4c90e61148f93b789ea924412207388bc9cba0a7ac6a24a8f
DEBIAN_SUITE=trixie-backports
# AF_XDP needs no option, only its libraries. A build that had other options is made again.
SURICATA_OPTIONS=(--disable-gccmarch-native --disable-suricata-update
    --enable-dpdk --enable-ebpf --enable-ebpf-build)
SURICATA_FEATURES=(Hyperscan AF_XDP DPDK eBPF XDP)

# Debian's source package holds the upstream tarball, and apt verifies it.
fetch_from_debian() {
    private_apt "$1/apt" deb-src "$DEBIAN_SUITE" source --download-only suricata &&
        mv "$1"/apt/suricata_8.0.*.orig.tar.gz "$1/suricata.tar.gz"
}

fetch_official() {
    curl -fsSL -o "$1/suricata.tar.gz" \
        "https://www.openinfosecfoundation.org/download/suricata-$OFFICIAL_VERSION.tar.gz" &&
        echo "$OFFICIAL_SHA256  $1/suricata.tar.gz" | sha256sum --check
}

fetch_suricata() {
    { on_debian && fetch_from_debian "$1"; } || fetch_official "$1" || {
        echo "Set SPILLWAY_SURICATA_SOURCE to a Suricata 8.0.x tarball or source folder."
        return 1
    }
}

unpack_suricata() {
    local tree=$1 source=${SPILLWAY_SURICATA_SOURCE:-}
    rm -rf "$tree"
    mkdir -p "$tree"
    if [ -z "$source" ]; then
        say "Fetching Suricata's source"
        logged suricata-fetch fetch_suricata "$tree"
        source=$tree/suricata.tar.gz
    fi
    if [ -d "$source" ]; then
        cp -a "$source/." "$tree"
    elif [ -f "$source" ]; then
        logged suricata-unpack tar -xf "$source" -C "$tree" --strip-components=1 --no-same-owner
    else
        die "SPILLWAY_SURICATA_SOURCE: $source does not exist"
    fi
    grep -qs "^PACKAGE_VERSION='8\.0\." "$tree/configure" || die "$source is not a Suricata 8.0.x release"
}

compile_suricata() (
    cd "$1" &&
        ./configure --prefix="$SURICATA_PREFIX" "${SURICATA_OPTIONS[@]}" &&
        make -j"$(nproc)" && make install install-conf install-headers &&
        install -D -m 644 -t "$SURICATA_PREFIX/libexec/suricata/ebpf" ebpf/*.bpf
)

install_suricata() {
    if [ -n "${SPILLWAY_SURICATA_PREFIX:-}" ]; then
        [ -x "$SURICATA_PREFIX/bin/suricata" ] ||
            die "SPILLWAY_SURICATA_PREFIX: there is no $SURICATA_PREFIX/bin/suricata"
        return
    fi
    local tree=$SURICATA_SOURCE stamp=$SURICATA_PREFIX/.complete feature
    [ "$(cat "$stamp" 2>/dev/null)" != "${SURICATA_OPTIONS[*]}" ] || return 0
    install_rust
    unpack_suricata "$tree"
    say "Building Suricata (once; about 7 minutes on two cores)"
    logged suricata-build compile_suricata "$tree"
    for feature in "${SURICATA_FEATURES[@]}"; do
        "$SURICATA_PREFIX/bin/suricata" --build-info | grep "^ *$feature support: *yes" >/dev/null ||
            die "Suricata was built without $feature; install its development package"
    done
    echo "${SURICATA_OPTIONS[*]}" >"$stamp"
}
