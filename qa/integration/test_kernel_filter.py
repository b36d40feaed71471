"""Cut flows are dropped in the kernel, and nobody can tell but by the CPU."""

import pytest
from evidence import alerts, events_of, sids, totals
from overload import RATE, capturing, running
from probes import DOWNLOAD, URI, download
from tunnels import mirrored
from wire import IPV6, Talk, filler, tagged

from spillway.traffic.frames import MSS

WRAPPINGS = {
    "plain": lambda frames: frames,
    "vlan": lambda frames: tagged(frames, 5),
    "qinq": lambda frames: tagged(tagged(frames, 5), 6),
    **{
        tunnel: lambda frames, tunnel=tunnel: mirrored(frames, tunnel)
        for tunnel in ("vxlan", "erspan1", "erspan2", "erspan2-vlan")
    },
}


def cutting(**options):
    return capturing("cutoff", eve=["alert", "flow", "netflow"], ours={"cutoff": "8kb"}, **options)


def send_in_two_parts(rig, talk, wrap=WRAPPINGS["plain"]):
    """Pauses after the cut. Returns how many packets followed, and how many the kernel dropped."""
    first = wrap(talk.ask(filler(20_000)).answer(filler(5000)).take())
    rest = wrap(talk.ask(filler(100_000)).answer(filler(100_000)).take())
    before = rig.status()["packets.discarded_in_kernel"]
    after = rig.send(first + rest, lead=[(RATE, len(first) / RATE), (0, 0.3)])
    return len(rest), after["packets.discarded_in_kernel"] - before


def cut_in_the_kernel(rig, wrap=WRAPPINGS["plain"], **options):
    """A busy machine may not run the gate within the pause, so this tries a few flows."""
    for _ in range(8):
        talk, first = Talk(**options), len(rig.frames)
        sent, dropped = send_in_two_parts(rig, talk, wrap)
        if dropped >= sent:
            return talk, first
    pytest.fail(f"the kernel dropped only {dropped} of {sent} packets")


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_tails_stay_in_the_kernel_and_reach_the_flow_record(tmp_path, wrapping):
    talks, wrap = [], WRAPPINGS[wrapping]
    with running(cutting(workers=2), tmp_path) as rig:
        for options in {}, IPV6, {"udp": True}:
            talk, first = cut_in_the_kernel(rig, wrap, **options)
            if "udp" not in options:
                rig.send(wrap(talk.close().take()))
            talks.append((talk, rig.frames[first:]))
        result, truth = rig.stop(), rig.truth()

    assert not alerts(result)
    assert result.stats["capture.kernel_packets"] == len(rig.frames)
    assert result.stats["spillway.bytes.seen"] == sum(map(len, rig.frames))
    assert totals(result) == totals(truth)
    for talk, frames in talks:
        [record] = events_of(result, "flow", talk)
        flow, missed = record["flow"], record["spillway"]
        assert flow["pkts_toserver"] + flow["pkts_toclient"] + missed["packets"] == len(frames)
        # Six segments reach the cutoff, and then the answer has its own head.
        assert missed["payload_bytes"] == 225_000 - MSS * (7 if record["proto"] == "UDP" else 8)
        assert record["proto"] == "UDP" or flow["state"] == "closed"


def test_reused_ports_get_a_new_head_at_once(tmp_path):
    first = Talk(80)
    second = download(
        Talk(80, port=first.port, isn=1 << 30), 3000, b"probe-download", b"/probe-uri"
    )
    with running(cutting(), tmp_path) as rig:
        start = download(first, 50_000).take()
        rest = download(first, 50_000).close().take() + second.close().frames
        rig.send(start + rest, 100_000, lead=[(RATE, len(start) / RATE), (0, 0.6)])
        result = rig.stop()
    assert result.stats["spillway.packets.discarded_in_kernel"] > 0
    assert sids(result, second) == [URI, DOWNLOAD]


def test_another_tool_on_the_interface_sees_everything(tmp_path):
    with running(cutting(), tmp_path) as rig, rig.beside_stock() as beside:
        cut_in_the_kernel(rig)
        assert beside.catch_up()
        assert beside.stop().stats["decoder.pkts"] == len(rig.frames)


def test_an_entry_expires_when_its_flow_falls_silent(tmp_path):
    with running(cutting(), tmp_path) as rig:
        talk, _ = cut_in_the_kernel(rig)
        before = rig.status()
        rig.wait(2.5)
        after = rig.send(talk.ask(filler(10), acked=False).take())
    assert after["packets.discarded"] == before["packets.discarded"] + 1
    assert after["packets.discarded_in_kernel"] == before["packets.discarded_in_kernel"]


@pytest.mark.parametrize("workers", [1, 2])
def test_without_ebpf_one_line_says_so_and_user_space_does_the_work(tmp_path, workers):
    setup = cutting(workers=workers, launcher=["setpriv", "--bounding-set=-bpf,-sys_admin"])
    with running(setup, tmp_path) as rig:
        sent, dropped = send_in_two_parts(rig, Talk())
        result = rig.stop()
    assert dropped == 0
    assert result.stats["spillway.packets.discarded"] > sent
    assert result.log.count("no kernel filter") == 1
