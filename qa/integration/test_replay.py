"""`spillway replay`: the sensor's log and the replay's together are what stock logs."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from command import spillway
from evidence import alerts, client_port, notices, seconds, totals
from offline import (
    RULES,
    SECRET,
    folder,
    logged,
    replay,
    run_until_killed,
    stateful_talks,
    write_key,
)
from overload import FRONT_ENDS, ballast, behind, running
from probes import DOWNLOAD, STREAM
from simulated import RATE, slow
from spool_tools import VERSION_1, blocks_of, listed, spool
from wire import Talk, filler, interleave, write_pcap

from spillway.offline import delivery
from spillway.replay.backlog import Backlog
from spillway.replay.command import remove_run
from spillway.rules import COSTLY
from spillway.sensor import Setup, run_offline
from spillway.spool.folder import find_runs
from spillway.spool.survey import Survey

EVE = "alert", "http", "flow"
STOCK = Setup(rules=RULES, eve=EVE)
STOPS = {"drain-timeout": "0s", "triage.enabled": False}


def traffic():
    groups = [interleave(*(talk.frames for talk in stateful_talks(30))) for _ in range(8)]
    return [frame for group in groups for frame in group]


def transactions(result):
    return Counter((client_port(e), e["http"]["url"]) for e in result.events("http"))


def stop_with_backlog(work, frames, mode=None, stock=STOCK, **settings):
    pcap = write_pcap(work / "traffic.pcap", frames, gap=1 / RATE)
    directory = folder(work, "spool")
    setup = slow(stock, mode, **{**STOPS, "spool.directory": directory, **settings})
    live = run_offline(setup, pcap, work / "live")
    assert live.stats["spillway.packets.backlog"] > 0
    return directory, live, run_offline(stock, pcap, work / "stock")


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    return stop_with_backlog(tmp_path_factory.mktemp("stopped"), traffic())


@pytest.fixture
def leftovers(stopped, tmp_path):
    return Path(shutil.copytree(stopped[0], tmp_path / "spool"))


def assert_as_stock(both, stock):
    assert alerts(both) == alerts(stock)
    assert transactions(both) == transactions(stock)


def test_each_event_is_logged_once_and_a_second_replay_adds_nothing(stopped, leftovers, tmp_path):
    _, live, stock = stopped
    log = Path(shutil.copy(live.folder / "eve.json", tmp_path / "sensor.json"))
    done = replay(leftovers, "--out", tmp_path / "out", "--append", log)
    late = logged(tmp_path / "out/eve.json")
    assert done.stderr == ""
    assert len(late.alerts) > len(stock.alerts) / 3
    assert_as_stock(logged(log), stock)
    assert totals(logged(log)) == totals(stock)
    assert all(
        seconds(e["spillway"]["inspected_at"]) > seconds(e["timestamp"]) for e in late.alerts
    )
    [summary] = notices(late, "replayed")
    assert summary["spillway"]["packets"] == live.stats["spillway.packets.backlog"]
    assert [path.name for path in leftovers.iterdir()] == ["lock"]

    before = log.read_bytes()
    assert (
        "nothing to replay" in replay(leftovers, "--out", tmp_path / "out", "--append", log).stdout
    )
    assert log.read_bytes() == before
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["eve.json"]


@pytest.mark.parametrize(
    "settings", [{"mode": "page"}, {"spool.memory": "4mb"}], ids=["page", "paged-out"]
)
def test_so_it_is_in_arrival_order_and_from_a_disk_that_was_in_use(settings, tmp_path):
    directory, live, stock = stop_with_backlog(tmp_path, traffic(), **settings)
    replay(directory, "--out", tmp_path / "out")
    both = logged(live.folder / "eve.json", tmp_path / "out/eve.json")
    assert_as_stock(both, stock)
    assert totals(both) == totals(stock)


def test_a_flow_that_the_engine_had_beyond_its_context_goes_on_after_the_hole(tmp_path):
    talk = Talk(80).ask(b"GET /probe-setter HTTP/1.1\r\n\r\n")
    talk.answer(b"HTTP/1.1 200 OK\r\nContent-Length: 900000\r\n\r\n" + filler(880_000))
    talk.answer(filler(10_000, b"probe-tester")).answer(filler(10_000, b"probe-stream")).close()
    # Stock ignores a flow whose handshake it missed, and so must the replay.
    unopened = stateful_talks(1)[0].frames[3:]
    sent = talk.frames + unopened
    directory, live, stock = stop_with_backlog(tmp_path, sent, **{"spool.context": "8kb"})
    assert live.alerts == []
    assert "1 flow(s) lacked a part" in replay(directory, "--out", tmp_path / "out").stderr
    assert alerts(logged(tmp_path / "out/eve.json")) == alerts(stock)
    assert {sid for _, sid in alerts(stock)} == {STREAM, 21}


def test_a_sensor_that_checks_no_checksums_is_replayed_so(tmp_path):
    sent = [frame[:50] + b"\xba\xad" + frame[52:] for frame in traffic()]
    lenient = replace(STOCK, settings={"stream.checksum-validation": False})
    directory, live, stock = stop_with_backlog(tmp_path, sent, stock=lenient)
    replay(directory, "--out", tmp_path / "out")
    assert len(stock.alerts) > len(live.alerts)
    assert_as_stock(logged(live.folder / "eve.json", tmp_path / "out/eve.json"), stock)


def test_files_that_a_sensor_deletes_meanwhile_are_still_read(leftovers):
    [run] = find_runs(leftovers)
    with Survey(None) as survey:
        backlog = Backlog(run, survey)

        def packets():
            return [list(backlog.stream(part, True, int)) for part in backlog.parts]

        before = packets()
        shutil.rmtree(leftovers)
        assert packets() == before
        assert sum(map(len, before)) > backlog.packets


def test_a_spool_of_the_first_release_is_replayed(tmp_path):
    directory = Path(shutil.copytree(VERSION_1, tmp_path / "spool"))
    [run] = listed(directory)
    done = replay(directory, "--out", tmp_path / "out")
    assert f"inspected {run['packets']:,} packets" in done.stdout
    events = logged(tmp_path / "out/eve.json").events("flow")
    assert {event["in_iface"] for event in events} == set(run["interfaces"])
    assert listed(directory) == []


class KilledError(Exception):
    pass


def test_a_replay_may_die_at_any_step_of_its_delivery(leftovers, tmp_path, monkeypatch):
    [run] = [found["run"] for found in listed(leftovers)]
    lines = [b'{"late":%d}\n' % (number // 2) for number in range(300)]
    steps = [(os, "fsync"), (Path, "replace"), (Path, "unlink"), (delivery, "islice")]
    for fatal in range(1000):
        work = folder(tmp_path, f"try-{fatal}")
        directory = folder(work, "spool")
        for path in leftovers.iterdir():
            (directory / path.name).touch()
        logs, calls = [work / "first.json", work / "second.json"], iter(range(10_000))
        for log in logs:
            log.write_bytes(b'{"early":0}\n')
        receipt = directory / f"{run}.receipt"
        what = receipt, work / "staged", lines, logs, {"damaged": []}, remove_run

        def dying(function, calls=calls, fatal=fatal):
            def call(*arguments, **options):
                if next(calls) >= fatal:
                    raise KilledError
                return function(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for owner, name in steps:
                patch.setattr(owner, name, dying(getattr(owner, name)))
            try:
                delivery.deliver(*what)
                break
            except KilledError:
                pass
        with logs[0].open("ab") as sensor:
            sensor.write(b'{"sensor":1}\n')
        rotated = logs[1].rename(work / "second.json.1")
        logs[1].touch()
        delivery.finish_earlier(receipt, remove_run)
        if any(directory.glob("*.spool")):
            delivery.deliver(*what)
        for written in logs[0].read_bytes(), rotated.read_bytes() + logs[1].read_bytes():
            assert [line for line in written.splitlines(True) if b"late" in line] == lines, fatal
        assert [path.name for path in directory.iterdir()] == ["lock"], fatal
    assert 20 < fatal < 999


@pytest.mark.parametrize("finished", [True, False], ids=["being written", "torn by a crash"])
def test_a_delivery_meets_half_a_line(tmp_path, monkeypatch, finished):
    log = tmp_path / "eve.json"
    log.write_bytes(b'{"early":0}\n')

    def write(text):
        with log.open("ab") as sensor:
            sensor.write(text)

    write(b'{"sensor"')
    if finished:
        monkeypatch.setattr(delivery.time, "sleep", lambda _: write(b":1}\n"))
    late = [b'{"late":2}\n']
    delivery.deliver(tmp_path / "receipt", tmp_path / "staged", late, [log], {}, lambda *_: None)
    middle = b'{"sensor":1}\n' if finished else b'{"sensor"\n'
    assert log.read_bytes().splitlines(True) == [b'{"early":0}\n', middle, *late]


def test_nothing_is_removed_unless_suricata_has_read_it(leftovers, tmp_path):
    before = sorted(leftovers.iterdir())
    out = "--out", tmp_path / "out"
    assert "Suricata ended" in replay(leftovers, *out, "--set", "mpm-algo=x", status=1).stderr
    assert "no log" in replay(leftovers, "--append", tmp_path / "absent.json", status=1).stderr
    assert "--out DIR" in replay(leftovers, status=1).stderr
    fcntl.flock(other := os.open(leftovers, os.O_RDONLY), fcntl.LOCK_EX)
    assert "another replay" in replay(leftovers, *out, status=1).stderr
    os.close(other)
    assert sorted(leftovers.iterdir()) == before


def test_a_damaged_block_is_named_and_kept_and_the_rest_is_replayed(leftovers, tmp_path):
    largest = max(leftovers.glob("*.spool"), key=lambda path: path.stat().st_size)
    with largest.open("r+b") as file:
        file.seek(1000)
        file.write(b"damage")
    assert "wrong checksum" in replay(leftovers, "--out", tmp_path / "out", status=1).stderr
    late = logged(tmp_path / "out/eve.json")
    assert late.alerts
    assert notices(late, "replayed")[0]["spillway"]["damaged_blocks"] == 1
    assert sorted(leftovers.glob("1*")) == [largest.with_suffix(".damaged")]
    assert "nothing to replay" in replay(leftovers, "--out", tmp_path / "out").stdout
    spool("purge", leftovers)
    assert list(leftovers.glob("1*")) == []


def test_all_that_is_stored_is_encrypted_and_only_its_key_opens_it(tmp_path):
    key, out = write_key(tmp_path / "key"), ("--out", tmp_path / "out")
    settings = {"spool.key-file": key, "spool.memory": "4mb"}
    directory, live, stock = stop_with_backlog(tmp_path, traffic(), **settings)
    assert list(directory.glob("*.context"))
    assert not any(b"probe-" in path.read_bytes() for path in directory.iterdir())
    assert listed(directory)[0]["packets"] == live.stats["spillway.packets.backlog"]

    before = sorted(directory.iterdir())
    assert "--key-file" in replay(directory, *out, status=1).stderr
    wrong = write_key(tmp_path / "wrong", SECRET.upper())
    assert "another key" in replay(directory, *out, "--key-file", wrong, status=1).stderr
    assert sorted(directory.iterdir()) == before
    key.write_bytes(b"\xef\xbb\xbf" + SECRET.encode() + b"\r\n")  # as another editor saves it
    replay(directory, *out, "--key-file", key)
    assert_as_stock(logged(live.folder / "eve.json", tmp_path / "out/eve.json"), stock)


@pytest.mark.parametrize(("text", "cause"), [(None, "No such file"), ("secret", "must hold 24")])
def test_a_sensor_does_not_start_without_its_key(text, cause, tmp_path):
    key = write_key(tmp_path / "key", text) if text else tmp_path / "key"
    setup, pcap = STOCK.with_plugin(**{"spool.key-file": key}), write_pcap(tmp_path / "p", [])
    assert run_offline(setup, pcap, tmp_path / "run", check=False).returncode != 0
    assert cause in (tmp_path / "run/console.log").read_text()


def test_the_unit_needs_only_the_sensors_configuration(stopped, leftovers, tmp_path):
    unit = (Path(__file__).parents[2] / "systemd/spillway-replay.service").read_text()
    [words] = [line.split()[1:] for line in unit.splitlines() if line.startswith("ExecStart=")]
    types = ["alert", {"http": {"extended": True}}]
    config = {
        "default-log-dir": str(tmp_path),
        "outputs": [{"eve-log": {"enabled": True, "filename": "own.json", "types": types}}],
        "rule-files": list(map(str, RULES)),
        "sensor-name": "north",
        "spillway": {"spool": {"directory": str(leftovers)}},
    }
    own = "".join(f"{key}: {json.dumps(value)}\n" for key, value in config.items())
    (yaml := tmp_path / "suricata.yaml").write_text(
        Path(os.environ["SURICATA_YAML"]).read_text() + own
    )
    log = Path(shutil.copy(stopped[1].folder / "eve.json", tmp_path / "own.json"))
    words = [yaml if word.endswith("suricata.yaml") else word for word in words]
    spillway(*words, "--priority", "normal")
    assert alerts(logged(log)) == alerts(stopped[2])
    assert {a["host"] for a in logged(log).alerts if "run" in a.get("spillway", {})} == {"north"}

    yaml.write_text(yaml.read_text().replace('"own.json"', '"own.json", "buffer-size": "64kb"'))
    assert "buffer-size" in spillway(*words, status=1).stderr
    assert "buffer-size" in spillway(*words, log, status=1).stderr


def test_it_runs_at_idle_priority():
    code = (
        "from spillway.offline.engine import *; yield_to_others(); print(os.sched_getscheduler(0))"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) == os.SCHED_IDLE


def live(front_end, directory, **ours):
    ours = {**STOPS, "spool.directory": directory, **ours}
    return behind(front_end, ours=ours, rules=[*RULES, COSTLY], eve=EVE)


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_restarted_sensor_warns_and_holds_its_watermark_until_the_replay(front_end, tmp_path):
    setup = live(front_end, directory := folder(tmp_path, "spool"))
    talks = stateful_talks(40)
    early = [talk.frames[:8] for talk in talks]
    with running(setup, tmp_path / "first") as rig:
        rig.send(interleave(*early))
        rig.overload(ballast(1) + interleave(*(talk.frames[8:] for talk in talks)))
        first, stock = rig.sensor.stop(), rig.truth()
    assert first.stats["spillway.packets.backlog"] > 0
    assert totals(first).total() == totals(stock).total()

    with running(setup, tmp_path / "second") as rig:
        status = rig.until(lambda status: status["watermark"] > 0)
        assert status["spool.leftover_packets"] == first.stats["spillway.packets.backlog"]
        assert status["watermark"] == int(seconds(listed(directory)[0]["earliest"]))
        socket = f"/proc/{rig.sensor.pid}/cwd/command.socket"
        asked = spillway("status", "-s", socket, "--interval", 0.1, status=1)
        assert "spillway replay" in asked.stdout
        replay(directory, "--append", log := rig.sensor.folder / "eve.json")
        rig.until(lambda now: not now["problems"] and now["watermark"] > status["watermark"])
        rig.stop()
    both = logged(first.folder / "eve.json", log)
    assert_as_stock(both, stock)
    assert {alert["in_iface"] for alert in both.alerts} == {rig.lab.interface}


@pytest.mark.parametrize("mode", ["auto", "page"])
def test_after_kill_9_only_the_last_moment_is_logged_again(mode, tmp_path):
    pcap = write_pcap(tmp_path / "traffic.pcap", traffic(), gap=1 / RATE)
    directory = folder(tmp_path, "spool")
    settings = {"spool.directory": directory, "spool.memory": "4mb", "triage.enabled": False}
    killed = run_until_killed(
        slow(STOCK, mode, **settings), pcap, tmp_path / "run", "fallocate", 30
    )
    [run] = listed(directory)
    blocks = [block for path in directory.glob("*.spool") for block in blocks_of(path)]
    assert run["packets"] <= sum(block.header.packets for block in blocks)

    replay(directory, "--out", tmp_path / "out")
    late = logged(tmp_path / "out/eve.json")
    assert {sid for _, sid in alerts(late)} >= {DOWNLOAD, 21}
    assert set(alerts(late)) <= set(alerts(run_offline(STOCK, pcap, tmp_path / "stock")))
    times = {
        (client_port(alert), alert["alert"]["signature_id"]): seconds(
            alert.get("spillway", {}).get("inspected_at", alert["timestamp"])
        )
        for alert in killed.alerts
    }
    assert all(
        times[key] > max(times.values()) - 0.15 for key in times.keys() & alerts(late).keys()
    )


def test_leftovers_that_expire_leave_an_event(stopped, leftovers, tmp_path):
    setup = slow(STOCK, **{"spool.directory": leftovers, "spool.retention": "0s"})
    result = run_offline(setup, write_pcap(tmp_path / "p", Talk().frames), tmp_path / "run")
    [event] = notices(result, "leftovers_deleted")
    assert event["spillway"]["packets"] == stopped[1].stats["spillway.packets.backlog"]
    assert [path.name for path in leftovers.iterdir()] == ["lock"]


def test_reading_a_file_leaves_the_spool_alone(leftovers, read):
    before = {path: path.read_bytes() for path in leftovers.iterdir()}
    read(
        STOCK.with_plugin(**{"spool.directory": leftovers, "spool.retention": "0s"}), Talk().frames
    )
    assert {path: path.read_bytes() for path in leftovers.iterdir()} == before
