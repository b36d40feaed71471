"""The capture module behaves like af-packet wherever an operator could tell."""

import time
from collections import Counter

import pytest
from evidence import TIMES, alerts, comparable, events_of, sids
from overload import capturing, running
from probes import DATAGRAM, DOWNLOAD, URI, download
from tunnels import mirrored
from wire import IPV6, Talk, interleave, tagged, write_pcap

from spillway.control import flatten
from spillway.errors import SpillwayError
from spillway.lab import Lab
from spillway.sensor import Sensor


def fetch(**options):
    return download(Talk(80, **options), 8000, b"probe-download", b"/probe-uri").close()


def mixture():
    talks = [fetch(), fetch(**IPV6), fetch(), Talk(udp=True).ask(b"probe-datagram")]
    talks[2].frames = tagged(talks[2].frames, 42)
    return talks


@pytest.mark.parametrize(
    ("mode", "settings"),
    [
        *((mode, {}) for mode in ("auto", "page", "sample", "discard", "cutoff")),
        ("auto", {"capture.threads": 2}),
        ("auto", {"dry_run": True}),
    ],
    ids=str,
)
def test_events_equal_those_of_af_packet(tmp_path, mode, settings):
    frames = interleave(*(talk.frames for talk in mixture()))
    setup = capturing(mode, workers=2, eve=["alert", "flow", "http", "anomaly"], ours=settings)
    with running(setup, tmp_path) as rig, rig.beside_stock() as beside:
        rig.send(frames)
        assert rig.sensor.kernel_drops(len(frames)) == beside.kernel_drops(len(frames)) == 0
        assert beside.catch_up()
        ours, theirs = rig.stop(), beside.stop()

    assert comparable(ours, without=TIMES) == comparable(theirs, without=TIMES)
    assert {alert["in_iface"] for alert in ours.alerts} == {Lab.interface}
    assert [42] in [alert.get("vlan") for alert in ours.alerts]
    for name in "capture.kernel_packets", "capture.kernel_drops", "decoder.pkts":
        assert ours.stats[name] == theirs.stats[name]


@pytest.mark.parametrize("kernel_filter", [True, False])
def test_the_bpf_filter_applies(tmp_path, kernel_filter):
    wanted, unwanted = Talk(udp=True).ask(b"probe-datagram"), fetch()
    setup = capturing(
        interface={"bpf-filter": "not tcp port 80"}, ours={"capture.kernel-filter": kernel_filter}
    )
    with running(setup, tmp_path) as rig:
        rig.offer(unwanted.frames + wanted.frames)
        rig.frames = wanted.frames
        rig.until(lambda status: status["packets.seen"])
        result = rig.stop()
    assert (sids(result, wanted), sids(result, unwanted)) == ([DATAGRAM], [])
    assert "no kernel filter" not in result.log


@pytest.mark.parametrize(("checks", "expected"), [("kernel", []), ("no", [URI, DOWNLOAD])])
def test_checksum_checks_and_promiscuous_mode_follow_the_section(tmp_path, checks, expected):
    talk = fetch()
    spoiled = [frame[:50] + bytes([frame[50] ^ 1]) + frame[51:] for frame in talk.frames]
    promiscuous = checks == "no"
    setup = capturing(interface={"checksum-checks": checks, "disable-promisc": not promiscuous})
    with running(setup, tmp_path) as rig:
        link = rig.lab.sensor.run(f"ip -details link show {Lab.interface}")
        rig.send(spoiled)
        assert sids(rig.stop(), talk) == expected
    assert f"promiscuity {int(promiscuous)}" in link


def test_offloads_are_off_while_it_captures(tmp_path):
    def merges():
        return "generic-receive-offload: on" in lab.sensor.run(f"ethtool -k {Lab.interface}")

    with Lab() as lab:
        lab.sensor.run(f"ethtool -K {Lab.interface} gro on")
        with Sensor(capturing(), lab, tmp_path) as sensor:
            assert not merges()
            sensor.stop()
        assert merges()


@pytest.mark.parametrize("removed", [False, True])
def test_an_interface_may_go_and_come_back(tmp_path, removed):
    before, after = fetch(), fetch()
    with running(capturing(), tmp_path) as rig:
        rig.send(before.frames)
        change = "del {}" if removed else "set {} down"
        rig.lab.sensor.run(f"ip link {change.format(Lab.interface)}")
        rig.until(lambda _: "waiting for it" in rig.sensor.console)
        if removed:
            rig.lab.add_link(0)
        else:
            rig.lab.sensor.run(f"ip link set {Lab.interface} up")
        rig.until(lambda _: "is up; capturing" in rig.sensor.console)
        rig.send(after.frames)
        result = rig.stop()
    assert sids(result, before) == sids(result, after) == [URI, DOWNLOAD]
    assert result.log.count("waiting for it") == 1


@pytest.mark.parametrize("tunnel", ["vxlan", "erspan2"])
def test_one_tunnel_spreads_over_all_workers(tmp_path, tunnel):
    talks = [fetch() for _ in range(60)]
    with running(capturing(workers=3, thread_stats=True), tmp_path) as rig:
        rig.send(mirrored(interleave(*(talk.frames for talk in talks)), tunnel))
        result, truth = rig.stop(), rig.truth()
    assert all(sids(result, talk) == [URI, DOWNLOAD] for talk in talks)
    assert alerts(result) == alerts(truth)
    threads = flatten(result.events("stats")[-1]["stats"]["threads"])
    shares = [count for name, count in threads.items() if name.endswith(".decoder.pkts")]
    assert len(shares) == 3
    assert min(shares) > 0


@pytest.mark.parametrize("by_interface", [False, True])
def test_halves_on_two_ports_meet_unless_ports_are_tracked(tmp_path, by_interface):
    talks = [fetch() for _ in range(20)]
    frames = interleave(*(talk.frames for talk in talks))
    setup = capturing(
        workers=2,
        links=2,
        eve=["alert", "flow"],
        settings={"livedev.use-for-tracking": by_interface},
    )
    with running(setup, tmp_path) as rig:
        rig.frames += frames
        pcap = write_pcap(tmp_path / "halves.pcap", frames)
        rig.lab.send(pcap, [(5000, 5)], split=True)
        rig.until(lambda status: status["packets.seen"] == len(frames))
        time.sleep(0.2)
        ports = rig.sensor.command("iface-list")["ifaces"]
        counts = [rig.sensor.command("iface-stat", iface=port)["pkts"] for port in ports]
        result = rig.stop()

    assert sorted(counts) == sorted(Counter(frame[26:30] for frame in frames).values())
    for talk in talks:
        assert sids(result, talk) == ([] if by_interface else [URI, DOWNLOAD])
        assert len(events_of(result, "flow", talk)) == (2 if by_interface else 1)


@pytest.mark.parametrize(
    ("interface", "complaint"),
    [
        ({"bpf-filter": "port banana"}, "banana"),
        ({"ring-size": "many"}, "ring-size"),
        ({"copy-mode": "tap", "copy-iface": "lo"}, "copy-mode"),
    ],
)
def test_a_bad_section_is_named(tmp_path, interface, complaint):
    with (
        pytest.raises(SpillwayError, match=f"spillway: .*{complaint}"),
        running(capturing(interface=interface), tmp_path),
    ):
        pass
