"""The spool under a real sensor: shutdown, crashes, limits and bad disks."""

import os
import shutil
import signal
import struct
import subprocess
import time
import zlib
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
from spool_tools import blocks_of, exported, frames, is_subsequence, listed, spool, tshark

from spillway import rules
from spillway.cleanup import afterwards
from spillway.lab import Lab
from spillway.sensor import Sensor, Setup, run_offline
from spillway.traffic import Workload, generate

MB = 1 << 20
PACKETS = 10_000  # about 8 MB
# Half of this is less than PACKETS, so they page. It also holds them all, however slow the disk.
ROOMY = {"spool.memory": "14mb"}
FLOOD = 30_000
RATE = 20_000

# Costly packets and a CPU quota make the engine far slower than the gate on any machine.
SLOW = Setup(
    rules=[rules.MARKERS, rules.COSTLY],
    settings={"pcre.match-limit": 100_000_000},
    ring_size=2 * FLOOD,
).with_plugin(
    "page",
    capture_buffer="256kb",  # so that packets wait in the spool, not in the ring
    drain_timeout="0s",
    **{"quarantine.enabled": False, "spool.memory": "4mb"},
)


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    path = tmp_path_factory.mktemp("traffic") / "trace.pcap"
    return generate(path, FLOOD, Workload(costly=0.03)).path


@pytest.fixture
def rig(traffic, tmp_path):
    with Lab() as lab:
        yield Rig(lab, traffic, tmp_path)


class Rig:
    def __init__(self, lab, traffic, folder):
        self.lab, self.traffic, self.folder = lab, traffic, folder
        self.directory = folder / "spool"
        self.directory.mkdir()

    def sensor(self, settings=(), name="sensor", **changes):
        settings = {"spool.directory": self.directory, **dict(settings)}
        setup = replace(SLOW, **changes).with_plugin(**settings)
        return Sensor(setup, self.lab, self.folder / name)

    def overload(self, sensor, packets=PACKETS, watch=lambda: None):
        """Returns once the gate has had every packet, with the engine still throttled."""
        total = sensor.status()["packets.seen"] + packets
        sensor.throttle(0.1 if packets == PACKETS else 0.2)
        self.lab.send(self.traffic, [(RATE, packets / RATE)], poll=watch)
        return until(sensor, lambda status: watch() or status["packets.seen"] == total)

    def leave_files(self):
        with self.sensor(ROOMY) as sensor:
            self.overload(sensor)
            until(sensor, lambda status: status["spool.disk_used"] > MB)
            sensor.stop(signal.SIGKILL, check=False)
        return self.files()

    def files(self):
        return set(self.directory.glob("*.spool"))

    def size(self):
        total = 0
        for path in self.files():
            with suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    def sent(self):
        return frames(self.traffic)[:PACKETS]


def until(sensor, condition):
    deadline = time.monotonic() + 90
    while not condition(status := sensor.status()):
        assert time.monotonic() < deadline, status
        time.sleep(0.05)
    return status


def drain(sensor):
    sensor.throttle(None)
    return until(sensor, lambda status: status["packets.backlog"] == status["spool.disk_used"] == 0)


def balanced(result, packets=PACKETS):
    """The fates of the packets, from a last stats record that accounts for all of them."""
    for unit in "bytes", "packets":
        fates = {
            fate: result.stats[f"spillway.{unit}.{fate}"]
            for fate in ("inspected", "discarded", "lost", "backlog")
        }
        assert sum(fates.values()) == result.stats[f"spillway.{unit}.seen"]
    assert sum(fates.values()) == packets
    assert fates["inspected"] == result.stats["decoder.pkts"]
    return fates


@contextmanager
def small_filesystem(directory, size="8m"):
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "spool", directory], check=True)
    with afterwards("umount", directory):
        yield


@pytest.mark.parametrize("timeout", ["0s", "100ms"])
def test_sigterm_saves_exactly_what_was_not_inspected(rig, timeout):
    with rig.sensor({**ROOMY, "drain-timeout": timeout}) as sensor:
        rig.overload(sensor)
        result = sensor.stop()
    fates = balanced(result)
    assert fates["backlog"] > fates["lost"] == fates["discarded"] == 0
    assert f"{fates['backlog']} saved in the spool" in result.log
    assert {path.stat().st_mode & 0o777 for path in rig.directory.iterdir()} == {0o600}

    [run] = listed(rig.directory)
    assert (run["live"], run["packets"]) == (False, fates["backlog"])
    assert run["bytes"] == result.stats["spillway.bytes.backlog"]
    assert exported(rig.directory) == rig.sent()[fates["inspected"] :]
    capture = rig.directory.with_suffix(".pcapng")
    assert tshark(capture, "frame.interface_name") == [rig.lab.interface] * fates["backlog"]
    assert (
        run_offline(Setup(), capture, rig.folder / "again").stats["decoder.pkts"] == run["packets"]
    )


