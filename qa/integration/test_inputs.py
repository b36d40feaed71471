"""Captures and rules in the forms that people have give the clean file's result, or a reason."""

import gzip
import shutil
import struct
import subprocess
import tarfile
from contextlib import suppress
from ipaddress import ip_address
from random import Random

import pytest
from probes import PROBES, download
from wire import IPV6, Talk, write_pcap

from spillway import rules
from spillway.errors import SpillwayError
from spillway.inputs.captures import capture_files, packets
from spillway.inputs.networks import HomeNet, lab_groups
from spillway.inputs.rulesets import gather
from spillway.lab.sender import misfits
from spillway.measure.sampling import Sampling
from spillway.traffic.links import ip_packet
from spillway.traffic.looped import LoopedCapture, Recording
from spillway.traffic.pcap import PcapFile

FRAMES = download(Talk(80), 3000).close().frames + download(Talk(80, **IPV6), 3000).frames


def contents(source):
    read = (packet for path in capture_files(source) for packet in packets(path))
    return [(packet.micros, ip_packet(packet)) for packet in read]


def converted(clean, path, *options):
    subprocess.run(["editcap", *options, clean, path], check=True)
    return path


def rebuilt(clean, path, order="<", link_type=1, frame=lambda data: data):
    with path.open("wb") as file:
        file.write(struct.pack(f"{order}IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, link_type))
        for packet in packets(clean):
            data = frame(packet.data)
            file.write(
                struct.pack(f"{order}4I", *divmod(packet.micros, 10**6), *[len(data)] * 2) + data
            )
    return path


def rotated(clean, folder):
    """The names are in the wrong order, and the newest file is still empty."""
    folder.mkdir()
    converted(clean, folder / "part.pcap", "-c", "7")
    for number, path in enumerate(sorted(folder.iterdir())):
        path.rename(folder / f"log.pcap.{9 - number}")
    (folder / "log.pcap.0").touch()
    (folder / "README").write_text("notes")
    return folder


def gzipped(source, path):
    path.write_bytes(gzip.compress(source.read_bytes()))
    return path


CAPTURES = {
    "pcapng": lambda clean, path: converted(clean, path, "-F", "pcapng"),
    "nanoseconds": lambda clean, path: converted(clean, path, "-F", "nsecpcap"),
    "nanosecond pcapng": lambda clean, path: converted(
        converted(clean, path.with_name("first"), "-F", "nsecpcap"), path, "-F", "pcapng"
    ),
    "modified pcap": lambda clean, path: converted(clean, path, "-F", "modpcap"),
    "big-endian": lambda clean, path: rebuilt(clean, path, ">"),
    "cooked": lambda clean, path: rebuilt(clean, path, "<", 113, lambda f: bytes(14) + f[12:]),
    "cooked 2": lambda c, path: rebuilt(c, path, "<", 276, lambda f: f[12:14] + bytes(18) + f[14:]),
    "raw": lambda clean, path: rebuilt(clean, path, "<", 101, lambda frame: frame[14:]),
    "gzip": gzipped,
    "folder": rotated,
}


@pytest.fixture
def clean(tmp_path):
    return write_pcap(tmp_path / "clean.pcap", FRAMES)


@pytest.mark.parametrize("form", CAPTURES)
def test_a_capture_in_any_form(clean, form):
    assert [ip for _, ip in contents(clean)] == [frame[14:] for frame in FRAMES]
    assert contents(CAPTURES[form](clean, clean.with_name("other"))) == contents(clean)


@pytest.mark.parametrize("form", ["pcapng", "nanoseconds"])
def test_a_last_packet_cut_short_is_noted(clean, form, capsys):
    path = CAPTURES[form](clean, clean.with_name("other"))
    path.write_bytes(path.read_bytes()[:-10])
    assert contents(path) == contents(clean)[:-1]
    assert f"{path}: it is cut short" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: b"text\n", "not a pcap"),
        (lambda data: data[:32] + b"\xff\xff\xff\x7f" + data[36:], "damaged after packet 0"),
        (lambda data: gzip.compress(data)[:-40], "cut short"),
        (lambda data: b"\x28\xb5\x2f\xfd" + data, "zstd"),
    ],
)
def test_a_bad_capture_is_named(clean, spoil, cause):
    clean.write_bytes(spoil(clean.read_bytes()))
    with pytest.raises(SpillwayError, match=f"{clean}: .*{cause}"):
        contents(clean)


