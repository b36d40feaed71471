"""Runs Suricata with every output on, and puts what it wrote in a form that can be compared."""

import json
import re
from base64 import b64decode
from collections import Counter, defaultdict
from dataclasses import dataclass
from hashlib import sha256
from itertools import zip_longest

from conversations import CONVERSATIONS, KINDS, Place
from wire import spread

from spillway import rules
from spillway.control import flatten
from spillway.sensor import Setup
from spillway.traffic.pcap import FILE_HEADER, RECORD_HEADER

CUTS = range(1, 32)  # in packets; each has a class, and a server, of its own
CLASSES = [{"filter": f"host 198.19.1.{cut}", "cutoff-packets": cut} for cut in CUTS]
PARSERS = {
    f"app-layer.protocols.{name}.enabled": True for name in ("pgsql", "modbus", "dnp3", "enip")
}

_ALERT = dict.fromkeys(
    ("payload", "payload-printable", "payload-length", "packet", "http-body", "tagged-packets"),
    True,
)
_EVE = [
    {"alert": {**_ALERT, "websocket-payload": True, "verdict": True}},
    {"anomaly": {"types": {"decode": True, "stream": True, "applayer": True}}},
    {"files": {"force-hash": ["sha256"]}},
    {"http": {"extended": True, "dump-all-headers": "both"}},
    *({name: {"extended": True}} for name in ("tls", "smtp", "dhcp")),
    *("frame", "flow", "netflow", "http2", "doh2", "websocket", "quic", "ssh", "rdp", "rfb"),
    *("ftp", "tftp", "smb", "dcerpc", "nfs", "bittorrent-dht", "pop3", "dns", "mdns", "ntp"),
    *("ike", "krb5", "snmp", "sip", "ldap", "pgsql", "mqtt", "modbus", "dnp3", "enip"),
    "stats",
]

# flow_id and parent_id hold a random hash. file_id counts the files of all flows, so it depends on
# their order, even between stock runs with several workers.
_ARBITRARY = re.compile(rb'_id":(?:(?<="flow_id":)|(?<="parent_id":)|(?<="file_id":))\d+')
_NOT_TRAFFIC = re.compile(rb'event_type":"(stats|spillway)"')
_FLOW_RECORD = re.compile(rb'event_type":"(net)?flow"')
_TIMESTAMP = re.compile(rb'"timestamp":"([^"]*)",')
_PACKET = re.compile(rb'(?<="packet":")[^"]*')
_DECODER = json.JSONDecoder()


def stock(runmode="single"):
    """Without the plugin, which `with_plugin` adds."""
    outputs = {
        "eve-log": {"filename": "eve.json", "community-id": True, "types": _EVE},
        "pcap-log": {"filename": "log.pcap", "limit": "1gb", "mode": "normal"},
        "file-store": {"version": 2, "dir": "files"},
    }
    return Setup(
        rules=[KINDS, *sorted(rules.event_rules()[0].parent.glob("*-events.rules"))],
        runmode=runmode,
        settings={
            **PARSERS,
            "app-layer.protocols.http.libhtp.default-config.randomize-inspection-sizes": False,
            # It is measured on the wall clock.
            "app-layer.protocols.http.libhtp.default-config.decompression-time-limit": 10**6,
            "app-layer.protocols.ssh.hassh": True,
        },
        sections={"outputs": [{name: {"enabled": True, **keys}} for name, keys in outputs.items()]},
    )


def place(name, cut):
    return Place(f"198.18.{100 + list(CONVERSATIONS).index(name)}.{cut}", f"198.19.1.{cut}")


def name_at(text):
    """The conversation and the cut whose client the text mentions, if any."""
    found = re.search(r"198\.18\.(1\d\d)\.(\d+)", text)
    return (list(CONVERSATIONS)[int(found[1]) - 100], int(found[2])) if found else ("", 0)


def longest_flow(frames):
    return max(Counter(map(flow_of, frames)).values())


def traffic(cuts=CUTS, names=CONVERSATIONS):
    """A copy of each conversation for each cut that falls inside it, all going on at once."""
    copies = []
    for name in names:
        for cut in cuts:
            frames = CONVERSATIONS[name].frames(place(name, cut))
            if cut < len(frames):
                copies.append(frames)
    return spread(*copies)


def _is_made_up(frame):
    """Suricata's own pseudo packets, as at a change of protocol, are bare IP and TCP headers."""
    return len(frame) == 40 and frame[0] == 0x45


def _defined(frame):
    """Suricata leaves their checksums and TCP flags as some earlier packet left its buffer."""
    return frame[:10] + frame[12:33] + frame[34:36] + frame[38:] if _is_made_up(frame) else frame


