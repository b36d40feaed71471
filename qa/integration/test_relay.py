"""spillway-relay in front of real readers, and of a slow one."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from command import spillway
from evidence import assert_balanced
from overload import PATIENCE
from probes import download
from spool_tools import exported, frames
from wire import IPV6, Talk, by_flow, filler, interleave, tagged, write_pcap

from spillway import paths
from spillway.addresses import HOME, SENSOR_HOST
from spillway.cleanup import DIE_WITH_PARENT
from spillway.control import flatten
from spillway.lab import Lab
from spillway.lab.schedule import SENDER_INTERFACES


class Relay:
    def __init__(self, lab, child, folder):
        self.child = child
        self.lab = lab
        self._folder = folder

    @property
    def log(self):
        return (self._folder / "relay.log").read_text()

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.child.poll() is None, self.log
            assert time.monotonic() < deadline, self.log
            time.sleep(0.02)

    def reports(self):
        return [flatten(json.loads(line)) for line in self.log.splitlines() if line.endswith("}}")]

    def counters(self):
        known = len(self.reports())
        self.child.send_signal(signal.SIGUSR1)
        self.until(lambda: len(self.reports()) > known)
        return self.reports()[-1]

    def send(self, packets, rate=10_000):
        self.lab.send(write_pcap(self._folder / "sent.pcap", packets), [(rate, 10)])

    def stop(self):
        self.child.terminate()
        assert self.child.wait(PATIENCE) == 0, self.log
        assert_balanced(final := self.reports()[-1])
        return final


@contextmanager
def started(command, **streams):
    with subprocess.Popen([*DIE_WITH_PARENT, *map(str, command)], **streams) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def relaying(folder, *options):
    command = [paths.from_environment("SPILLWAY_RELAY"), "-i", Lab.interface, *options]
    with (
        Lab() as lab,
        (folder / "relay.log").open("w") as log,
        started([*lab.sensor.enter, *command], stdout=subprocess.PIPE, stderr=log) as child,
    ):
        relay = Relay(lab, child, folder)
        relay.until(lambda: "capturing" in relay.log)
        yield relay


def traffic(flows, size):
    talks = [download(Talk(80, **(IPV6 if n % 2 else {})), size).close() for n in range(flows)]
    return interleave(*(talk.frames for talk in talks))


def read_slowly(relay, seconds):
    """About 600 kB a second."""
    deadline, pieces = time.monotonic() + seconds, []
    while time.monotonic() < deadline:
        pieces.append(relay.child.stdout.read(6000))
        time.sleep(0.01)
    return b"".join(pieces)


@pytest.mark.parametrize(
    "reader",
    [["tcpdump", "-r", "-", "-w", "-"], ["tshark", "-r", "-", "-F", "pcap", "-w", "-"]],
    ids=lambda words: words[0],
)
def test_a_real_reader_gets_every_frame(tmp_path, reader):
    sent = traffic(10, 20_000) + tagged(traffic(1, 5000), 9)
    copy = tmp_path / "copy.pcap"
    with (
        relaying(tmp_path) as relay,
        copy.open("wb") as file,
        started(reader, stdin=relay.child.stdout, stdout=file) as child,
    ):
        relay.send(sent)
        final = relay.stop()
        assert child.wait(PATIENCE) == 0
    assert sorted(frames(copy)) == sorted(sent)
    assert final["spillway.packets.inspected"] == final["capture.kernel_packets"] == len(sent)


@pytest.mark.parametrize("mode", ["auto", "page", "sample", "discard"])
def test_a_slow_reader_gets_all_heads_and_then_what_the_mode_keeps(tmp_path, mode):
    sent = [frame for _ in range(20) for frame in traffic(4, 200_000)]
    spool = tmp_path / "spool"
    spool.mkdir()
    options = ["-m", mode, "-B", "4mb", "-s", "spool.memory=16mb", "-s", "spool.reserve=1mb"]
    copy = tmp_path / "copy.pcap"
    with (
        relaying(tmp_path, *options, "-s", f"spool.directory={spool}") as relay,
        ThreadPoolExecutor() as pool,
    ):
        reading = pool.submit(lambda: read_slowly(relay, 3) + relay.child.stdout.read())
        relay.send(sent, rate=len(sent) / 3)
        final = relay.stop()
        copy.write_bytes(reading.result())

    got, wanted = by_flow(frames(copy)), by_flow(sent)
    assert final["capture.kernel_drops"] == 0
    assert "the reader is behind" in relay.log
    if mode in ("auto", "page"):
        assert got == wanted
        assert (frames(copy) == sent) == (mode == "page")
    else:
        assert final["spillway.packets.discarded_in_kernel"] > 0
        assert all(got[port][:6] == flow[:6] for port, flow in wanted.items())


def test_a_fifo_waits_for_its_reader_and_takes_another(tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    early, late = traffic(2, 5000), traffic(2, 5000)

    def read(count):
        command = ["tcpdump", "-r", fifo, "-c", str(count), "-w", "-"]
        copy = tmp_path / "copy.pcap"
        copy.write_bytes(subprocess.check_output(command, timeout=PATIENCE))
        return frames(copy)

    with relaying(tmp_path, "-m", "page", "-w", fifo) as relay:
        relay.send(early)
        assert read(len(early)) == early
        relay.send(late[:1])
        relay.until(lambda: "waiting for another" in relay.log)
        relay.send(late[1:])
        assert read(len(late) - 1) == late[1:]
        assert relay.stop()["spillway.packets.lost"] == 1


def test_what_no_reader_took_is_saved(tmp_path):
    fifo, spool = tmp_path / "fifo", tmp_path / "spool"
    os.mkfifo(fifo)
    spool.mkdir()
    sent = traffic(3, 5000)
    settings = ["-s", f"spool.directory={spool}", "-s", "spool.reserve=1mb"]
    with relaying(tmp_path, "-w", fifo, *settings) as relay:
        relay.send(sent)
        relay.until(lambda: relay.counters()["spillway.packets.backlog"] == len(sent))
        relay.stop()
    assert exported(spool) == sent


@pytest.mark.parametrize(
    "expression",
    [
        "ip6 or udp dst port 9100",
        "tcp[tcpflags] & (tcp-syn|tcp-fin) != 0",
        "greater 1000 and not net 198.18.0.0/16",
        "tcp and ip[2:2] - ((ip[0] & 15) << 2) - ((tcp[12] & 0xf0) >> 2) = 0",
        "((ip[2:2] * ip[8]) / 5) % 7 < 5 and ether[900] = 46",
    ],
)
def test_a_filter_means_the_same_inside_the_kernel_filter(tmp_path, expression):
    sent = traffic(4, 5000) + Talk(udp=True).ask(filler(3000)).answer(filler(950)).frames
    copy, expected = tmp_path / "copy.pcap", tmp_path / "expected.pcap"
    with relaying(tmp_path, "-f", expression, "-w", copy) as relay:
        relay.send(sent)
        relay.stop()
    command = ["tcpdump", "-r", tmp_path / "sent.pcap", "-w", "-", expression]
    expected.write_bytes(subprocess.check_output(command))
    assert "no kernel filter" not in relay.log
    assert 0 < len(frames(expected)) < len(sent)
    assert frames(copy) == frames(expected)


def test_segments_whose_checksums_a_card_was_to_fill_in_come_out_valid(tmp_path):
    """The sender is a real TCP stack, on a link with its default offloads."""
    server = "import socket; s = socket.create_server(('::', 9000), family=socket.AF_INET6,"
    server += " dualstack_ipv6=True); print(flush=True)\n"
    server += "for _ in 1, 2: s.accept()[0].makefile('rb').read()"
    client = "import socket, sys\nfor host in sys.argv[1:]:"
    client += " socket.create_connection((host, 9000), 20).sendall(b'spillway' * 25_001 + b'!')"
    copy = tmp_path / "copy.pcap"
    with relaying(tmp_path, "-f", "tcp", "-w", copy) as relay:
        lab = relay.lab
        for namespace, name in (lab.sender, SENDER_INTERFACES[0]), (lab.sensor, Lab.interface):
            namespace.run(f"ethtool -K {name} rx on tx on sg on tso on gso on")
            namespace.run(f"ip link set {name} arp on multicast on")
        command = [*lab.sensor.enter, sys.executable, "-c", server]
        with started(command, stdout=subprocess.PIPE) as listener:
            listener.stdout.readline()
            hosts = HOME.v4[SENSOR_HOST], HOME.v6[SENSOR_HOST]
            subprocess.run([*lab.sender.enter, sys.executable, "-c", client, *map(str, hosts)])
            assert listener.wait(PATIENCE) == 0
        relay.stop()
    verdicts = subprocess.check_output(["tcpdump", "-nvvr", copy], text=True)
    assert max(map(len, frames(copy))) > 9018
    assert verdicts.count("(correct)") == len(frames(copy))


def test_it_takes_classes_and_answers_status(tmp_path):
    cut, whole = (download(Talk(port), 50_000).close().frames for port in (80, 81))
    settings = "cutoff=4kb", "classes.0.filter=port 81", "classes.0.cutoff=none"
    settings += f"log={tmp_path / 'log'}", f"socket={(socket := tmp_path / 's')}"
    copy = tmp_path / "copy.pcap"
    with relaying(tmp_path, "-mcutoff", *(f"-s{each}" for each in settings), "-w", copy) as relay:
        relay.send(whole + cut)
        assert (
            "relay, mode cutoff" in spillway("status", "--socket", socket, "--interval=.1").stdout
        )
        discarded = relay.stop()["spillway.packets.discarded"]
    assert frames(copy)[: len(whole)] == whole
    assert 0 < discarded == len(whole + cut) - len(frames(copy))
    assert f" {discarded} " in spillway("gaps", tmp_path / "log").stdout


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "name an interface"),
        (["-i", "absent0"], 'no interface "absent0"'),
        (["-m", "fast"], "must be one of"),
        (["-s", "spool.memory=lots"], "spool.memory"),
        (["-s", "colour=red"], "colour: unknown"),
    ],
)
def test_a_mistake_is_named(options, complaint):
    command = [paths.from_environment("SPILLWAY_RELAY"), *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 2
    assert complaint in done.stderr
