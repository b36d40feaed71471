"""Captures and rules in the forms that people have give the clean file's result, or a reason."""

import argparse
import bz2
import gzip
import lzma
import shutil
import struct
import subprocess
import tarfile
import time
import zipfile
from contextlib import suppress
from ipaddress import ip_address
from random import Random

import pytest
from probes import PROBES, download
from wire import IPV6, Talk, write_pcap

from spillway import rules
from spillway.errors import SpillwayError
from spillway.inputs import archives, failed_rules, installation
from spillway.inputs.capture_sets import CaptureSet
from spillway.inputs.captures import packets
from spillway.inputs.networks import HomeNet, lab_groups
from spillway.inputs.rulesets import gather
from spillway.lab.sender import misfits
from spillway.measure.sampling import Sampling
from spillway.offline.engine import Engine
from spillway.sensor import Setup, run_offline
from spillway.traffic.links import ip_packet
from spillway.traffic.looped import LoopedCapture, Recording
from spillway.traffic.pcap import PcapFile

FRAMES = download(Talk(80), 3000).close().frames + download(Talk(80, **IPV6), 3000).frames


def contents(*sources):
    return [(each.micros, ip_packet(each)) for each in CaptureSet(sources, sources[0].parent)]


def piped(*command):
    return lambda data: subprocess.run(command, input=data, capture_output=True, check=True).stdout


COMPRESSIONS = {
    "gzip": gzip.compress,
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "zstd": piped("zstd"),
    "lz4": piped("lz4"),
}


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


def rewritten(change, suffix=""):
    def write(source, path):
        (path := path.with_suffix(suffix)).write_bytes(change(source.read_bytes()))
        return path

    return write


def mixed(clean, path):
    """Interfaces of two link types, which libpcap refuses."""
    raw = CAPTURES["raw"](clean, path.with_name("raw"))
    parts = path.with_name("first"), path.with_name("rest")
    subprocess.run(["editcap", "-r", clean, parts[0], "1-5"], check=True)
    subprocess.run(["editcap", raw, parts[1], "1-5"], check=True)
    subprocess.run(["mergecap", "-a", "-w", path, *parts], check=True)
    return path


def packed(kind):
    return lambda clean, path: path.parent / shutil.make_archive(path, kind, rotated(clean, path))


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
    "mixed pcapng": mixed,
    **{name: rewritten(compress) for name, compress in COMPRESSIONS.items()},
    "plain, named .gz": rewritten(bytes, ".gz"),
    "zip": packed("zip"),
    "tar.gz": packed("gztar"),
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


@pytest.mark.parametrize("form", COMPRESSIONS)
def test_a_compressed_capture_is_read_up_to_a_cut(clean, form, capsys):
    """In two frames, as a log that is appended to has them, since a cut block may yield nothing."""
    data, compress, whole = clean.read_bytes(), COMPRESSIONS[form], contents(clean)
    (plain := clean.with_name("plain")).write_bytes(data[:5000])
    clean.write_bytes(compress(data[:5000]) + compress(data[5000:])[:20])
    assert whole[:5] == contents(clean)[:5]
    assert contents(clean) == contents(plain)
    assert f"{clean}: it is cut short after packet" in capsys.readouterr().err


def test_several_captures_are_read_once_each_in_time_order(clean):
    folder = rotated(clean, clean.with_name("logs"))
    files = sorted(folder.glob("log.*"))
    assert contents(*files, files[1], folder) == contents(clean)
    with pytest.raises(SpillwayError, match=r"absent\.pcap: No such file"):
        contents(clean, clean.with_name("absent.pcap"))


def test_a_short_snap_length_is_warned_of(clean):
    def warnings(path):
        captures = CaptureSet([path], path.parent)
        assert len(list(captures)) == len(FRAMES)
        return list(captures.warnings())

    [warning] = warnings(converted(clean, clean.with_name("short"), "-s", "96"))
    assert warning.startswith(f"{sum(len(frame) > 96 for frame in FRAMES)} of {len(FRAMES)} ")
    assert "snap length of 96 bytes" in warning
    assert warnings(clean) == []


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: b"text\n", "not a pcap"),
        (lambda data: data[:32] + b"\xff\xff\xff\x7f" + data[36:], "damaged after packet 0"),
        (lambda data: gzip.compress(data)[:-8] + bytes(8), "damaged"),
        (lambda data: b"\x28\xb5\x2f\xfd" + data, "damaged"),
        (lambda data: b"\x04\x22\x4d\x18" + data, "damaged"),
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
    captures = CaptureSet([write_pcap(tmp_path / "real.pcap", frames)], tmp_path)
    looped = LoopedCapture(tmp_path / "lab.pcap", Recording(captures, home.includes))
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


