"""Protocols of controllers, which the stock configuration leaves off."""

import struct

from .base import conversation, session, sized


@conversation("modbus")
def modbus(at):
    read, write = bytes.fromhex("03 0000 0010"), bytes.fromhex("06 0001 002a")
    units = (1, write), (1, write), (2, read), (2, b"\3" + sized(1, bytes(32)))
    turns = (struct.pack("!HH", number, 0) + sized(2, b"\1" + unit) for number, unit in units)
    return session(at.tcp(502, 20), *turns)


def _with_crc(block):
    crc = 0
    for byte in block:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xA6BC if crc & 1 else 0)
    return block + struct.pack("<H", crc ^ 0xFFFF)


@conversation("dnp3")
def dnp3(at):
    def frame(control, ends, number, application):
        data = bytes([0xC0 | number] * 2) + application
        blocks = [b"\x05\x64" + struct.pack("<BBHH", 5 + len(data), control, *ends)]
        blocks += [data[start : start + 16] for start in range(0, len(data), 16)]
        return b"".join(map(_with_crc, blocks))

    read, values = bytes.fromhex("01 3c0106"), bytes.fromhex("81 0000 1e02000007") + b"\1\7\0" * 8
    turns = []
    for number in range(2):
        turns += frame(0xC4, (2, 1), number, read), frame(0x44, (1, 2), number, values)
    return session(at.tcp(20_000, 24), *turns)


@conversation("enip")
def enip(at):
    def message(command, handle, data):
        return struct.pack("<HHI16x", command, len(data), handle) + data

    def cip(data):
        return message(0x6F, 7, struct.pack("<IHHIH", 0, 5, 2, 0, 0xB2) + sized(2, data, "little"))

    register = [message(0x65, handle, b"\1\0\0\0") for handle in (0, 7)]
    read = cip(bytes.fromhex("0e 03 2001 2401 3001")), cip(bytes.fromhex("8e000000 0100"))
    return session(at.tcp(44_818, 30), *register, *read, *read)
