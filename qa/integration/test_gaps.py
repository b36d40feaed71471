"""`spillway gaps`, and the events that name the cause of a load."""

import gzip
import json
from collections import Counter
from ipaddress import ip_address

import pytest
from command import spillway
from evidence import notices, seconds, totals
from offline import folder, replay, stateful_talks
from overload import FRONT_ENDS, ballast, behind, running
from probes import PROBES
from simulated import RATE, Timeline, bulk, slow
from wire import CLIENT, EPOCH, SERVER, Talk, filler, interleave, spread

from spillway.sensor import Setup, run_offline
from spillway.traffic import Workload, generate

SETUP = Setup(rules=[PROBES], eve=["alert", "flow"])
CULPRIT, VICTIM = "198.18.7.7", "198.19.7.7"


def gaps(*arguments):
    logs = [each.folder / "eve.json" if hasattr(each, "folder") else each for each in arguments]
    return json.loads(spillway("gaps", *logs, "--json").stdout)


def by_reason(report):
    return {row["reason"]: row["packets"] for row in report["reasons"]}


def host(number):
    return str(ip_address("198.18.100.0") + number)


def test_every_refused_flow_is_counted_for_its_hosts(read, tmp_path):
    talks = [Talk(udp=True, client=host(n % 500)).ask(filler(2500)) for n in range(8000)]
    sent = [frame for talk in talks for frame in talk.frames]
    setup = slow(SETUP, **{"spool.memory": "1mb"})
    result = read(setup, sent, gap=1 / RATE)
    report = gaps(result)
    assert report["packets"] == result.stats["spillway.packets.discarded"]
    assert report["bytes"] == result.stats["spillway.bytes.discarded"]
    assert report["flows_refused"] == result.stats["spillway.flows.refused"] > 3000
    assert report["packets_without_both_hosts"] == 0

    seen = Counter()
    for event in result.events("flow"):
        seen[event["src_ip"]] += event["flow"]["pkts_toserver"]
    for row in report["hosts"]:
        seen[row["src_ip"]] += row["packets"]
    assert seen == {host(n): len(sent) // 500 for n in range(500)}
    assert [row["src_ip"] for row in gaps(result, "--host", host(3))["hosts"]] == [host(3)]
    assert gaps(result, "--to", "2001-01-01")["packets"] == 0

    log = tmp_path / "eve.json.1.gz"
    log.write_bytes(
        gzip.compress((result.folder / "eve.json").read_bytes().replace(b"\n", b"\r\n"))
    )
    shown = spillway("gaps", log, "--plot", plot := tmp_path / "gaps.svg").stdout
    assert f"{report['packets']:,} packets" in shown
    assert "the spool was full" in shown
    assert "spool_full" in plot.read_text()


def test_a_flood_from_more_hosts_than_fit_still_adds_up_and_names_its_victim(read):
    talks = [Talk(udp=True, client=host(n), server=VICTIM).ask(b"x") for n in range(20_000)]
    result = read(slow(SETUP, **{"spool.memory": "1mb"}), interleave(*(t.frames for t in talks)))
    report = gaps(result, "--host", VICTIM)
    assert report["packets"] == result.stats["spillway.packets.discarded"]
    assert report["packets_without_both_hosts"] > 0


def test_what_expires_on_disk_unread_is_named(read, tmp_path):
    settings = {"spool.memory": "2mb", "spool.directory": folder(tmp_path, "spool")}
    result = read(slow(SETUP, max_delay="2s", **settings), bulk(4), gap=1 / RATE)
    [row] = (row for row in gaps(result)["hosts"] if row["reason"] == "max_delay")
    assert (row["src_ip"], row["dest_ip"]) == (CLIENT, SERVER)
    assert row["packets"] == result.stats["spillway.reason.max_delay"]


@pytest.mark.parametrize("mode", ["auto", "page"])
def test_what_a_stop_loses_is_in_its_flows_records(read, mode):
    sent = interleave(*(talk.frames for talk in stateful_talks(50)))
    result = read(slow(SETUP, mode, drain_timeout="0s"), sent, gap=1 / RATE)
    assert by_reason(gaps(result)) == {"shutdown": result.stats["spillway.packets.lost"]}
    assert totals(result) == totals(read(SETUP, sent))


def test_saved_packets_are_a_gap_until_they_are_replayed(read, tmp_path):
    setup = slow(SETUP, drain_timeout="0s", **{"spool.directory": folder(tmp_path, "spool")})
    first = read(setup, bulk(1), gap=1 / RATE)
    saved = first.stats["spillway.packets.backlog"]
    assert by_reason(gaps(first)) == {"saved": saved}
    second = read(setup.with_plugin(**{"spool.retention": "0s"}), bulk(1), gap=1 / RATE)
    replay(tmp_path / "spool", "--out", tmp_path / "out")
    report = gaps(first, second, tmp_path / "out/eve.json")
    assert by_reason(report) == {"deleted": saved}
    assert report["packets_without_both_hosts"] == 0


def test_the_kernels_drops_count_over_restarts_and_odd_lines_do_no_harm(tmp_path):
    def stats(second, uptime, drops):
        counters = {"uptime": uptime, "capture": {"kernel_drops": drops}}
        time = f"2026-01-01T00:00:{second:02}.000000+0100"
        return json.dumps({"timestamp": time, "event_type": "stats", "stats": counters})

    lines = [
        stats(8, 8, 0),
        stats(16, 16, 70),
        stats(24, 24, 100),
        '{"timestamp":',
        stats(50, 8, 5),
    ]
    (log := tmp_path / "eve.json").write_text("\n".join(lines))
    assert [period["packets"] for period in gaps(log)["periods"]] == [100, 5]
    (copy := tmp_path / "copy.json").write_text(log.read_text())
    assert gaps(log, copy) == gaps(log)
    assert "no events or counters of Spillway's" in spillway("gaps", log).stderr


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_live_sensors_gaps_add_up_with_what_the_kernel_filter_drops(front_end, tmp_path):
    with running(behind(front_end, "cutoff", ours={"cutoff": "2kb"}), tmp_path / "run") as rig:
        rig.send(ballast(0.5))
        rig.until(lambda _: sum(rig.sensor.command("spillway-series")["packets"]) > 0)
        result = rig.stop()
    [row] = gaps(result)["hosts"]
    assert (row["src_ip"], row["dest_ip"]) == (CLIENT, SERVER)
    assert row["packets"] == result.stats["spillway.packets.discarded"]


def background(seconds):
    """A thousand packets a second, among many hosts."""
    talks = [
        Talk(9000 + n % 50, udp=True, client=host(n % 200), server=host(300 + n % 70))
        for n in range(50 * seconds)
    ]
    return [frame for talk in talks for frame in talk.ask(filler(200)).frames * 20]


def step():
    talks = [Talk(443, udp=True, client=CULPRIT, server=host(n % 90)) for n in range(300)]
    return [frame for talk in talks for frame in talk.ask(filler(200)).frames * 20]


def flood():
    return [Talk(8443, client=host(1000 + n), server=VICTIM).frames[0] for n in range(6000)]


def elephant():
    return Talk(873, client=CULPRIT, server=VICTIM).ask(filler(3_000_000)).frames


@pytest.mark.parametrize(
    ("cause", "changed", "hosts", "port"),
    [
        (step, "packets", {CULPRIT}, 443),
        (flood, "flows", {VICTIM}, 8443),
        (elephant, "bytes", {CULPRIT, VICTIM}, 873),
    ],
    ids=["step", "flood", "elephant"],
)
def test_a_change_names_its_cause_within_5_s_and_pins_the_archive(
    play, cause, changed, hosts, port, tmp_path
):
    mixed = spread(background(6), cause())
    timeline = Timeline().send(background(15), rate=1000).send(mixed, rate=len(mixed) / 6)
    archive = {"archive.directory": folder(tmp_path, "archive"), "debug.engine-rate": 1200}
    result = play(slow(SETUP, **archive), timeline)
    [change], [end] = notices(result, "traffic_change"), notices(result, "overload_end")
    assert 0 < seconds(change["timestamp"]) - (EPOCH + 15) <= 5
    assert changed in change["spillway"]["changed"]
    for event in change["spillway"], end["spillway"]:
        assert {each["ip"] for each in event["top_hosts"][: len(hosts)]} == hosts
        assert port in [each.get("port") for each in event["top_ports"][:2]]
    assert end["spillway"]["top_hosts"][0]["engine_time_us"] > 0
    [pin] = json.loads(spillway("archive", "list", tmp_path / "archive", "--json").stdout)["pins"]
    assert seconds(pin["from"]) < EPOCH + 15 < seconds(pin["to"])


def test_ordinary_traffic_raises_no_alarm(tmp_path):
    trace = generate(tmp_path / "trace.pcap", 60_000, Workload(rate=500))
    result = run_offline(slow(SETUP), trace.path, tmp_path / "run")
    assert notices(result, "traffic_change") == []
