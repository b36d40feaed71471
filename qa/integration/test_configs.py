"""The examples in configs/ load as they are written, and do what their comments say."""

import os
import subprocess
from pathlib import Path

import pytest
from evidence import assert_accounted, sids
from probes import PACKET, PROBES
from wire import Talk, filler, write_pcap

from spillway.sensor import Setup, run_offline

CONFIGS = Path(__file__).parents[2] / "configs"
EXAMPLES = sorted(CONFIGS.glob("*.yaml"))
INSTALLED = "/usr/local/lib/suricata/spillway.so"

# The mode, and the ports on which a probe at 30 kB and at 100 kB is found.
EXPECTED = {
    "minimal": ("auto, 256 MiB of memory, no disk", {25: 2, 443: 2, 9100: 2}),
    "no-disk": ("auto, 512 MiB of memory, no disk", {25: 2, 443: 2, 9100: 2}),
    "forensic": ("page, 1024 MiB of memory, spooling to", {25: 2, 443: 2, 9100: 2}),
    "fixed-cutoff": ("cutoff", {25: 2, 443: 0, 9100: 1}),
}


def adapted(example, folder):
    here = folder / example.name
    here.write_text(
        example.read_text()
        .replace(INSTALLED, os.environ["SPILLWAY_PLUGIN"])
        .replace("/var/lib/suricata/data/spillway", str(folder))
    )
    return here


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example(example, tmp_path):
    mode, found = EXPECTED[example.stem]
    args = ["--include", str(adapted(example, tmp_path))]
    # With `plugin`, it is listed twice.
    setup = Setup(rules=[PROBES], plugin=example.stem == "forensic", args=args)
    talks = {port: Talk(port) for port in found}
    for talk in talks.values():
        talk.ask(filler(30_000, b"probe-packet")).ask(filler(70_000, b"probe-packet"))
    pcap = write_pcap(tmp_path / "a.pcap", [f for talk in talks.values() for f in talk.frames])
    result = run_offline(setup, pcap, tmp_path / "a")

    assert_accounted(result)
    assert f"spillway: mode {mode}" in result.log
    assert "unknown setting" not in result.log
    assert {port: sids(result, talk).count(PACKET) for port, talk in talks.items()} == found


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
@pytest.mark.parametrize("pasted", [False, True], ids=["included", "pasted"])
def test_an_example_drops_no_other_plugin(example, pasted, tmp_path):
    stock = Path(os.environ["SURICATA_YAML"]).read_text()
    own = stock.replace("\nplugins:\n", "\nplugins:\n  - /opt/other.so\n")
    config = tmp_path / "suricata.yaml"
    config.write_text(own + example.read_text().partition("---")[2] * pasted)
    command = [os.environ["SURICATA"], "-c", config, "--dump-config"]
    dump = subprocess.check_output(command + ["--include", example] * (not pasted), text=True)
    listed = [line.split()[-1] for line in dump.splitlines() if line.startswith("plugins.")]
    assert listed == ["/opt/other.so", INSTALLED]
