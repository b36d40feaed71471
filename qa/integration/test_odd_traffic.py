"""Each oddity of a mirror port, through each front end. One run of a sensor serves them all."""

import pytest
from evidence import TIMES, alerts, comparable, sids
from oddities import HEAD, samples
from overload import FRONT_ENDS, behind, running
from probes import DATAGRAM, PACKET, strict_rules
from simulated import bulk, slow
from wire import interleave, spread, write_pcap

from spillway.sensor import Setup, run_offline

SAMPLES = samples()
FRAMES = interleave(*(sample.frames for sample in SAMPLES.values()))
EVE = ["alert", "flow", "anomaly"]

each_sample = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)


def probes(result, talk):
    return sum(sid in (PACKET, DATAGRAM) for sid in sids(result, talk))


@pytest.fixture(scope="module", params=FRONT_ENDS)
def front_end(request):
    return request.param


def side_by_side(setup, folder):
    with running(setup, folder) as rig, rig.beside_stock() as beside:
        rig.send(FRAMES, rate=20_000)
        assert beside.catch_up()
        return rig.stop(), beside.stop()


@pytest.fixture(scope="module")
def cut(front_end, tmp_path_factory):
    setup = behind(front_end, "cutoff", eve=EVE, ours={"cutoff": HEAD})
    return side_by_side(setup, tmp_path_factory.mktemp("cut"))


@pytest.fixture(scope="module")
def shed(tmp_path_factory):
    """The limit is at its floor before the samples begin."""
    folder, load = tmp_path_factory.mktemp("shed"), bulk(3, flows=30)
    pcap = write_pcap(folder / "in.pcap", load[:7000] + spread(load[7000:], FRAMES), gap=1 / 12_000)
    return run_offline(slow(Setup(rules=strict_rules()), "sample"), pcap, folder)


@pytest.mark.parametrize("defer", ["none", "all"])
def test_with_room_to_spare_the_events_are_those_of_suricata_alone(front_end, tmp_path, defer):
    spool = {"spool.directory": tmp_path, "spool.reserve": "1mb", "debug.defer": defer}
    ours, theirs = side_by_side(behind(front_end, eve=EVE, ours=spool), tmp_path / "run")

    assert ours.stats["spillway.packets.discarded"] == 0
    assert (ours.stats["spillway.spool.bytes_written"] > 0) == (defer == "all")
    assert all(probes(theirs, talk) >= 2 for each in SAMPLES.values() for talk in each.talks)
    assert comparable(ours, TIMES) == comparable(theirs, TIMES)


@each_sample
def test_a_cutoff_leaves_each_flow_its_whole_head_and_no_more(cut, sample):
    ours, theirs = cut
    for talk in sample.talks:
        in_head = probes(theirs, talk) // 2
        assert probes(ours, talk) == (in_head if sample.limited else 2 * in_head)


def test_the_cuts_invent_nothing(cut):
    ours, theirs = cut
    assert not alerts(ours).keys() - alerts(theirs).keys()


@each_sample
def test_under_overload_every_head_is_inspected(shed, sample):
    assert shed.stats["spillway.packets.discarded"] > 0
    assert all(probes(shed, talk) > 0 for talk in sample.talks)
