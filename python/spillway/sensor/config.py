"""Turns a description of a sensor into Suricata's command line.

The stock suricata.yaml is the base. A second file replaces its lists (outputs, rules, capture
interfaces), and --set changes single values.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from spillway import paths, rules
from spillway.addresses import HOME
from spillway.arguments import assignment
from spillway.inputs.installation import write_yaml
from spillway.lab.schedule import SENSOR_INTERFACES

OVERLAY = "overlay.yaml"
SOCKET_NAME = "command.socket"
PID_FILE = "suricata.pid"
DPDK_FRAMES = 4096  # as many cards have

DEFAULTS: dict[str, object] = {
    "vars.address-groups.HOME_NET": HOME,
    # With the stock memcaps, generated traffic loses alerts even when read from a file.
    "flow.memcap": "1gb",
    "stream.memcap": "2gb",
    "stream.reassembly.memcap": "4gb",
    # Two runs over the same packets must raise the same alerts.
    "stream.reassembly.randomize-chunk-size": False,
    "pcap-file.checksum-checks": True,
    # Otherwise the lab's large MTU would make the capture ring six times its usual size.
    "default-packet-size": 1524,
    "stats.interval": 1,
    "detect.sgh-mpm-caching": True,
    # Relative to the run folder, whose full path may be too long for a socket address.
    "unix-command.filename": f"/proc/self/cwd/{SOCKET_NAME}",
}


@dataclass(frozen=True)
class Snort:
    binary: Path
    config: Path
    daq_folder: Path
    relay: Path | None
    jumbo: bool  # the traffic may have frames of over 1,518 bytes


@dataclass(frozen=True, kw_only=True)
class Setup:
    """How to run Suricata. $SURICATA, $SURICATA_YAML and $SPILLWAY_PLUGIN name the files."""

    rules: Sequence[Path] = (rules.MARKERS,)
    plugin: bool = False
    settings: Mapping[str, object] = field(default_factory=dict)  # for --set
    eve: Sequence[str | Mapping[str, Any]] = ("alert",)  # stats are always logged
    runmode: Literal["workers", "autofp", "single"] | None = None  # workers live, single for files
    workers: int = 1
    capture: Literal["af-packet", "pcap", "spillway", "af-xdp", "dpdk", "relay"] = "af-packet"
    links: int = 1  # of the lab
    interface: Mapping[str, object] = field(
        default_factory=dict
    )  # more keys for the capture method
    ring_size: int | None = None  # af-packet or DPDK frames; None leaves Suricata's default
    sections: Mapping[str, Any] = field(default_factory=dict)  # whole top-level YAML sections
    thread_stats: bool = False
    daemon: bool = False
    launcher: Sequence[str] = ()  # a command that runs Suricata
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    snort: Snort | None = None  # runs in Suricata's place, with the rules, ring and our settings

    def with_plugin(self, mode: str | None = None, **settings: object) -> Self:
        """Adds Spillway. Keywords are its settings: dry_run=True sets spillway.dry-run."""
        if mode:
            settings["mode"] = mode
        ours = {f"spillway.{key.replace('_', '-')}": value for key, value in settings.items()}
        return replace(self, plugin=True, settings={**self.settings, **ours})


def settings_of(setup: Setup, *, live: bool) -> dict[str, object]:
    return {
        **DEFAULTS,
        "detect.sgh-mpm-caching-path": paths.cache("hyperscan"),
        "unix-command.enabled": live,
        # autofp multiplies this by the number of cores and rounds down.
        "threading.detect-thread-ratio": (setup.workers + 0.5) / (os.cpu_count() or 1),
        **setup.settings,
    }


def prepare(setup: Setup, folder: Path, pcap: Path | None) -> list[str]:
    """Writes the run's configuration into the folder, and returns the command."""
    # AF_XDP starts a worker for each receive queue, and a veth reports none.
    runmode = setup.runmode or ("single" if pcap or setup.capture == "af-xdp" else "workers")
    overlay = folder / OVERLAY
    sections = {**_sections(setup, folder, runmode), **setup.sections}
    write_yaml(overlay, sections)
    command: list[object] = [*setup.launcher, paths.from_environment("SURICATA")]
    command += ["-c", paths.from_environment("SURICATA_YAML"), "--include", overlay]
    command += ["-l", folder, "--data-dir", folder, "--runmode", runmode]
    command += ["-r", pcap.absolute()] if pcap else _capture_options(setup)
    if setup.daemon:
        command += ["-D", "--pidfile", folder / PID_FILE, "--set", f"daemon-directory={folder}"]
    for key, value in settings_of(setup, live=pcap is None).items():
        command += ["--set", assignment(key, value)]
    return [*map(str, command), *setup.args]


