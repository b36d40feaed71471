"""`spillway spool`, on a released spool and on blocks built from the format's description."""

import fcntl
import hashlib
import os
import shutil
import struct
import subprocess
import sys
import time
import tracemalloc
from contextlib import contextmanager

import pytest
from crc32c import crc32c
from hypothesis import given, settings
from hypothesis import strategies as st
from spool_tools import VERSION_1, exported, frames, listed, spool, tshark

from spillway.sensor import Setup, run_offline
from spillway.spool.folder import find_runs
from spillway.spool.merge import merge
from spillway.spool.survey import Survey

OLD, NEW = "1700000000-0000000a", "1700000100-0000000b"
seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def record(timestamp, order, frame, link=1, flags=0):
    fields = struct.pack("<IIq12xH25xB", len(frame), order, timestamp, link, flags)
    return fields + frame + bytes(-len(frame) % 8)


def block(*records, inspected=0, interface=b"eth0", version=1):
    start, body = 128 + sum(map(len, records[:inspected])), b"".join(records)
    checked = struct.pack("<II40x64s", start, 128 + len(body), interface) + body
    data = b"SPILLWAY" + struct.pack("<II", version, crc32c(checked)) + checked
    return data + bytes(-len(data) % 4096)


def store(directory, *blocks, run=OLD, number=0):
    path = directory / f"{run}-{number:08}.spool"
    path.write_bytes(b"".join(blocks))
    return path


@contextmanager
def scan(directory):
    [run] = find_runs(directory)
    with Survey(None) as found:
        found.add(run)
        yield [summary.block for summary in found.backlog], found


def read(directory):
    with scan(directory) as (blocks, found):
        return [packet.data for packet in merge(blocks, found.load)], found.damage


@pytest.fixture
def directory(tmp_path):
    (path := tmp_path / "spool").mkdir()
    return path


def test_a_version_1_spool_opens_whole(directory):
    shutil.copytree(VERSION_1, directory, dirs_exist_ok=True)
    [run] = listed(directory)
    assert (run["packets"], run["bytes"], run["damage"]) == (155, 48073, [])
    assert (run["interfaces"], run["link_types"], run["live"]) == (["spillway-rx"], [1], False)
    assert run["earliest"] == "2026-12-25T06:26:20.194689+00:00"
    # Of the frames as they were sent.
    digest = "5a526c815ad5bcb5b9eeeb25c671ff9cac9a1d8fb35cb291a80bf3b8c6af3450"
    assert hashlib.sha256(b"".join(exported(directory))).hexdigest() == digest
    assert run["run"] in spool("list", directory).stdout.decode()


def test_export_merges_by_time_then_order_across_its_wrap(directory):
    last = 2**32 - 1
    store(directory, block(record(7, 0, b"c"), record(9, 3, b"e")), bytes(4096))
    store(directory, block(record(5, last - 1, b"a"), record(7, last, b"b")), number=1)
    store(directory, block(record(0, 1, b"", flags=1), record(8, 2, b"d")), number=2)
    assert exported(directory) == [b"a", b"b", b"c", b"d", b"e"]


@pytest.mark.parametrize("inspected", [(0, 1), (1, 0), (1, 1)])
def test_of_a_block_stored_twice_only_the_remainder_counts(directory, inspected):
    records = record(1, 0, b"a"), record(2, 1, b"b")
    store(directory, *(block(*records, inspected=count) for count in inspected))
    assert read(directory) == ([b"b"], [])


def test_tshark_and_suricata_read_several_interfaces(directory, tmp_path):
    time = 1_700_000_000_000_001
    store(directory, block(record(time + 1, 0, bytes(60))))
    store(directory, block(record(time, 0, bytes(61)), interface=b"eth1"), run=NEW)
    (capture := tmp_path / "out.pcapng").write_bytes(spool("export", directory, "-o", "-").stdout)
    assert tshark(capture, "frame.interface_name") == ["eth1", "eth0"]
    assert tshark(capture, "frame.time_epoch") == ["1700000000.000001000", "1700000000.000002000"]
    assert run_offline(Setup(), capture, tmp_path / "run").stats["decoder.bytes"] == 121
    assert exported(directory, "--run", NEW) == [bytes(61)]


def test_link_types_are_exported_one_at_a_time(directory):
    store(directory, block(record(1, 0, b"ethernet"), record(2, 1, b"raw", link=101)))
    assert "--link-type" in spool("export", directory, "-o", "-", status=1).stderr
    assert exported(directory, "--link-type", 101) == [b"raw"]


def test_output_is_private_and_not_overwritten_unasked(directory, tmp_path):
    source = store(directory, block(record(1, 0, b"a")))
    spool("export", directory, "-o", capture := tmp_path / "out.pcapng")
    assert capture.stat().st_mode & 0o777 == 0o600
    capture.write_text("precious")
    capture.chmod(0o644)
    assert "--force" in spool("export", directory, "-o", capture, status=1).stderr
    assert capture.read_text() == "precious"
    spool("export", directory, "-o", source, "--force", status=1)
    spool("export", directory, "-o", capture, "--force")
    assert (frames(capture), capture.stat().st_mode & 0o777) == ([b"a"], 0o600)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (block(record(2, 1, b"b"), version=3), "format version 3"),
        (block(record(2, 1, b"frame")).replace(b"frame", b"flame"), "wrong checksum"),
        (block(record(2, 1, bytes(64))[:-8]), "overruns"),
        (b"x" * 8192, "no block header"),
    ],
    ids=["version", "checksum", "record", "noise"],
)
def test_damage_is_named_and_the_rest_is_exported(directory, bad, cause):
    path = store(directory, block(record(1, 0, b"a")), bad, block(record(3, 2, b"c")))
    [damage] = listed(directory)[0]["damage"]
    assert str(path) in damage and cause in damage
    assert damage in spool("export", directory, "-o", "-", status=1).stderr
    assert exported(directory, status=1) == [b"a", b"c"]


