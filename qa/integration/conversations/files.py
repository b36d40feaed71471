"""Protocols that move files, and the RPC that goes with them."""

import struct
from uuid import UUID

from .base import BODY, conversation, datagrams, lines, noise, say, session, sized

LOGIN = b"", b"220 Ready", b"USER ann", b"331 Password", b"PASS secret", b"230 Welcome"
FTP = conversation("ftp ftp-data", "ftp fileinfo")


def _ftp(at, commands, data, mss=60):
    control = at.tcp(21, mss)
    before = say(control, *lines(*LOGIN, *commands, b"150 Opening"), ack_every=1).take()
    return before + data + session(control, *lines(b"", b"226 Done", b"QUIT", b"221 Bye"))


def _endpoint(address, port):
    return b"%s,%d,%d" % (address.replace(".", ",").encode(), *divmod(port, 256))


def _passive(at, command, reply, **how):
    data = session(at.tcp(40_000, port=50_002), b"", BODY)
    return _ftp(at, (command, reply, b"RETR report.txt"), data, **how)


@FTP
def ftp_passive(at):
    return _passive(at, b"PASV", b"227 Passive (%s)" % _endpoint(at.server, 40_000))


@FTP
def ftp_passive_split_reply(at):
    """The port's number spans two segments."""
    return _passive(at, b"PASV", b"227 Passive (%s)" % _endpoint(at.server, 40_000), mss=26)


@FTP
def ftp_extended_passive(at):
    return _passive(at, b"EPSV", b"229 Extended Passive (|||40000|)")


@FTP
def ftp_active(at):
    commands = b"PORT " + _endpoint(at.client, 50_002), b"200 OK", b"STOR report.txt"
    back = type(at)(at.server, at.client)
    return _ftp(at, commands, session(back.tcp(50_002, port=20), b"", BODY))


@conversation("tftp")
def tftp(at):
    """Two requests. Their data would come from another port, which Suricata does not follow."""
    return datagrams(at.udp(69), b"\0\1boot.img\0octet\0", b"", b"\0\2log.txt\0octet\0")


@conversation("smb", "smb fileinfo")
def smb(at):
    handle, size, pack = noise(16), len(BODY), struct.pack
    share, name = (text.encode("utf-16-le") for text in (r"\\server\share", "report.txt"))
    attributes = bytes(32) + pack("<QQI", size, size, 0x80)

    def create(file):
        return pack("<H2xI16x5IHH8x", 57, 2, 3, 0x80, 3, 3, 0x40, 120, len(file)) + file

    opened = pack("<H2xI", 89, 1) + attributes + bytes(4) + handle + bytes(8)
    exchanges = [
        (
            0,
            pack("<HHH6x16s8xH", 36, 1, 1, noise(16), 0x210),
            pack("<HHH2x16s4I16xHH4x", 65, 1, 0x210, noise(16), 0, *[65536] * 3, 128, 0),
        ),
        (3, pack("<H2xHH", 9, 72, len(share)) + share, pack("<HBx8xI", 16, 1, 0x1F01FF)),
        (5, create(name), opened),
        (
            8,
            pack("<HBxIQ16s17x", 49, 80, size, 0, handle),
            pack("<HBxI8x", 17, 80, size) + BODY,
        ),
        (
            9,
            pack("<HHIQ16s16x", 49, 112, size, 0, handle) + BODY,
            pack("<H2xI8x", 17, size),
        ),
        (6, pack("<H6x16s", 24, handle), pack("<H6x", 60) + attributes),
    ]
    turns = []
    for number, (command, *bodies) in enumerate(exchanges):
        for reply, body in enumerate(bodies):
            fields = 64, 1, 0, command, 1, reply, 0, number, 0, 1, 1
            turns.append(sized(4, b"\xfeSMB" + pack("<HHIHHIIQIIQ16x", *fields) + body))
    return session(at.tcp(445, 160), *turns)


@conversation("dcerpc")
def dcerpc(at):
    def pdu(kind, call, body):
        return struct.pack("<4BIHHI", 5, 0, kind, 3, 0x10, 16 + len(body), 0, call) + body

    def call(number, kind, operation, stub):
        return pdu(kind, number, struct.pack("<IHH", len(stub), 0, operation) + stub)

    interface = UUID("12345678-1234-abcd-ef00-0123456789ab").bytes_le + b"\1\0\0\0"
    ndr = UUID("8a885d04-1ceb-11c9-9fe8-08002b104860").bytes_le + b"\2\0\0\0"
    limits = struct.pack("<HHI", 4280, 4280, 1)
    return session(
        at.tcp(135, 60),
        pdu(11, 1, limits + struct.pack("<IHH", 1, 0, 1) + interface + ndr),
        pdu(12, 1, limits + sized(2, b"135\0", "little") + struct.pack("<2xII", 1, 0) + ndr),
        call(2, 0, 7, b"stub".rjust(120, b".")),
        call(2, 2, 0, bytes(80)),
        call(3, 0, 8, bytes(8)),
        call(3, 2, 0, bytes(8)),
    )


@conversation("nfs", "nfs fileinfo")
def nfs(at):
    def words(*values):
        return struct.pack(f"!{len(values)}I", *values)

    def opaque(data):
        return sized(4, data) + bytes(-len(data) % 4)

    folder, file, size = opaque(noise(16)), opaque(noise(32)), len(BODY)
    attributes = words(1, 1, 0o644, 1, 0, 0, 0, size) + bytes(56)
    credentials = words(1) + opaque(words(0) + opaque(b"ann") + words(0, 0, 0)) + words(0, 0)
    exchanges = [
        (3, folder + opaque(b"report.txt"), file + attributes + words(0)),
        (6, file + words(0, 0, size), attributes + words(size, 1) + opaque(BODY)),
        (7, file + words(0, 0, size, 2) + opaque(BODY), words(0, 0, size, 2, 0, 1)),
    ]
    turns = []
    for xid, (procedure, arguments, results) in enumerate(exchanges, 1):
        call = words(xid, 0, 2, 100_003, 3, procedure) + credentials + arguments
        reply = words(xid, 1, 0, 0, 0, 0, 0) + results
        turns += [words(1 << 31 | len(record)) + record for record in (call, reply)]
    return session(at.tcp(2049, 160), *turns)


@conversation("bittorrent-dht", "bittorrent_dht")
def bittorrent_dht(at):
    ping = b"d1:ad2:id20:%se1:q4:ping1:t2:%s1:y1:qe"
    pong = b"d1:rd2:id20:%se1:t2:%s1:y1:re"
    turns = [form % (noise(20), tag) for tag in (b"aa", b"ab") for form in (ping, pong)]
    return datagrams(at.udp(6881), *turns)
