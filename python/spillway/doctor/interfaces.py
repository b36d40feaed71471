"""Checks each capture interface: its state, its offloads and af-packet's ring."""

import ctypes
import fcntl
import os
import shlex
import socket
import struct
from collections.abc import Iterator
from typing import Any

from spillway.doctor.check import Check, failed, is_off, passed, warned
from spillway.inputs.installation import Suricata
from spillway.text import size

_SIOCGIFFLAGS, _SIOCETHTOOL = 0x8913, 0x8946
_IFF_RUNNING = 0x40
_GET_SETTINGS, _GET_LINK, _GET_FLAGS, _GET_GRO = 0x01, 0x0A, 0x25, 0x2B
_FLAG_LRO = 1 << 15

_FRAME = 1600  # bytes of ring for each
_USUAL_FRAMES = 4096  # which the plugin sets where nothing else does
_STALL = 0.05  # seconds that a thread may be kept from its ring


def check_interfaces(suricata: Suricata, given: list[str], running: bool) -> Iterator[Check]:
    section = suricata.setting("af-packet")
    entries = {
        entry.get("interface"): entry
        for entry in (section.values() if isinstance(section, dict) else ())
        if isinstance(entry, dict)
    }
    present = [name for _, name in socket.if_nameindex()]
    for name in given or [name for name in entries if name not in (None, "default")]:
        if name not in present:
            fix = f"name one of {', '.join(present)} under af-packet, or give -i"
            yield (failed if given else warned)(f"there is no interface {name}", fix)
            continue
        if not _is_up(str(name)):
            yield failed(
                f"{name} is down",
                f"sudo ip link set {shlex.quote(str(name))} up, and check its cable",
            )
        yield _check_offloads(suricata, str(name), running)
        yield _check_ring(suricata, str(name), entries.get("default", {}) | entries.get(name, {}))


def _is_up(name: str) -> bool:
    """The flag follows the carrier up to a second late, and some devices report no carrier."""
    [flags] = struct.unpack_from("H", _ioctl(name, _SIOCGIFFLAGS, b""), 16)
    return bool(flags & _IFF_RUNNING or _ethtool(name, _GET_LINK)[1])


def _check_offloads(suricata: Suricata, name: str, running: bool) -> Check:
    states = {"gro": _ethtool(name, _GET_GRO)[1], "lro": _ethtool(name, _GET_FLAGS)[1] & _FLAG_LRO}
    if not (on := [offload for offload, state in states.items() if state]):
        return passed(f"{name} merges no packets")
    if not running and not is_off(suricata.setting("capture.disable-offloading")):
        return passed(f"{name} has {' and '.join(on)} on, until Suricata starts")
    return warned(
        f"{name} merges packets ({', '.join(on)}), which capture may cut short",
        f"sudo ethtool -K {shlex.quote(name)} {' '.join(f'{offload} off' for offload in on)}",
    )


def _check_ring(suricata: Suricata, name: str, entry: dict[str, Any]) -> Check:
    threads = _number(entry.get("threads")) or os.cpu_count() or 1
    pending = _number(suricata.setting("max-pending-packets"))
    frames = _number(entry.get("ring-size")) or 2 * pending // threads or _USUAL_FRAMES
    wanted = max(round(_speed(name) / 8 * _STALL / _FRAME / threads), _USUAL_FRAMES)
    fact = f"{name} has a ring of {frames:,} frames ({size(frames * _FRAME)}) for each thread"
    if frames >= wanted:
        return passed(fact)
    return warned(
        f"{fact}, which a short stall would overflow",
        f"set ring-size to {wanted} for it under af-packet",
    )


def _number(value: object) -> int:
    return int(value) if isinstance(value, str) and value.isdecimal() else 0


def _speed(name: str) -> int:
    """In bits a second, or 0 if it is not known."""
    words = _ethtool(name, _GET_SETTINGS)
    megabits = words[3] & 0xFFFF | (words[7] & 0xFFFF) << 16
    return 0 if megabits == 0xFFFFFFFF else megabits * 1_000_000


def _ethtool(name: str, command: int) -> list[int]:
    """The kernel's answer, or zeros if the device has none."""
    words = (ctypes.c_uint32 * 11)(command)
    _ioctl(name, _SIOCETHTOOL, struct.pack("P", ctypes.addressof(words)))
    return list(words)


def _ioctl(name: str, request: int, argument: bytes) -> bytes:
    query = struct.pack("16s24s", name.encode(), argument)
    with socket.socket(socket.AF_UNIX) as handle:
        try:
            return fcntl.ioctl(handle, request, query)
        except OSError:
            return query
