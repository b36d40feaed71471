# shellcheck shell=bash
# Where the local build lives, and helpers that every script uses.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${SPILLWAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/spillway}
SURICATA_PREFIX=${SPILLWAY_SURICATA_PREFIX:-$CACHE/suricata}
# The tree that Suricata was built from. Of a Suricata given ready-made, only the user knows it.
SURICATA_SOURCE=${SPILLWAY_SURICATA_PREFIX:+${SPILLWAY_SURICATA_SOURCE:-}}
[ -n "${SPILLWAY_SURICATA_PREFIX:-}" ] || SURICATA_SOURCE=$CACHE/suricata-source
DAQ_PREFIX=$CACHE/libdaq/usr
PROMETHEUS_PREFIX=$CACHE/prometheus/usr
# Checkouts share Suricata, but each has its own plugin build and Python.
WORK=$CACHE/checkout-$(printf %s "$ROOT" | cksum | cut -d' ' -f1)
BUILD=$WORK/build
VENV=$WORK/venv
export ROOT CACHE SURICATA_PREFIX SURICATA_SOURCE DAQ_PREFIX PROMETHEUS_PREFIX WORK BUILD VENV

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# logged NAME COMMAND...: keeps the output in a log, and shows its end on failure.
logged() {
    local log=$CACHE/logs/$1.log
    shift
    mkdir -p "$CACHE/logs"
    "$@" >"$log" 2>&1 && return
    tail -n 40 "$log" >&2
    die "'$*' failed; its whole output is in $log"
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "'$1' needs root, and sudo is not installed"
    fi
}

on_debian() { grep -qx 'ID=debian' /etc/os-release 2>/dev/null; }

# copy_checkout FOLDER: for a build that writes among the sources.
copy_checkout() {
    mkdir -p "$1"
    tar -C "$ROOT" --exclude=.git --exclude=__pycache__ --exclude=autom4te.cache --exclude='*.deb' \
        -cf - . | tar -C "$1" --no-same-owner -xf -
}

load_build() {
    local assignments
    assignments=$("$ROOT/scripts/env") || exit
    eval "$assignments"
}

# The lab makes network namespaces and a cgroup, which takes root.
with_lab_rights() {
    as_root env CI="${CI:-}" SURICATA="$SURICATA" SURICATA_YAML="$SURICATA_YAML" \
        SPILLWAY_PLUGIN="$SPILLWAY_PLUGIN" SPILLWAY_RELAY="$SPILLWAY_RELAY" SPILLWAY="$SPILLWAY" \
        SURICATA_SOURCE="$SURICATA_SOURCE" DAQ_PREFIX="$DAQ_PREFIX" \
        PROMETHEUS_PREFIX="$PROMETHEUS_PREFIX" PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1 "$@"
}
