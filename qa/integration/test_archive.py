"""The archive, and `hunt`, `get` and `archive` on it."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from command import spillway
from evidence import alerts, client_port
from offline import RULES, folder, hunt, run_until_killed, stateful_talks, write_key
from overload import FRONT_ENDS, behind, frozen, running
from probes import DOWNLOAD, URI, download
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.l2 import Ether
from scapy.layers.vxlan import VXLAN
from spool_tools import frames, is_subsequence
from wire import CLIENT, EPOCH, IPV6, Talk, filler, interleave, tagged, write_pcap

from spillway import times
from spillway.archive.slots import Archive
from spillway.sensor import Setup, run_offline

MB = 1 << 20
LOG = {"enabled": True, "filename": "eve.json", "community-id": True, "community-id-seed": 7}
LOGGING = {"outputs": [{"eve-log": {**LOG, "types": ["alert", "flow", "stats"]}}]}
STOCK = Setup(rules=RULES, sections=LOGGING)
GAP = 0.001


def archiving(directory, mode=None, *, setup=STOCK, **settings):
    return setup.with_plugin(mode, **{"archive.directory": directory, **settings})


def size_of(directory):
    total = 0
    for entry in os.scandir(directory):
        try:
            total += entry.stat().st_size
        except FileNotFoundError:
            continue
    return total


def get(directory, query, *options, **how):
    capture = directory.with_suffix(".pcapng")
    capture.unlink(missing_ok=True)
    text = query if isinstance(query, str) else json.dumps(query)
    done = spillway("get", text, "--archive", directory, "-o", capture, *options, **how)
    return frames(capture) if capture.exists() else done.stderr


def record_of(result, talk, kind="flow"):
    return next(event for event in result.events(kind) if client_port(event) == talk.port)


def held(directory):
    with Archive(directory, None) as archive:
        blocks = archive.blocks_in(times.Span())
        found = [packet for block in blocks for packet in archive.load(block).packets]
        assert archive.damage == []
    return [packet.data for packet in sorted(found)]


def bulk(number, size=100_000):
    """Downloads that do not compress, each with an alert in its head that only a hunt looks for."""
    draw = random.Random(number).randbytes
    talks = [Talk(80).ask(b"GET /probe-uri HTTP/1.1\r\n\r\n") for _ in range(number)]
    head = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size
    return [talk.answer(head + draw(size)).close() for talk in talks]


def in_turn(talks):
    return [frame for talk in talks for frame in talk.frames]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """An archive with room for all, of a sensor that cut every flow short."""
    work = tmp_path_factory.mktemp("whole")
    talks = [*stateful_talks(20), Talk(udp=True, **IPV6).ask(filler(9000, b"probe-datagram"))]
    talks.append(download(Talk(80), 5000, b"probe-download"))
    talks[-1].frames = tagged(talks[-1].frames, 5)
    again = download(Talk(80, port=talks[0].port, isn=7_000_000), 100, path=b"/probe-uri").close()
    sent = interleave(*(talk.frames for talk in talks)) + again.frames
    pcap, directory = write_pcap(work / "traffic.pcap", sent, GAP), folder(work, "archive")
    cut = run_offline(archiving(directory, "cutoff", cutoff="1kb"), pcap, work / "cut")
    assert cut.stats["spillway.archive.packets"] == len(sent) > cut.stats["decoder.pkts"]
    return directory, talks, again, sent, run_offline(STOCK, pcap, work / "stock")


def test_a_hunt_finds_what_the_engine_never_saw(whole, tmp_path):
    directory, _, _, sent, stock = whole
    found, coverage, _ = hunt(directory, tmp_path)
    assert alerts(found) == alerts(stock)
    assert [(s["head_bytes"], s["packets"]) for s in coverage["stretches"]] == [(None, len(sent))]
    assert coverage["no_packets"][0]["from"] is None
    assert sorted(path.name for path in tmp_path.iterdir()) == ["coverage.json", "eve.json"]


def test_a_hunt_keeps_to_its_range(whole, tmp_path):
    directory, _, again, sent, _ = whole
    start = times.iso(round((EPOCH + (len(sent) - len(again.frames)) * GAP) * 1e6))
    found, coverage, _ = hunt(directory, tmp_path, "--from", start)
    assert list(alerts(found)) == [(again.port, URI)]
    assert coverage["packets"] == len(again.frames)
    assert "give --force" in hunt(directory, tmp_path, status=1)[2].stderr
    assert hunt(directory, tmp_path, "--to", "2001-01-01", "--force")[1]["packets"] == 0


def test_a_hunt_picks_up_only_the_flows_whose_start_it_lacks(read, tmp_path):
    directory = folder(tmp_path, "archive")
    early, unopened = (download(Talk(80), 100, path=b"/probe-uri").close() for _ in range(2))
    read(archiving(directory), early.frames + unopened.frames[3:], gap=GAP)
    start = times.iso(round((EPOCH + 3 * GAP) * 1e6))
    found, _, _ = hunt(directory, tmp_path / "out", "--from", start)
    assert list(alerts(found)) == [(early.port, URI)]


def test_get_finds_a_tunnel_and_an_icmp_error(read, tmp_path):
    directory, inner = folder(tmp_path, "archive"), Talk(udp=True).ask(b"question").frames[0]
    outer = Ether(inner[:14]) / IP(src="198.18.9.1", dst="198.18.9.2")
    tunnels = [outer / UDP(sport=9, dport=4789) / VXLAN(flags=8) / inner, outer / Ether(inner)[IP]]
    error = Ether(inner[:14]) / IP(src="198.18.9.3", dst=CLIENT) / ICMP(type=3) / inner[14:]
    sent = [bytes(frame) for frame in (*tunnels, error)]
    read(archiving(directory), sent, gap=1)
    ends = {"src_ip": "198.18.9.1", "dest_ip": "198.18.9.2"}
    events = [
        {**ends, "proto": "UDP", "src_port": 9, "dest_port": 4789},
        {**ends, "proto": "IP-in-IP"},
        {"src_ip": "198.18.9.3", "dest_ip": CLIENT, "proto": "ICMP"},
    ]
    for number, (event, frame) in enumerate(zip(events, sent, strict=True)):
        time = times.for_eve((EPOCH + number) * times.SECOND)
        assert get(directory, {**event, "timestamp": time}) == [frame]


def test_a_folder_that_is_no_archive_is_refused(tmp_path):
    assert "not an archive" in spillway("archive", "pin", tmp_path, "--from", "1h", status=1).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("indexed", [True, False], ids=["indexed", "being-written"])
def test_get_takes_an_event_a_community_id_or_a_filter(whole, indexed, tmp_path):
    _, talks, again, _, stock = whole
    directory = Path(shutil.copytree(whole[0], tmp_path / "archive"))
    for index in [] if indexed else list(directory.glob("*.index")):
        index.unlink()
    for talk in talks[-3:]:
        alert = record_of(stock, talk, "alert")
        assert get(directory, alert) == talk.frames
        assert get(directory, alert["community_id"]) == talk.frames
    assert get(directory, f"port {talks[-1].port}") == talks[-1].frames

    first, *_, last = (a for a in stock.alerts if client_port(a) == again.port)
    assert get(directory, first) == talks[0].frames
    assert get(directory, "-", input=f"\ufeff{json.dumps(last)}\r\n") == again.frames
    assert get(directory, last["community_id"]) == talks[0].frames + again.frames


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("port 1", "no such packets"),
        ("port $(touch marker)", "as a filter"),
        ("1:short=", "not a whole Community ID"),
        ('{"event_type": "stats"}', "it has no 'proto'"),
        ('{"proto": "TCP", "src_ip": "\\u001b[2J; touch marker"}', "names no flow"),
        ("{}\n{}", "more than one"),
        ('{"a":' * 20_000, "not one EVE event"),
    ],
    ids=["absent", "shell", "short", "stats", "address", "two", "nested"],
)
def test_a_bad_query_is_only_text(whole, query, cause, tmp_path):
    error = get(whole[0], query, status=1, cwd=tmp_path)
    assert cause in error
    assert "\x1b" not in error
    assert list(tmp_path.iterdir()) == []


def test_it_thins_with_age_and_keeps_what_alerted_or_is_pinned(read, tmp_path):
    directory = folder(tmp_path, "archive")
    (rules := tmp_path / "own.rules").write_text(RULES[0].read_text().replace("probe-uri", "none"))
    setup = archiving(
        directory, setup=Setup(rules=[rules], sections=LOGGING), **{"archive.max-size": "8mb"}
    )
    alerted, (pinned, plain) = download(Talk(80), 90_000, b"probe-download").close(), bulk(2)
    first = read(setup, in_turn([alerted, pinned, plain]), gap=GAP)
    spillway("archive", "pin", directory, "--flow", json.dumps(record_of(first, pinned)))
    later = bulk(400)
    second = read(setup, in_turn(later), gap=lambda index: 100 + index * GAP)

    assert 6 * MB < size_of(directory) <= 8 * MB
    assert get(directory, record_of(first, alerted)) == alerted.frames
    assert get(directory, record_of(first, pinned)) == pinned.frames
    assert get(directory, record_of(second, later[-1])) == later[-1].frames
    head = get(directory, record_of(first, plain))
    assert 5 < len(head) < 20
    assert is_subsequence(head, plain.frames)

    found, coverage, done = hunt(directory, tmp_path / "out")
    assert set(alerts(found)) == {
        (alerted.port, DOWNLOAD),
        *((talk.port, URI) for talk in (pinned, plain, *later)),
    }
    sent = first.stats["decoder.pkts"] + second.stats["decoder.pkts"]
    assert coverage["packets"] + coverage["packets_thinned"] == sent
    assert [each["head_bytes"] for each in coverage["stretches"]][-2:] == [32 << 10, None]
    assert "32 kB each way" in done.stdout
    moment = times.iso(round((EPOCH + 100 + (len(later[0].frames) - 20) * GAP) * 1e6))
    assert hunt(directory, tmp_path / "one", "--from", moment, "--to", moment)[1]["packets_thinned"]

    described = json.loads(spillway("archive", "list", directory, "--json").stdout)
    assert sum(each["packets"] for each in described["stretches"]) == coverage["packets"]
    [pin] = (pin["name"] for pin in described["pins"] if pin["by"] == "operator")
    spillway("archive", "pin", directory, "--remove", pin)
    assert "Removed 0 files" in spillway("archive", "purge", directory, "--older-than", "1d").stdout
    spillway("archive", "purge", directory)
    assert held(directory) == []


def test_flows_that_alert_get_only_their_share(read, tmp_path):
    directory, talks = folder(tmp_path, "archive"), bulk(200)
    read(archiving(directory, **{"archive.max-size": "4mb"}), in_turn(talks))
    described = json.loads(spillway("archive", "list", directory, "--json").stdout)
    assert 0 < sum(each["kept"]["alerted"] for each in described["stretches"]) < 4 * MB / 5
    assert len(hunt(directory, tmp_path / "out")[0].alerts) == len(talks)


def test_a_class_kept_off_the_disk_is_not_archived_and_the_others_are_whole(read, tmp_path):
    directory = folder(tmp_path, "archive")
    secret = Talk(7000, udp=True).ask(b"confidential").answer(b"confidential too")
    others = [*stateful_talks(2), Talk(53, udp=True).ask(b"unanswered")]
    settings = {"classes.0.filter": "src port 7000", "classes.0.disk": False}
    result = read(archiving(directory, **settings), in_turn([secret, *others]), gap=0.05)
    assert held(directory) == in_turn(others)
    assert result.stats["spillway.archive.packets_withheld"] == len(secret.frames)
    assert hunt(directory, tmp_path / "out")[1]["packets_withheld"] == len(secret.frames)


def test_with_a_key_a_damaged_or_foreign_block_is_named_and_the_rest_is_read(read, tmp_path):
    directory, key = folder(tmp_path, "archive"), write_key(tmp_path / "key")
    talks = bulk(60)
    settings = {"spool.key-file": key, "archive.max-size": "2mb"}
    result = read(archiving(directory, setup=Setup(sections=LOGGING), **settings), in_turn(talks))
    assert not any(b"probe-uri" in path.read_bytes() for path in directory.iterdir())
    assert get(directory, record_of(result, talks[-1]), "--key-file", key) == talks[-1].frames
    assert "--key-file" in get(directory, record_of(result, talks[-1]), status=1)
    assert len(hunt(directory, tmp_path / "out", "--key-file", key)[0].alerts) == len(talks)

    with min(directory.glob("*.archive")).open("r+b") as file:
        file.seek(500)
        file.write(b"damage")
    found, coverage, done = hunt(directory, tmp_path / "again", "--key-file", key, status=1)
    assert "wrong checksum" in done.stderr
    assert len(coverage["damage"]) == 1
    assert 0 < len(found.alerts) < len(talks)


def test_a_crash_while_ageing_loses_no_head_and_repeats_no_packet(tmp_path):
    talks = bulk(300)
    pcap = write_pcap(tmp_path / "traffic.pcap", sent := in_turn(talks), GAP)
    short = write_pcap(tmp_path / "short.pcap", Talk().frames)
    requests = [talk.frames[3] for talk in talks]
    for call, number in ("renameat", 5), ("unlinkat", 20), ("unlinkat", 31):
        directory = folder(tmp_path, f"archive-{number}")
        setup = archiving(directory, setup=Setup(), **{"archive.max-size": "4mb"})
        run_until_killed(setup, pcap, tmp_path / "run", call, number)
        before = held(directory)
        assert is_subsequence(before, sent)
        kept = [frame for frame in before if b"GET /probe-uri" in frame]
        assert len(kept) > 20
        assert kept == requests[: len(kept)]
        run_offline(setup, short, tmp_path / "run")
        assert [frame for frame in held(directory) if b"GET /probe-uri" in frame] == kept
        assert size_of(directory) <= 4 * MB


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_live_sensor_archives_what_it_discards_and_forgets_it_at_max_age(front_end, tmp_path):
    directory, talks = folder(tmp_path, "archive"), stateful_talks(10)
    ours = {"archive.directory": directory, "cutoff": "2kb"}
    with running(behind(front_end, "cutoff", ours=ours, rules=RULES), tmp_path / "run") as rig:
        rig.send(in_turn(talks))
        rig.until(lambda _: len(held(directory)) == len(rig.frames))
        rig.stop()
        found = hunt(directory, tmp_path / "out")[0]
        assert alerts(found) == alerts(rig.truth())
        assert {alert["in_iface"] for alert in found.alerts} == {rig.lab.interface}
    with running(
        behind(front_end, ours={**ours, "archive.max-age": "1s"}), tmp_path / "run"
    ) as rig:
        rig.send(Talk().frames)
        rig.until(lambda s: s["archive.bytes_written"] > 0 and s["archive.disk_used"] == 0)
    assert [path.name for path in directory.iterdir()] == ["lock"]


def test_an_archive_that_is_stuck_is_skipped_and_the_sensor_goes_on(tmp_path):
    ours = {
        "archive.directory": (directory := folder(tmp_path, "archive")),
        "archive.max-size": "4mb",
    }
    with running(behind("af-packet", ours=ours, rules=RULES), tmp_path / "run") as rig:
        with frozen(rig.sensor.thread("SpillwayArchive")):
            assert rig.send(in_turn(bulk(30)))["archive.packets_skipped"] > 0
        stats = rig.stop().stats
    coverage = hunt(directory, tmp_path / "out")[1]
    assert stats["spillway.packets.inspected"] == len(rig.frames)
    assert coverage["packets_skipped"] == stats["spillway.archive.packets_skipped"]
    assert coverage["packets"] + coverage["packets_skipped"] == len(rig.frames)
