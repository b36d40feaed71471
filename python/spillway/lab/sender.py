"""The process that replays a pcap file inside the sending namespace.

It reads a request as JSON from its argument and prints the result as JSON. Frames go to the
kernel straight from the mapped file, a batch to each sendmmsg call.
"""

import ctypes
import errno
import json
import os
import socket
import sys
import time
from ipaddress import ip_address
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spillway.addresses import LAB_V4, LAB_V6, MTU
from spillway.errors import SpillwayError
from spillway.lab.schedule import SENDER_INTERFACES, Phase, Sent
from spillway.traffic.layers import after_ethernet, ip_layers
from spillway.traffic.pcap import PcapFile

_BATCH = 128
_MPLS, _PPPOE = 0x8847, 0x8864
_TICK = 0.0004
_SOL_PACKET, _PACKET_QDISC_BYPASS = 263, 20

_IOVEC = np.dtype([("base", np.uintp), ("length", np.uintp)])
_MSGHDR = np.dtype(
    [
        ("name", np.uintp),
        ("name_length", np.uint32),
        ("iov", np.uintp),
        ("iov_length", np.uintp),
        ("control", np.uintp),
        ("control_length", np.uintp),
        ("flags", np.int32),
    ],
    align=True,
)
_MMSGHDR = np.dtype([("header", _MSGHDR), ("length", np.uint32)], align=True)


def _frame(pcap: PcapFile, index: int) -> bytes:
    start = int(pcap.offsets[index])
    return bytes(pcap.data[start : start + int(pcap.lengths[index])])


def _is_for_the_lab(frame: bytes) -> bool:
    outermost = ip_layers(frame, after_ethernet(frame))[:1]
    addresses = [ip_address(packed) for layer in outermost for packed in layer.address_pair(frame)]
    return bool(addresses) and all(address in LAB_V4 or address in LAB_V6 for address in addresses)


def misfits(pcap: PcapFile, first: int = 0, mtu: int = MTU) -> NDArray[np.intp]:
    """The indices of frames that exceed the MTU or are not IP between two lab addresses."""
    data = np.frombuffer(pcap.data, np.uint8)
    starts, lengths = pcap.offsets[first:], pcap.lengths[first:]

    def read(offsets: NDArray[np.int64], width: int) -> NDArray[np.int64]:
        value = np.zeros(len(offsets), np.int64)
        for byte in range(width):
            value = value << 8 | data.take(offsets + byte, mode="clip")
        return value

    ip = starts + 14
    for _ in range(2):
        ip += 4 * np.isin(read(ip - 2, 2), (0x8100, 0x88A8))
    fits = np.zeros(len(starts), bool)
    for ethertype, source, network in (0x0800, 12, LAB_V4), (0x86DD, 8, LAB_V6):
        size, width = network.max_prefixlen // 8, -(-network.prefixlen // 8)
        spare_bits = 8 * width - network.prefixlen
        prefix = int(network.network_address) >> (network.max_prefixlen - network.prefixlen)
        fits |= (
            (read(ip - 2, 2) == ethertype)
            & (ip + source + 2 * size <= starts + lengths)
            & (read(ip + source, width) >> spare_bits == prefix)
            & (read(ip + source + size, width) >> spare_bits == prefix)
        )
    for index in np.flatnonzero(np.isin(read(ip - 2, 2), (_MPLS, _PPPOE))):
        fits[index] = _is_for_the_lab(_frame(pcap, first + int(index)))
    return first + np.flatnonzero(~fits | (lengths > mtu + 14))


def _open(interface: str) -> socket.socket:
    """The names are fixed, and exist only in a lab's namespace."""
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    link.setsockopt(_SOL_PACKET, _PACKET_QDISC_BYPASS, 1)
    link.bind((interface, 0))
    return link


class Sender:
    def __init__(self, pcap: PcapFile, first: int, split: bool = False, mtu: int = MTU) -> None:
        if len(bad := misfits(pcap, first, mtu)):
            raise SpillwayError(
                f"packet {bad[0] + 1} is not IP within {LAB_V4} or {LAB_V6}, "
                f"or exceeds the MTU of {mtu}"
            )
        self._pcap = pcap
        self._next = first
        self._frames = np.zeros(len(pcap), _IOVEC)
        self._frames["base"] = pcap.offsets + np.frombuffer(pcap.data, np.uint8).ctypes.data
        self._frames["length"] = pcap.lengths
        self._batch = np.zeros(_BATCH, _IOVEC)
        self._messages = np.zeros(_BATCH, _MMSGHDR)
        headers = self._messages["header"]
        headers["iov"] = self._batch.ctypes.data + _IOVEC.itemsize * np.arange(_BATCH)
        headers["iov_length"] = 1
        self._vector = ctypes.c_void_p(self._messages.ctypes.data)
        self._sendmmsg = ctypes.CDLL(None, use_errno=True).sendmmsg
        self._sockets = [_open(name) for name in SENDER_INTERFACES[: 2 if split else 1]]

    def play(self, phase: Phase) -> Sent:
        """Sends all of the phase's packets, late if need be, or up to the end of the file."""
        first, last = self._next, min(self._next + phase.packets, len(self._frames))
        wall, start = time.time(), time.monotonic()
        deadline = start + 10 * phase.seconds + 10
        while self._next < last:
            now = time.monotonic()
            if now > deadline:
                raise SpillwayError(f"the sender is far short of {phase.rate:.0f} packets a second")
            due = min(last, first + int((now - start) * phase.rate)) - self._next
            if due > 0:
                self._send(min(due, _BATCH))
            if due <= _BATCH:
                time.sleep(_TICK)
        if not phase.packets:
            time.sleep(phase.seconds)
        size = int(self._pcap.lengths[first : self._next].sum())
        return Sent(wall, wall + time.monotonic() - start, self._next - first, size)

    def _direction(self) -> int:
        frame = _frame(self._pcap, self._next)
        source, destination = ip_layers(frame, after_ethernet(frame))[-1].endpoints(frame)
        return source > destination

    def _send(self, count: int) -> None:
        link = self._sockets[0]
        if len(self._sockets) > 1:
            count, link = 1, self._sockets[self._direction()]
        self._batch[:count] = self._frames[self._next : self._next + count]
        sent = self._sendmmsg(link.fileno(), self._vector, count, 0)
        if sent >= 0:
            self._next += sent
        elif (code := ctypes.get_errno()) not in (errno.ENOBUFS, errno.EINTR):
            raise OSError(code, os.strerror(code))


def main() -> None:
    request = json.loads(sys.argv[1])
    path, first = Path(request["pcap"]), request["first"]
    phases = [Phase(*phase) for phase in request["phases"]]
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    try:
        pcap = PcapFile(path, first + sum(phase.packets for phase in phases))
        sender = Sender(pcap, first, request["split"], request["mtu"])
        print(json.dumps([sender.play(phase) for phase in phases]))
    except (SpillwayError, OSError) as error:
        sys.exit(f"cannot replay {path}: {error}")


if __name__ == "__main__":
    main()
