"""A real NATS server, with the configuration that operators get, in a namespace of its own.

A second veth joins it to the sensor's namespace. Helpers run beside the broker.
"""

import subprocess
import time
from contextlib import ExitStack
from importlib import resources
from pathlib import Path
from shutil import which
from typing import Self

from spillway.addresses import BROKER_HOST, HOME, SHIP_HOST
from spillway.cleanup import DIE_WITH_PARENT
from spillway.errors import SpillwayError
from spillway.lab.network import Namespace

SENSOR = "sensor1"
_LINK = "fleet0"
_ADDRESS = HOME.v4[BROKER_HOST]
_START_TIMEOUT = 30


class Broker:
    """A context manager. `config` may be changed before it is entered."""

    url = f"tls://{_ADDRESS}:4222"

    def __init__(self, sensor: Namespace, folder: Path) -> None:
        self.folder = folder
        self.config = resources.files("spillway.fleet").joinpath("nats-server.conf").read_text()
        self._sensor = sensor

    def __enter__(self) -> Self:
        program = which("nats-server") or which("nats-server", path="/usr/sbin")
        if not program or not which("openssl"):
            raise SpillwayError("helpers in the lab need the programs nats-server and openssl")
        self._program = program
        self.folder.mkdir(parents=True, exist_ok=True)
        self.certify("ca")
        self.certify("broker", f"subjectAltName=IP:{_ADDRESS}")
        for user in "helper", SENSOR:
            self.certify(user)
        with ExitStack() as stack:
            self.namespace = Namespace(stack)
            self._connect()
            self.start()
            stack.callback(self.kill)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def certify(self, name: str, *extensions: str) -> None:
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
        if name != "ca":
            command += " -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
        command += "".join(f" -addext {extension}" for extension in extensions)
        subprocess.run(command.split(), cwd=self.folder, check=True, capture_output=True)

    def options(self, user: str) -> list[str]:
        """For `ship` or `assist`."""
        files = {"ca": "ca.pem", "cert": f"{user}.pem", "key": f"{user}.key"}
        named = [f"--tls-{option}={self.folder / name}" for option, name in files.items()]
        return [f"--broker={self.url}", *named]

    def start(self) -> None:
        config, log = self.folder / "nats-server.conf", self.folder / "broker.log"
        text = self.config.replace("/var/lib/nats", "store").replace("/etc/nats", ".")
        config.write_text(text)
        with log.open("wb") as out:
            self.process = subprocess.Popen(
                [*self.namespace.enter, *DIE_WITH_PARENT, self._program, "-c", config],
                cwd=self.folder,
                stdout=out,
                stderr=subprocess.STDOUT,
            )
        deadline = time.monotonic() + _START_TIMEOUT
        while "Server is ready" not in log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise SpillwayError(f"nats-server did not start:\n{log.read_text()}")
            time.sleep(0.02)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def set_link(self, up: bool) -> None:
        """At the broker's end, so the sensor's packets go unanswered."""
        self.namespace.run(f"ip link set {_LINK} {'up' if up else 'down'}")

    def _connect(self) -> None:
        self._sensor.run(
            f"ip link add {_LINK} type veth peer name {_LINK} netns {self.namespace.pid}"
        )
        for namespace, host in (self._sensor, SHIP_HOST), (self.namespace, BROKER_HOST):
            if Path("/proc/sys/net/ipv6").exists():
                namespace.run(f"ip link set {_LINK} addrgenmode none")
            namespace.run(f"ip address add {HOME.v4[host]}/30 dev {_LINK}")
            namespace.run(f"ip link set {_LINK} up")
        self.namespace.run("ip link set lo up")