def test_the_bands_and_workers_of_auto_export_as_one_capture(rig):
    with rig.sensor({"mode": "auto", "spool.memory": "32mb"}, workers=2) as sensor:
        rig.overload(sensor)
        fates = balanced(sensor.stop())
    packets = exported(rig.directory)
    assert len(packets) == fates["backlog"] > 0
    assert is_subsequence(packets, rig.sent())


def test_by_default_sigterm_inspects_the_backlog(rig):
    settings = {key: value for key, value in SLOW.settings.items() if "drain" not in key}
    setup = replace(SLOW, settings=settings).with_plugin(
        **ROOMY, **{"spool.directory": rig.directory}
    )
    with Sensor(setup, rig.lab, rig.folder / "sensor") as sensor:
        rig.overload(sensor)
        until(sensor, lambda status: status["spool.bytes_written"] > 0)
        sensor.send_signal(signal.SIGTERM)
        sensor.throttle(None)
        assert balanced(sensor.stop())["inspected"] == PACKETS
    assert rig.files() == set()


def test_without_a_directory_the_remainder_is_lost(rig):
    with Sensor(SLOW.with_plugin(**{"spool.memory": "32mb"}), rig.lab, rig.folder) as sensor:
        rig.overload(sensor)
        result = sensor.stop()
    fates = balanced(result)
    assert fates["lost"] > fates["backlog"] == 0
    assert f"{fates['lost']} lost for want of a spool.directory" in result.log


def test_leftovers_of_a_crash_are_reported_and_kept_for_the_retention(rig):
    left, size = rig.leave_files(), rig.size()
    packets = exported(rig.directory)
    assert packets and is_subsequence(packets, rig.sent())
    with rig.sensor() as sensor:
        assert until(sensor, lambda status: status["spool.leftover_bytes"] == size)
        assert f"({len(left)} files, {size} bytes)" in sensor.stop().log
    assert exported(rig.directory) == packets

    for path in left:  # however long the start takes, they expire under the running sensor
        os.utime(path, (time.time() + 2,) * 2)
    with rig.sensor({"spool.retention": "1s"}) as sensor:
        until(sensor, lambda status: status["spool.leftover_bytes"] == 0)
        assert "deleted uninspected packets" in sensor.stop().log
    assert rig.files() == set()


def test_leftovers_give_way_and_max_size_holds(rig):
    left, sizes = rig.leave_files(), []
    with rig.sensor({"spool.max-size": "10mb"}) as sensor:
        assert rig.files() == left
        status = rig.overload(sensor, 2 * PACKETS, lambda: sizes.append(rig.size()))
        assert status["spool.leftover_bytes"] == 0
        result = sensor.stop()
    assert not rig.files() & left
    assert 9 * MB < max(*sizes, rig.size()) <= 10 * MB
    fates = balanced(result, 2 * PACKETS)
    assert fates["discarded"] > 0
    assert len(exported(rig.directory)) == fates["backlog"]


def test_a_live_run_is_safe_from_purge_and_from_a_second_sensor(rig):
    with rig.sensor(ROOMY) as first, rig.sensor({"spool.memory": "32mb"}, "second") as second:
        second.throttle(0.2)
        rig.overload(first)
        first.send_signal(signal.SIGSTOP)
        status = until(second, lambda status: status["packets.seen"] == PACKETS)
        assert status["packets.backlog"] > status["spool.bytes_written"] == 0
        assert "in use by another process" in second.stop().log

        assert [run["live"] for run in listed(rig.directory)] == [True]
        files = rig.files()
        spool("purge", rig.directory)
        assert rig.files() == files
        first.send_signal(signal.SIGCONT)
        drain(first)
        assert balanced(first.stop())["inspected"] == PACKETS


