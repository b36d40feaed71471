# shellcheck shell=bash
# Unpacks Debian's libdaq 3 under $DAQ_PREFIX, for the Snort module and its tests.

# No release of Debian has it.
LIBDAQ_SUITE=experimental

# All else works without it, so a failure only makes its tests skip.
install_libdaq() {
    [ ! -e "$DAQ_PREFIX/include/daq_module_api.h" ] && on_debian || return 0
    say "Fetching libdaq 3"
    (logged libdaq-fetch unpack_packages "$DAQ_PREFIX" "$LIBDAQ_SUITE" libdaq3 libdaq-dev) ||
        say "Going on without the module for Snort"
}
