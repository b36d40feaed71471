# shellcheck shell=bash
# Unpacks Debian's libdaq 3 under $DAQ_PREFIX, for the Snort module and its tests.

LIBDAQ_SUITE=experimental

# No release of Debian has it, so it is not installed, and the system's apt stays as it was.
fetch_libdaq() (
    local state=${DAQ_PREFIX%/usr}/apt package
    private_apt "$state" deb "$LIBDAQ_SUITE" download libdaq3 libdaq-dev || return
    for package in "$state"/*.deb; do
        dpkg --extract "$package" "${DAQ_PREFIX%/usr}" || return
    done
)

# All else works without it, so a failure only makes its tests skip.
install_libdaq() {
    [ ! -e "$DAQ_PREFIX/include/daq_module_api.h" ] && on_debian || return 0
    say "Fetching libdaq 3"
    (logged libdaq-fetch fetch_libdaq) || say "Going on without the module for Snort"
}