@pytest.mark.parametrize("form", ["pcapng", "big-endian", "gzip"])
def test_no_damage_ends_in_a_traceback(clean, form):
    path, random, whole = CAPTURES[form](clean, clean.with_name("other")), Random(1), 0
    original = path.read_bytes()
    for _ in range(300):
        data = bytearray(original)
        data[random.randrange(400)] = random.randrange(256)
        path.write_bytes(data)
        with suppress(SpillwayError):
            whole += len(contents(path)) == len(FRAMES)
    assert whole < 300


def test_a_loop_has_fresh_addresses_on_the_right_sides(tmp_path):
    frames = download(Talk(80, client="203.0.113.5", server="10.0.0.1"), 3000).frames
    home = HomeNet({"HOME_NET": "[203.0.113.0/24]"})
    recording = Recording(write_pcap(tmp_path / "real.pcap", frames), home.includes)
    looped = LoopedCapture(tmp_path / "lab.pcap", recording)
    looped.grow(3 * len(frames))
    replay = PcapFile(looped.path)
    openers = list(replay)[:: len(frames)]
    assert not len(misfits(replay))
    assert {(frame[26:28], frame[30:32]) for frame in openers} == {(b"\xc6\x12", b"\xc6\x13")}
    assert len({frame[26:34] for frame in openers}) == 3


@pytest.mark.parametrize(
    ("home", "inside", "outside"),
    [
        ("[10.0.0.0/8, !10.1.0.0/16]", "10.2.0.1", "10.1.0.1"),
        ("[$LAN,2001:db8::/32]", "2001:db8::1", "10.0.0.1"),
        ("[10.0.0.0/8,![$LAN,10.9.0.1-10.9.0.9]]", "10.9.0.10", "10.9.0.9"),
        ("!$LAN", "8.8.8.8", "192.168.1.1"),
        ("any", "10.0.0.1", "8.8.8.8"),
    ],
)
def test_home_net_as_suricata_writes_it(home, inside, outside):
    net = HomeNet({"HOME_NET": home, "LAN": "192.168.0.0/16"})
    assert net.includes(ip_address(inside).packed)
    assert not net.includes(ip_address(outside).packed)


def test_groups_of_addresses_move_into_the_lab():
    groups = lab_groups({"EXTERNAL_NET": "any", "DNS_SERVERS": "[10.0.0.53]"})
    assert list(groups.values()) == ["any", "$HOME_NET"]


@pytest.mark.parametrize("method", ["systematic", "stratified", "random"])
def test_a_sampler_keeps_its_share(method):
    chosen = Sampling(method, 0.25).choose(10_000)
    fours = {sum(chosen[at : at + 4]) for at in range(0, 10_000, 4)}
    assert sum(chosen) == pytest.approx(2500, rel=0.05)
    assert (fours == {1}) == (method != "random")
    assert all(chosen[::4]) == (method == "systematic")


@pytest.mark.parametrize("packing", ["file", "folder", "gztar", "xztar", "zip"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rules_in_any_form(tmp_path, packing, encoding):
    text = PROBES.read_text().partition("\n")[2].replace("(msg", "\\\n(msg")
    text += 'alert dns any any -> any any (msg:"set"; dns.query; '
    text += "dataset:isset,bad,type string,load bad.lst; sid:20;)\n"
    source = tmp_path / "set/rules"
    source.mkdir(parents=True)
    (source / "a.rules").write_text(text, encoding, newline="\r\n")
    (source / "bad.lst").write_text("eA==\n")
    (source / "LICENSE").write_text("no rule")
    if packing == "file":
        source /= "a.rules"
    elif packing != "folder":
        source = tmp_path / shutil.make_archive(tmp_path / "packed", packing, source.parent)
    gathered = gather([source], tmp_path / "out")
    assert gathered.read_bytes().startswith(b"alert tcp-pkt any any -> any any (msg")
    assert rules.messages([gathered]) == {**rules.messages([PROBES]), 20: "set"}
    assert sorted(path.name for path in gathered.parent.iterdir()) == ["bad.lst", gathered.name]


def test_bad_rules_are_named(tmp_path):
    (comments := tmp_path / "comments.rules").write_text(
        "# alert tcp any any -> any any (sid:1;)\n"
    )
    with tarfile.open(archive := tmp_path / "torn.tar", "w") as tarred:
        tarred.add(PROBES, "a.rules")
    archive.write_bytes(archive.read_bytes()[:2000])
    for path, cause in (
        (comments, "no active rule"),
        (archive, "archive"),
        (tmp_path / "x", "No such"),
    ):
        with pytest.raises(SpillwayError, match=f"{path}: .*{cause}"):
            gather([path], tmp_path / "out")
