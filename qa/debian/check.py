"""Checks the installed .deb: its files, its command, and its plugin."""

import re
import shutil
import subprocess
from importlib.metadata import requires, version
from pathlib import Path
from tempfile import TemporaryDirectory

import plugin
from packaging.requirements import Requirement

import spillway

SOURCE = Path(__file__).parents[2]
MANUAL = Path("/usr/share/doc/spillway")
SPOOL = Path("/var/lib/suricata/data/spillway")
UNITS = Path("/usr/lib/systemd/system")
NOT_IN_DEBIAN = {"nats-py"}


def output(*command, status=0):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, f"{command}: {done.stdout}"
    return done.stdout


def check_dependencies():
    """The build has installed libraries too, so an import that works here proves nothing."""
    depends = output("dpkg-query", "--show", "--showformat=${Depends}", "spillway")
    assert not re.search("jinja2|matplotlib|numpy|scapy", depends), depends
    for need in map(Requirement, requires("suricata-spillway")):
        if need.name in NOT_IN_DEBIAN or (need.marker and not need.marker.evaluate({"extra": ""})):
            continue
        assert version(need.name) in need.specifier, need
        folder = f"/usr/lib/python3/dist-packages/{need.name.replace('-', '?')}-*"
        owner = output("dpkg-query", "--search", folder.replace("pynacl", "[Pp]y[Nn]a[Cc]l"))
        assert owner.partition(":")[0] in re.split("[ ,:]+", depends), need


def check_command(folder):
    assert spillway.__file__.startswith("/usr/lib/python3/")
    assert output("spillway", "--version") == f"spillway {spillway.__version__}\n"
    assert "found no command socket" in output("spillway", "status", status=3)
    spool = shutil.copytree(SOURCE / "qa/integration/spool_v1", folder / "spool")
    output("spillway", "spool", "export", spool, "-o", folder / "spool.pcapng")
    assert (folder / "spool.pcapng").stat().st_size > 1000
    assert "python3-jinja2" in output("spillway", "compare", status=1)
    assert "nats-py" in output("spillway", "assist", "--broker", "nats://127.0.0.1", status=1)


def check_manual():
    commands = re.findall(r"^    (\S+)", output("spillway", "--help"), re.MULTILINE)
    assert "status" in commands
    page = " ".join(output("man", "--nh", "spillway").split())
    for command in *commands, "spool export":
        assert f"usage: spillway {command} " in page, command
    assert "--ring-size" in output("man", "--nh", "spillway-relay")
    for file in *SOURCE.glob("configs/*"), *SOURCE.glob("docs/*"):
        assert (MANUAL / file.relative_to(SOURCE)).exists(), file


def check_units(folder):
    names = [path.name for path in SOURCE.glob("systemd/*.service")]
    assert {path.name for path in UNITS.glob("spillway-*")} == set(names)
    assert not list(Path("/etc/systemd/system").rglob("spillway-*"))
    assert output("systemd-analyze", "verify", *(UNITS / name for name in names)) == ""

    shutil.copy(UNITS / "suricata.service", folder)
    (folder / "suricata.service.d").mkdir()
    override = Path(
        shutil.copy(MANUAL / "systemd/capture-module.conf", folder / "suricata.service.d")
    )
    assert output("systemd-analyze", "verify", "--man=no", folder / "suricata.service") == ""
    [debians] = re.findall("^ExecStart=.*", (UNITS / "suricata.service").read_text(), re.MULTILINE)
    assert debians.replace("--af-packet", "--capture-plugin=spillway") in override.read_text()


def check_spool_and_examples(folder):
    assert output("stat", "--format=%U:%G %a", SPOOL) == "root:root 700\n"
    test = ["suricata", "-T", "-S", "/dev/null", "-l", folder]
    for example in "minimal", "forensic":
        test += ["--include", MANUAL / f"configs/{example}.yaml"]
    assert f"spooling to {SPOOL}" in output(*test)


if __name__ == "__main__":
    subprocess.run(["dpkg-query", "--show", "suricata", "spillway"], check=True)
    with TemporaryDirectory() as name:
        scratch = Path(name)
        check_dependencies()
        check_command(scratch)
        check_manual()
        check_units(scratch)
        check_spool_and_examples(scratch)
        plugin.check(scratch)
    print("The package is whole, and Debian's Suricata works with its plugin")
