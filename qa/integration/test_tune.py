"""`spillway tune`, with no privileges."""

import json

import pytest
from command import UNPRIVILEGED, spillway
from probes import DATAGRAM, PROBES, STREAM, URI, download
from wire import Talk, filler, write_pcap

from spillway.sensor import Setup, run_offline
from spillway.tune.options import Burst
from spillway.tune.sizing import size_spool


def test_it_names_what_each_cutoff_loses_and_its_block_loads(tmp_path):
    talks = [
        download(Talk(80), 300_000, path=b"/probe-uri").close(),
        Talk().ask(filler(10_000, b"probe-stream")).close(),
        Talk(udp=True).ask(filler(42_000, b"probe-datagram")),
    ]
    pcap, *more = (write_pcap(tmp_path / f"{n}.pcap", talk.frames) for n, talk in enumerate(talks))
    (broken := tmp_path / "broken.rules").write_text("alert tcp any any -> any any (bad; sid:99;)")
    command = "tune", "--pcap", pcap, "--pcap", *more, "--rules", PROBES, broken
    command += "--cutoffs", "64kb,2kb,16kb", "--workers", 8
    report = json.loads(spillway(*command, "--json", prefix=UNPRIVILEGED).stdout)

    assert report["uncut"]["alerts"] == len([URI, STREAM, DATAGRAM])
    lost = [sorted(row["sid"] for row in outcome["lost"]) for outcome in report["cutoffs"]]
    assert lost == [[STREAM, DATAGRAM], [DATAGRAM], []]
    inspected = [outcome["bytes"] for outcome in (*report["cutoffs"], report["uncut"])]
    assert inspected == sorted(set(inspected))
    assert report["smallest_lossless_cutoff"] == 64 << 10
    assert report["uncut"]["engine_seconds"] > 0

    text = spillway(*command).stdout
    assert "| 3   | datagram" in text
    assert f"failed to load: sid 99 ({broken}, line 1)" in " ".join(text.split())
    assert "For 8 workers that is extrapolated" in " ".join(text.split())
    block = text[text.index("spillway:\n") :].replace(
        "/var/lib/suricata/data/spillway", str(tmp_path)
    )
    (advice := tmp_path / "advice.yaml").write_text(f"%YAML 1.1\n---\n{block}")
    setup = Setup(plugin=True, args=["--include", str(advice)])
    log = run_offline(setup, pcap, tmp_path / "run").log
    assert f"spooling to {tmp_path}" in log
    assert "unknown setting" not in log


@pytest.mark.parametrize("burst", [Burst(3, True), Burst(600e6, False)])
def test_the_spool_holds_the_burst(burst):
    uncut = {"bytes": 100e6, "packets": 100e6 / 600, "engine_seconds": 1}
    spool = size_spool(uncut, 2, burst, 600)
    assert spool["backlog_bytes"] == pytest.approx(600e6 * 600 * 1.1)
    assert spool["max_size_gb"] << 30 > spool["backlog_bytes"]
    assert spool["drain_seconds"] == pytest.approx(2400)
    assert spool["max_delay_minutes"] > 50
    assert spool["disk_bytes_per_second"] == pytest.approx(660e6)
    assert spool["memory_mb"] == 1259  # a quarter of it is half a second of that