@pytest.mark.parametrize("form", COMPRESSIONS)
def test_compressed_rules_are_read_whole_or_refused(tmp_path, form):
    compress = COMPRESSIONS[form]
    (inner := tmp_path / "a.rules.gz").write_bytes(compress(PROBES.read_bytes()))
    with tarfile.open(archive := tmp_path / "set", "w") as tarred:
        tarred.add(inner, "rules/a.rules.gz")
    archive.write_bytes(compress(archive.read_bytes()))
    for source in inner, archive:
        assert rules.messages([gather([source], tmp_path / "out")]) == rules.messages([PROBES])
    inner.write_bytes(inner.read_bytes()[:-20])
    with pytest.raises(SpillwayError, match=f"{inner}: .*cut short"):
        gather([inner], tmp_path / "out")


def test_rules_that_fail_to_load_are_traced_to_their_files(tmp_path, clean, capsys):
    (folder := tmp_path / "set").mkdir()
    (folder / "a.rules").write_bytes(
        b"# two lines\r\nalert tcp any any -> any any \\\r\n (sid:1;)\r\n"
        b'alert tcp any any -> any any (msg:"caf\xe9"; sid:2;)\r\n'
        b"  alert tcp any any -> any any (sid:3;)"
    )
    (folder / "b.rules").write_text("alert tcp any any -> any any (bad; sid:4;)\nno rule\n")
    archive = tmp_path / shutil.make_archive(folder, "zip", folder)
    result = run_offline(
        Setup(rules=[gather([archive], tmp_path / "out")]), clean, tmp_path / "run"
    )
    a, b = f"{archive}/a.rules", f"{archive}/b.rules"
    assert failed_rules.describe(result.rules_failed, result.failed_rules) == (
        f"3 rule(s) failed to load: sid 2 ({a}, line 4), sid 4 ({b}, line 1), {b}, line 2"
    )
    assert f"{a}: Suricata skips rules that are indented, such as that at line 5" in (
        capsys.readouterr().err
    )


def test_the_engine_of_replay_and_hunt_names_them_too(tmp_path, capsys):
    (bad := tmp_path / "bad.rules").write_text("alert tcp any any -> any any (bad; sid:99;)")
    named = f"1 rule(s) failed to load: sid 99 ({bad}, line 1)"
    options = argparse.Namespace(suricata=None, config=None, rules=[PROBES, bad], set=[])
    suricata = installation.find(options, tmp_path)
    with Engine(suricata, options, tmp_path / "some", {}):
        assert named in capsys.readouterr().err
    options.rules = [bad]
    with pytest.raises(SpillwayError) as caught, Engine(suricata, options, tmp_path / "none", {}):
        pass
    assert named in str(caught.value)


def test_a_file_of_comments_is_judged_quickly_and_spoils_no_other(tmp_path):
    (off := tmp_path / "off.rules").write_text("# alert ip any any -> any any (sid:1;)\n" * 100_000)
    start = time.process_time()
    with pytest.raises(SpillwayError, match="no active rule"):
        gather([off], tmp_path / "out")
    assert time.process_time() - start < 2
    assert rules.messages([gather([off, PROBES], tmp_path / "out")]) == rules.messages([PROBES])


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_limited_in_all_and_not_for_each_member(tmp_path, kind):
    (folder := tmp_path / "set").mkdir()
    for name in "abc":
        (folder / name).write_bytes(bytes(1024))
    archive = tmp_path / shutil.make_archive(folder, kind, folder)
    assert len(archives.unpack(archive, tmp_path / "fits", 3072)) == 3
    with pytest.raises(SpillwayError, match=f"{archive}: it unpacks to over 2 kB"):
        archives.unpack(archive, tmp_path / "full", 2048)


def test_an_archive_of_too_many_members_is_refused_unopened(tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "many.zip", "w") as zipped:
        for number in range(archives.MOST_MEMBERS + 1):
            zipped.writestr(f"{number}.rules", b"")
    with pytest.raises(SpillwayError, match="over 10,000 members"):
        archives.unpack(archive, tmp_path / "out", 1)
    assert not (tmp_path / "out").exists()


def test_an_archive_writes_only_plain_files_into_its_folder(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path)
    with tarfile.open(archive := tmp_path / "odd.tar", "w") as tarred:
        tarred.add(link, "link")
        for name in "link/a", "../b", "__MACOSX/._c":
            tarred.add(PROBES, name)
    out = tmp_path / "out"
    assert archives.unpack(archive, out, 1 << 20) == [out / "link/a", out / "b"]
    assert sorted(tmp_path.iterdir()) == [link, archive, out]


def test_a_configuration_is_copied_with_its_long_and_foreign_values(tmp_path, capsys):
    def found(config):
        return installation.find(argparse.Namespace(suricata=None, config=config), tmp_path)

    (config := tmp_path / "own.yaml").write_text(
        f"%YAML 1.1\n---\nrule-files: [{PROBES}, absent.rules]\nspillway:\n  classes:\n"
        "    - filter: |-\n        port 53 or\n        port 80\n"
        "      name: Gen\u00e8ve \U0001f3d4\n"
    )
    suricata = found(config)
    copy, _ = suricata.write_copy(tmp_path, suricata.listed_rules(), {})
    assert found(copy).setting("spillway.classes.0") == {
        "filter": "port 53 or\nport 80",
        "name": "Gen\u00e8ve \U0001f3d4",
    }
    assert "absent.rules: rule-files names it" in capsys.readouterr().err