def test_a_full_filesystem_sheds_and_the_spool_comes_back(rig):
    free = []

    def watch():
        free.append(shutil.disk_usage(rig.directory).free)

    with small_filesystem(rig.directory), rig.sensor(ROOMY) as sensor:
        assert rig.overload(sensor, FLOOD, watch)["reason.spool_full"] > 0
        assert 8 * MB // 10 <= min(free) < MB
        drain(sensor)
        assert rig.files() == set()
        # The same flows come again, and those that were cut resume only once it is calm.
        before = until(sensor, lambda status: status["step"] == 1)
        rig.overload(sensor)
        until(sensor, lambda status: status["spool.disk_used"] > 0)
        after = drain(sensor)
        result = sensor.stop()
    assert after["spool.bytes_written"] > before["spool.bytes_written"]
    assert after["packets.discarded"] == before["packets.discarded"]
    assert result.log.count("cannot write to the spool") == 1
    assert balanced(result, FLOOD + PACKETS)["lost"] == 0


def test_a_filesystem_that_states_no_size_is_not_full(rig):
    with small_filesystem(rig.directory, size="0"), rig.sensor(ROOMY) as sensor:
        assert shutil.disk_usage(rig.directory).total == 0
        rig.overload(sensor)
        fates = balanced(sensor.stop())
    assert fates["backlog"] > fates["lost"] == 0


def test_the_write_rate_is_capped(rig):
    with rig.sensor({"spool.write-rate": "256kb"}) as sensor:
        start = time.monotonic()
        rig.overload(sensor, 2 * PACKETS)
        status = until(sensor, lambda status: status["spool.bytes_written"] > MB / 4)
        one_block_early = 128 << 10
        assert status["spool.bytes_written"] < (time.monotonic() - start) * MB / 4 + one_block_early
        assert balanced(sensor.stop(), 2 * PACKETS)["discarded"] > 0


@pytest.mark.parametrize("harm", ["truncate", "corrupt"])
def test_files_harmed_under_a_sensor_count_as_lost(rig, harm):
    with rig.sensor(ROOMY) as sensor:
        rig.overload(sensor)
        until(sensor, lambda status: status["spool.disk_used"] > MB)
        sensor.send_signal(signal.SIGSTOP)
        for path in rig.files():
            with path.open("r+b") as file:
                if harm == "truncate":
                    file.truncate(1000)
                for offset in range(200, path.stat().st_size, 100_000):
                    os.pwrite(file.fileno(), b"damage", offset)
        sensor.send_signal(signal.SIGCONT)
        assert drain(sensor)["spool.disk_errors"] > 0
        result = sensor.stop()
    fates = balanced(result)
    assert fates["lost"] > 0 and fates["inspected"] > 0
    assert result.log.count("cannot read the spool") == 1
    assert rig.files() == set()


def test_a_class_kept_off_the_disk_is_nowhere_in_the_files(rig):
    secret = b"spillway-costly:"  # in UDP packets only
    assert any(secret in frame for frame in rig.sent())
    settings = {"classes.0.filter": "udp", "classes.0.disk": False, **ROOMY}
    with rig.sensor(settings) as sensor:
        rig.overload(sensor)
        fates = balanced(sensor.stop())
    assert fates["lost"] > 0
    assert len(exported(rig.directory)) == fates["backlog"] > 0
    assert not any(secret in path.read_bytes() for path in rig.files())


def test_a_folder_that_is_made_again_is_used_again(rig):
    with rig.sensor(ROOMY) as sensor:
        shutil.rmtree(rig.directory)
        rig.directory.mkdir()
        rig.overload(sensor)
        fates = balanced(sensor.stop())
    assert len(exported(rig.directory)) == fates["backlog"] > fates["lost"] == 0


def test_the_index_finds_each_flow_by_a_key_that_any_program_can_work_out(rig):
    with rig.sensor({**ROOMY, "mode": "auto"}) as sensor:
        rig.overload(sensor)
        sensor.stop()
    checked = 0
    for found in (each for path in rig.files() for each in blocks_of(path)):
        data = found.path.read_bytes()[found.offset :][: found.header.end]
        for key, offset in struct.iter_unpack("<II", data[found.header.mark :]):
            frame = data[offset + 64 :]
            if key == 0 or data[offset + 63] or frame[12:15] != b"\x08\x00\x45":
                continue
            ports = struct.unpack_from(">HH", frame, 34)
            (low, first), (high, second) = sorted(
                zip((frame[26:30], frame[30:34]), ports, strict=True)
            )
            assert key == zlib.crc32(struct.pack("<16s16sHHI", low, high, first, second, frame[23]))
            checked += 1
    assert checked > 100
