# shellcheck shell=bash
# Builds the plugin and installs the Python package, both outside the checkout.

# is_stale STAMP FILE...: true if the files have changed since `remember` last saw them.
is_stale() { [ "$(cat "$1" 2>/dev/null)" != "$(cat "${@:2}" | cksum)" ]; }
remember() { cat "${@:2}" | cksum >"$1"; }

configure_plugin() (
    local daq=no
    [ ! -d "$DAQ_PREFIX/include" ] || daq=$DAQ_PREFIX
    autoreconf -i "$ROOT" && mkdir -p "$BUILD" && cd "$BUILD" &&
        "$ROOT/configure" --with-suricata="$SURICATA_PREFIX" --with-daq="$daq" --enable-strict
)

build_plugin() {
    # Another build of Suricata has other headers, and may need other flags.
    [ ! "$SURICATA_PREFIX/.complete" -nt "$BUILD/config.status" ] || rm -rf "$BUILD"
    if [ ! -e "$ROOT/configure" ] || ! grep -qs -e --with-daq "$BUILD/config.status"; then
        say "Configuring Spillway"
        logged spillway-configure configure_plugin
    fi
    logged spillway-build make -C "$BUILD" -j"$(nproc)"
}

install_python() {
    local stamp=$VENV/.complete project=$ROOT/python/pyproject.toml
    is_stale "$stamp" "$project" || return 0
    say "Installing the Python package"
    logged python-venv python3 -m venv "$VENV"
    # An older environment has the same files under the distribution's former name.
    logged python-uninstall "$VENV/bin/pip" uninstall --yes spillway
    logged python-install "$VENV/bin/pip" install --editable "$ROOT/python[dev]"
    remember "$stamp" "$project"
}
