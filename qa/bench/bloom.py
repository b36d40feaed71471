#!/usr/bin/env python3
"""How often the Bloom tracker's verdict on a TCP packet differs from the exact flow table's."""

import argparse
from pathlib import Path

from scapy.layers.inet import TCP
from scapy.layers.inet6 import IPv6  # noqa: F401 (teaches Ether to decode it)
from scapy.layers.l2 import Ether
from scapy.packet import NoPayload, Padding

from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.sensor import Setup, run_offline
from spillway.table import format_table
from spillway.traffic import Workload, generate
from spillway.traffic.pcap import PcapFile

# An alert for each TCP packet that reaches the engine gives away the gate's verdicts.
RULE = 'alert tcp-pkt any any -> any any (msg:"inspected"; ttl:>0; sid:1;)\n'
HEADER = (
    "flows.memory",
    "Disagree",
    "Wrongly inspected",
    "Wrongly discarded",
    "Of those, with payload",
)


def has_payload(frame: bytes) -> bool:
    tcp = Ether(frame).getlayer(TCP)  # None for a later fragment
    return tcp is None or not isinstance(tcp.payload, NoPayload | Padding)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packets", type=int, default=200_000)
    parser.add_argument("--cutoff", default="1kb")
    parser.add_argument("--memory", nargs="+", default=["16kb", "64kb", "256kb", "1mb", "64mb"])
    parser.add_argument("--traces", type=Path, metavar="DIR", help="real captures to mix in")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    with scratch_folder() as folder:
        workload = Workload(seed=options.seed, captures=options.traces)
        trace = generate(folder / "trace.pcap", options.packets, workload)
        (rule_file := folder / "every.rules").write_text(RULE)
        stock = Setup(rules=[rule_file], eve=[{"alert": {"metadata": False}}])

        def inspected(setup: Setup) -> set[int]:
            alerts = run_offline(setup, trace.path, folder / "run").alerts
            return {alert["pcap_cnt"] for alert in alerts if "pcap_cnt" in alert}

        tcp = inspected(stock)
        frames = list(PcapFile(trace.path))
        cutting = stock.with_plugin("cutoff", cutoff=options.cutoff)
        exact = inspected(cutting.with_plugin(**{"flows.tracker": "exact"}))
        rows = []
        for memory in options.memory:
            settings = {"flows.tracker": "bloom", "flows.memory": memory}
            bloom = inspected(cutting.with_plugin(**settings))
            unseen = {number for number in exact - bloom if has_payload(frames[number - 1])}
            errors = bloom ^ exact, bloom - exact, exact - bloom, unseen
            rows.append([memory, *(f"{len(wrong) / len(tcp):.3%}" for wrong in errors)])
    print(f"{len(tcp):,} TCP packets, of which the exact table passes {len(exact):,}\n")
    print(format_table(HEADER, rows))


if __name__ == "__main__":
    with graceful_exit():
        main()
