"""The examples in configs/ load as they are written, and do what their comments say."""

import os
from pathlib import Path

import pytest
from evidence import assert_accounted, sids
from probes import PACKET, PROBES
from wire import Talk, filler, write_pcap

from spillway.sensor import Setup, run_offline

CONFIGS = Path(__file__).parents[2] / "configs"

# The mode, and the ports on which a probe at 30 kB and at 100 kB is found.
EXPECTED = {
    "minimal": ("auto, 256 MiB of memory, no disk", {25: 2, 443: 2, 9100: 2}),
    "no-disk": ("auto, 512 MiB of memory, no disk", {25: 2, 443: 2, 9100: 2}),
    "forensic": ("page, 1024 MiB of memory, spooling to", {25: 2, 443: 2, 9100: 2}),
    "fixed-cutoff": ("cutoff", {25: 2, 443: 0, 9100: 1}),
}


@pytest.mark.parametrize("example", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.stem)
def test_an_example(example, tmp_path):
    mode, found = EXPECTED[example.stem]
    here = tmp_path / example.name
    here.write_text(
        example.read_text()
        .replace("/usr/local/lib/suricata/spillway.so", os.environ["SPILLWAY_PLUGIN"])
        .replace("/var/lib/suricata/data/spillway", str(tmp_path))
    )
    talks = {port: Talk(port) for port in found}
    for talk in talks.values():
        talk.ask(filler(30_000, b"probe-packet")).ask(filler(70_000, b"probe-packet"))
    pcap = write_pcap(tmp_path / "a.pcap", [f for talk in talks.values() for f in talk.frames])
    result = run_offline(Setup(rules=[PROBES], args=["--include", str(here)]), pcap, tmp_path / "a")

    assert_accounted(result)
    assert f"spillway: mode {mode}" in result.log
    assert "unknown setting" not in result.log
    assert {port: sids(result, talk).count(PACKET) for port, talk in talks.items()} == found
