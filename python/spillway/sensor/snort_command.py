"""Turns a `Setup` into command lines for Snort 3 and for the relay."""

from pathlib import Path

from spillway import rules
from spillway.addresses import MTU
from spillway.arguments import assignment
from spillway.lab.schedule import SENSOR_INTERFACE
from spillway.sensor.config import SOCKET_NAME, Setup

ALERTS = "alert_json.txt"
FIFO = "packets.fifo"

_FIELDS = "seconds timestamp proto src_addr src_port dst_addr dst_port sid pkt_num"
_FRAME = 1600  # bytes of ring for each unit of `ring_size`
_DEFAULT_FRAMES = 4096


def for_snort(setup: Setup, folder: Path, pcap: Path | None) -> list[str]:
    assert setup.snort
    gathered = folder / "gathered.rules"
    gathered.write_bytes(b"\n".join(map(rules.read, setup.rules)))
    (folder / ALERTS).unlink(missing_ok=True)
    (folder / "eve.json").symlink_to(ALERTS)
    command: list[object] = ["stdbuf", "-oL", setup.snort.binary, "-c", setup.snort.config]
    command += ["-R", gathered, "-l", folder, "-A", "alert_json"]
    command += ["--lua", f"alert_json = {{ file = true, fields = '{_FIELDS}' }}"]
    # The ring has a slot of this size for each frame, so it is no larger than the traffic needs.
    command += ["-s", MTU + 18 if pcap or setup.snort.jumbo else 1518]
    command += ["--daq-dir", setup.snort.daq_folder]
    if pcap:
        command += ["-r", pcap.absolute()]
    elif setup.capture == "relay":
        command += ["--daq-batch-size", 1, "-r", folder / FIFO]
    else:
        command += ["-i", SENSOR_INTERFACE, "--daq", "afpacket"]
        command += ["--daq-var", f"buffer_size_mb={_ring_size(setup) >> 20}"]
    if setup.plugin and setup.capture != "relay":
        variables = [*_our_settings(setup), f"triage.rules={gathered}"]
        command += ["--daq", "spillway", *(w for each in variables for w in ("--daq-var", each))]
    return [*map(str, command), *setup.args]


def for_relay(setup: Setup, folder: Path) -> list[str]:
    assert setup.snort
    command: list[object] = [setup.snort.relay, "-i", SENSOR_INTERFACE, "-w", folder / FIFO]
    command += ["-B", _ring_size(setup), *(f"--set={each}" for each in _our_settings(setup))]
    return list(map(str, command))


def _ring_size(setup: Setup) -> int:
    return max((setup.ring_size or _DEFAULT_FRAMES) * _FRAME, 1 << 20)


def _our_settings(setup: Setup) -> list[str]:
    ours = [assignment(*pair) for pair in setup.settings.items() if pair[0].startswith("spillway.")]
    return [*ours, f"socket={SOCKET_NAME}"]