def test_a_missing_folder_or_permission_is_explained(directory):
    missing = directory / "missing"
    assert f"{missing}: No such file" in spool("purge", missing, status=1).stderr
    (path := store(directory, block(record(1, 0, b"a")))).chmod(0)
    powerless = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    complaint = spool("list", directory, status=1, prefix=powerless).stderr
    assert f"{path}: Permission denied" in complaint


def test_names_cannot_steer_a_terminal(directory):
    store(directory, block(record(1, 0, b"a"), interface=b"\x1b[2J\xc2\x9b\xff"))
    assert rb"\x1b[2J\x9b\xff" in spool("list", directory).stdout


def test_purge_takes_only_what_is_asked_and_the_spools_own(directory):
    old, recent, other = store(directory), store(directory, number=1), store(directory, run=NEW)
    foreign = {directory / "notes.spool", directory / f"{OLD}-00000009.spool"}
    (directory / "notes.spool").touch()
    (directory / f"{OLD}-00000009.spool").symlink_to("notes.spool")
    os.utime(old, (time.time() - 7200,) * 2)
    spool("purge", directory, "--older-than", "1h")
    assert set(directory.iterdir()) == {recent, other, *foreign}
    spool("purge", directory, "--run", NEW)
    assert "no run" in spool("purge", directory, "--run", NEW, status=1).stderr
    assert set(directory.iterdir()) == {recent, *foreign}
    spool("purge", directory)
    assert set(directory.iterdir()) == foreign


@pytest.mark.parametrize(("name", "kept"), [(NEW, [NEW]), ("", [OLD, NEW])])
def test_a_held_lock_protects_the_run_it_names_or_else_all(directory, name, kept):
    store(directory)
    store(directory, run=NEW)
    (directory / "lock").write_text(name)
    with (directory / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "is live" in spool("purge", directory, "--run", NEW, status=1).stderr
        spool("purge", directory)
        assert [(run["run"], run["live"]) for run in listed(directory)] == [(r, True) for r in kept]
    spool("purge", directory)
    assert listed(directory) == []


def test_blocks_inspected_during_an_export_are_not_damage(directory):
    first, second = block(record(1, 0, b"a")), block(record(2, 1, b"b"))
    store(directory, first, second)
    drained = store(directory, block(record(3, 2, b"c")), number=1)
    with scan(directory) as (blocks, found):
        store(directory, bytes(len(first)), second)
        drained.unlink()
        assert [packet.data for packet in merge(blocks, found.load)] == [b"b", b"c"]
    assert found.damage == []


def test_memory_does_not_grow_with_the_spool(directory):
    store(directory, *(block(record(1, order, bytes(60_000))) for order in range(300)))
    tracemalloc.start()
    try:
        with scan(directory) as (blocks, found):
            assert sum(1 for _ in merge(blocks, found.load)) == 300
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_the_command_does_not_load_the_lab():
    check = "import sys, spillway.cli; sys.exit(bool({'numpy', 'scapy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


FRAMES = [bytes([n]) * size for n, size in enumerate([5000, 64, 9000, 3912, 104], 1)]
BLOCKS = [block(record(n, n, frame)) for n, frame in enumerate(FRAMES)]
WHOLE = b"".join(BLOCKS)
SPANS = [
    range(start := WHOLE.index(data), start + 128 + 56 + len(frame))
    for data, frame in zip(BLOCKS, FRAMES, strict=True)
]
positions = st.integers(0, len(WHOLE) - 1) | st.builds(
    lambda span, offset: span.start + offset, st.sampled_from(SPANS), st.integers(0, 30)
)


@seeded
@given(size=positions)
def test_a_file_cut_anywhere_gives_its_whole_blocks(tmp_path_factory, size):
    store(directory := tmp_path_factory.mktemp("cut"), WHOLE[:size])
    whole = [frame for frame, span in zip(FRAMES, SPANS, strict=True) if span.stop <= size]
    assert read(directory) == (whole, [])


@seeded
@given(flips=st.dictionaries(positions, st.integers(1, 255), min_size=1, max_size=4))
def test_corruption_costs_exactly_the_blocks_it_hits(tmp_path_factory, flips):
    data = bytearray(WHOLE)
    for position, bits in flips.items():
        data[position] ^= bits
    store(directory := tmp_path_factory.mktemp("corrupt"), data)
    hit = [any(position in span for position in flips) for span in SPANS]
    packets, damage = read(directory)
    assert packets == [frame for frame, bad in zip(FRAMES, hit, strict=True) if not bad]
    assert len(damage) <= sum(hit)
    # Only in the last block can a wrong size pass for a torn tail.
    assert damage or hit[-1] or not any(hit)


def test_libpcap_reads_an_export_of_two_raw_ip_interfaces(directory, tmp_path):
    packet = bytes.fromhex("450000140000000040110000c6120001c6130001")
    store(
        directory, *(block(record(n, n, packet, link=101), interface=b"tun%d" % n) for n in (1, 2))
    )
    spool("export", directory, "-o", capture := tmp_path / "left.pcapng")
    assert run_offline(Setup(), capture, tmp_path / "run").stats["decoder.pkts"] == 2