def flow_of(frame):
    """By the innermost addresses, since fragments and ICMP errors have no ports."""
    packet = frame if _is_made_up(frame) else frame[14:]
    if packet[9] == 4:
        packet = packet[20:]
    elif packet[9] == 17 and packet[22:24] == (4789).to_bytes(2):
        packet = packet[50:]
    # Only FTP has two flows between the same hosts.
    control = packet[9] == 6 and b"\0\x15" in (packet[20:22], packet[22:24])
    hosts = " ".join(sorted("{}.{}.{}.{}".format(*packet[at : at + 4]) for at in (12, 16)))
    # A piece that comes before the one with the ports is in no flow yet, and so keeps no order.
    if int.from_bytes(packet[6:8]) & 0x1FFF and name_at(hosts)[0].endswith("last_first"):
        return hosts + " early pieces"
    return hosts + (" port 21" if control else "")


@dataclass(frozen=True)
class Output:
    events: Counter  # lines of EVE
    files: dict  # the digest of each stored file, by its name
    packets: dict  # pcap-log's records, in order, by flow
    clock: frozenset  # the timestamps of what was logged at shutdown, which `events` leaves out


def output(result):
    """Lines stay text where they can, since parsing them would take longer than the run."""
    text = _ARBITRARY.sub(b'_id":0', (result.folder / "eve.json").read_bytes())
    text = text.replace(bytes(result.folder), b"")  # alerts name pcap-log's file
    events, clock = Counter(), set()
    for line in text.splitlines():
        if _NOT_TRAFFIC.search(line):
            continue
        if _FLOW_RECORD.search(line) or b'"pkt_src":"stream (flow timeout)"' in line:
            before, timestamp, after = _TIMESTAMP.split(line, maxsplit=1)
            # Suricata's clock reads zero once its threads have been idle for 5 s of wall time.
            if not timestamp.startswith((b"1970", b"1969")):
                clock.add(timestamp.decode())
            line = before + after
        events[_plain(line)] += 1

    stored = (path for path in (result.folder / "files").rglob("*") if path.is_file())
    files = {path.name: sha256(path.read_bytes()).hexdigest() for path in stored}

    packets = defaultdict(list)
    for path in sorted(result.folder.glob("log.pcap*")):
        data, start = path.read_bytes(), len(FILE_HEADER)
        while start < len(data):
            body = start + RECORD_HEADER.size
            end = body + RECORD_HEADER.unpack_from(data, start)[2]
            frame = data[body:end]
            packets[flow_of(frame)].append(data[start:body] + _defined(frame))
            start = end
    return Output(events, files, dict(packets), frozenset(clock))


def _plain(line):
    before, ours, rest = line.partition(b',"spillway":')
    if ours:
        line = before + rest[_DECODER.raw_decode(rest.decode("latin-1"))[1] :]
    if b'"pkt_src":"stream (detect/log)"' in line:
        line = _PACKET.sub(lambda found: _defined(b64decode(found[0])).hex().encode(), line)
    if b'"http2":' in line:  # its logger writes keys in a random order
        line = json.dumps(json.loads(line), sort_keys=True).encode()
    return line


def _event_differences(expected, found):
    sides = defaultdict(lambda: ([], []))
    for side, lines in enumerate((expected - found, found - expected)):
        for line in sorted(lines.elements()):
            event = flatten(json.loads(line))
            kind = f"{event['event_type']} {event.get('alert.signature_id', '')}".strip()
            sides[name_at(line.decode()), kind][side].append(event)
    for (where, kind), pair in sides.items():
        for old, new in zip_longest(*pair):
            if old and new:
                keys = [key for key in old | new if old.get(key) != new.get(key)]
                values = (f"{old.get(key)!s:.60} -> {new.get(key)!s:.60}" for key in keys)
                yield f"{kind} changes {', '.join(keys)}", where, "; ".join(values)
            else:
                yield f"{kind} is {'missing' if old else 'new'}", where, json.dumps(old or new)


def differences(expected, found, runmode="single"):
    """One line for each kind of difference, with an example and the conversations that show it."""
    cases = list(_event_differences(expected.events, found.events))
    for flow in expected.packets | found.packets:
        if expected.packets.get(flow) != found.packets.get(flow):
            cases.append(("pcap-log differs", name_at(flow), flow))
    for name, _ in expected.files.items() ^ found.files.items():
        cases.append(("file-store differs", ("", 0), name))

    examples, cuts = {}, defaultdict(lambda: defaultdict(set))
    for kind, (name, cut), example in sorted(cases):
        examples.setdefault(kind, example)
        cuts[kind][name].add(cut)
    report = []
    # In autofp the clock is the reading thread's, until that has been idle for 5 s of wall time.
    if runmode == "single" and len(expected.clock | found.clock) > max(len(expected.clock), 1):
        report.append(f"the clock at shutdown: {sorted(expected.clock)} -> {sorted(found.clock)}")
    for kind, names in cuts.items():
        shown = ", ".join(f"{name} {sorted(names[name])}" for name in list(names)[:3])
        report.append(f"{kind} in {len(names)} conversations ({shown}): {examples[kind]:.400}")
    return report
