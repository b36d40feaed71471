# shellcheck shell=bash
# Unpacks Debian's Prometheus for the tests. Installing it would start a server.

install_prometheus() {
    [ ! -x "$PROMETHEUS_PREFIX/bin/promtool" ] && on_debian || return 0
    say "Fetching Prometheus"
    # promtool has a package of its own from Debian 13 on.
    logged prometheus-fetch unpack_packages "$PROMETHEUS_PREFIX" "$(debian_release)" \
        '?name(^prometheus$)|?name(^promtool$)'
}
