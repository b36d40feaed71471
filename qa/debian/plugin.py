"""Runs Debian's Suricata, as it is configured, with the installed plugin over a capture file."""

import json
import subprocess
from collections import Counter

from spillway.control import flatten
from spillway.rules import MARKERS
from spillway.traffic import Workload, generate

PLUGIN = "/usr/lib/suricata/spillway.so"
FATES = "inspected", "discarded", "lost", "backlog"


def run(folder, pcap, *settings):
    """Returns how often each flow raised each rule, and the last counters."""
    folder.mkdir()
    command = ["/usr/bin/suricata", "-r", pcap, "-S", MARKERS, "-l", folder, "--runmode=single"]
    for setting in "stream.reassembly.randomize-chunk-size=no", *settings:
        command += ["--set", setting]
    subprocess.run(command, check=True, timeout=300, stdout=subprocess.DEVNULL)
    events = [json.loads(line) for line in (folder / "eve.json").read_text().splitlines()]
    alerts = Counter(
        (event["src_ip"], event["src_port"], event["dest_port"], event["alert"]["signature_id"])
        for event in events
        if event["event_type"] == "alert"
    )
    return alerts, flatten([event for event in events if "stats" in event][-1]["stats"])


def run_with_plugin(folder, trace, mode, *settings):
    ours = [f"spillway.{setting}" for setting in (f"mode={mode}", *settings)]
    alerts, stats = run(folder, trace.path, f"plugins.0={PLUGIN}", *ours)
    assert f"spillway: mode {mode}" in (folder / "suricata.log").read_text()
    for unit in "packets", "bytes":
        fates = [stats[f"spillway.{unit}.{fate}"] for fate in FATES]
        assert stats[f"spillway.{unit}.seen"] == sum(fates), fates
    packets = {name: stats[f"spillway.packets.{name}"] for name in ("seen", *FATES, "deferred")}
    print(f"{folder.name}: {alerts.total()} alerts, packets {packets}")
    assert packets["seen"] == trace.packets
    assert packets["inspected"] == stats["decoder.pkts"]
    return alerts, packets


def check(folder):
    trace = generate(folder / "trace.pcap", 20_000, Workload(largest=500_000))
    trace.finish()
    truth, _ = run(folder / "alone", trace.path)
    print(f"alone: {truth.total()} alerts")
    assert truth

    alerts, packets = run_with_plugin(folder / "auto", trace, "auto")
    assert alerts == truth
    assert packets["inspected"] == trace.packets

    alerts, packets = run_with_plugin(folder / "deferred", trace, "auto", "debug.defer=all")
    assert alerts == truth
    assert packets["deferred"] == trace.packets

    alerts, packets = run_with_plugin(folder / "cutoff", trace, "cutoff", "cutoff=4kb")
    assert alerts
    assert alerts < truth
    assert packets["discarded"] > 0