def _capture_options(setup: Setup) -> list[str]:
    if setup.capture == "spillway":
        return ["--capture-plugin=spillway"]
    if setup.capture == "dpdk":
        return ["--dpdk"]
    return [f"--{setup.capture}={name}" for name in SENSOR_INTERFACES[: setup.links]]


def _sections(setup: Setup, folder: Path, runmode: str) -> dict[str, Any]:
    threads = setup.workers if runmode == "workers" else 1
    interfaces = [
        {"interface": name, "threads": threads} for name in SENSOR_INTERFACES[: setup.links]
    ]
    af_packet = [
        {
            **interface,
            "cluster-id": 99 - number,
            "cluster-type": "cluster_flow",
            "defrag": False,  # the engine must get the same packets as from the file
            "tpacket-v3": True,
            **({"ring-size": setup.ring_size} if setup.ring_size else {}),
            **setup.interface,
        }
        for number, interface in enumerate(interfaces)
    ]
    types = [*setup.eve, {"stats": {"totals": True, "threads": setup.thread_stats}}]
    log = {"enabled": True, "level": "info", "filename": "suricata.log"}
    return {
        "plugins": [str(paths.from_environment("SPILLWAY_PLUGIN"))] if setup.plugin else [],
        "rule-files": [str(_plain_rules(path, folder)) for path in setup.rules],
        "af-packet": af_packet,
        "pcap": interfaces,
        # The driver's own mode refuses the lab's large MTU.
        "af-xdp": [{**each, "force-xdp-mode": "skb", **setup.interface} for each in interfaces],
        **(_dpdk_sections(setup) if setup.capture == "dpdk" else {}),
        "outputs": [{"eve-log": {"enabled": True, "filename": "eve.json", "types": types}}],
        "logging": {
            "default-log-level": "info",
            "outputs": [{"console": {"enabled": True}}, {"file": log}],
        },
    }


def _dpdk_sections(setup: Setup) -> dict[str, Any]:
    """One virtual device, which reads the lab's link. It needs no huge pages and probes no card."""
    name, frames = "net_af_packet0", setup.ring_size or DPDK_FRAMES
    device = f"{name},iface={SENSOR_INTERFACES[0]},framecnt={frames}"
    switches = dict.fromkeys(["no-huge", "no-pci", "no-shconf", "no-telemetry"], "")
    interface = {
        "interface": name,
        "threads": 1,
        "rx-descriptors": frames,
        "tx-descriptors": 0,
        "mempool-size": 2 * frames - 1,
        "mempool-cache-size": "auto",
        "multicast": False,
        **setup.interface,
    }
    cores = sorted(os.sched_getaffinity(0))
    return {
        "dpdk": {"eal-params": {**switches, "m": 128, "vdev": device}, "interfaces": [interface]},
        "threading": {
            "set-cpu-affinity": True,
            "cpu-affinity": {
                "management-cpu-set": {"cpu": cores[:1]},
                "worker-cpu-set": {"cpu": cores[-1:]},
            },
        },
    }


def _plain_rules(path: Path, folder: Path) -> Path:
    text = rules.read(path)  # Suricata would only warn of a missing file
    if text != path.read_bytes():  # nor does it decompress
        path = folder / path.stem
        path.write_bytes(text)
    return path.absolute()
