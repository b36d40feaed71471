"""A plugin that was built for another Suricata refuses to run."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from sanitizers import BUILD, PLUGIN, sanitized
from wire import Talk, write_pcap

from spillway.sensor import Setup, run_offline
from spillway.sensor.config import prepare

ROOT = Path(__file__).parents[2]

# What to replace in which header, and what the plugin must then say.
CHANGES = {
    "version": (
        "autoconf.h",
        'PACKAGE_VERSION "8.0.',
        'PACKAGE_VERSION "8.0.9',
        "but this is 8.0.",
    ),
    "option": ("autoconf.h", "#define HAVE_MAGIC 1", "", "without libmagic"),
    "packet": ("decode.h", "uint8_t pkt_data[];", "char more[64], pkt_data[];", "size of Packet"),
    "flow": ("flow.h", "Storage storage[];", "char more[64], storage[];", "size of Flow"),
}


def from_make(target):
    return subprocess.check_output(["make", "-s", "-C", BUILD, target], text=True).split()


@pytest.fixture(scope="module")
def flags():
    return from_make("print-flags")


@pytest.fixture(scope="module")
def rebuild(flags, tmp_path_factory):
    """Links the plugin anew, with its one check compiled against changed headers.

    It takes the sanitized libraries, since the optimised objects are compiled at each link.
    """
    headers = Path(flags[flags.index("-isystem") + 1])
    [check] = ROOT.glob("plugins/**/build.c")

    def link(header, old, new):
        folder = tmp_path_factory.mktemp("build")
        changed = shutil.copytree(headers, folder / "include") / header
        assert old in changed.read_text()
        changed.write_text(changed.read_text().replace(old, new))
        command = ["cc", "-shared", "-fPIC", "-fsanitize=address,undefined", "-uSCPluginRegister"]
        command += ["-isystem", folder / "include", *flags, check, "-o", folder / "a.so"]
        archives = [BUILD / f"qa/unit/libasan_{name}.a" for name in ("plugin", "core")]
        libraries = from_make("print-libs")
        subprocess.run([*command, *archives, *libraries], check=True)
        return folder / "a.so"

    return link


@pytest.mark.parametrize(("header", "old", "new", "complaint"), CHANGES.values(), ids=CHANGES)
def test_it_names_the_difference(rebuild, tmp_path, header, old, new, complaint):
    setup = sanitized(Setup(), rebuild(header, old, new))
    result = run_offline(
        setup, write_pcap(tmp_path / "a.pcap", Talk().frames), tmp_path, check=False
    )

    assert result.returncode == 1
    assert complaint in (output := (tmp_path / "console.log").read_text())
    assert "rebuild Spillway" in output


@pytest.mark.parametrize("symbol", ["SCConfGetNonNull", "flow_timeouts_normal", "SCLogErr"])
def test_a_missing_symbol_fails_the_configuration_test(tmp_path, symbol):
    absent = symbol[:-1] + "X"
    code = PLUGIN.read_bytes().replace(symbol.encode() + b"\0", absent.encode() + b"\0")
    (plugin := tmp_path / "a.so").write_bytes(code)
    command = prepare(Setup(sections={"plugins": [str(plugin)]}), tmp_path, None)
    done = subprocess.run([*command, "-T"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"has {absent}, but this one lacks it" in done.stderr


def test_every_symbol_taken_from_suricata_is_weak():
    def symbols(file, *options):
        lines = subprocess.check_output(["nm", "-D", *options, file], text=True).splitlines()
        return {line.split()[-1]: line.split()[-2] for line in lines}

    offered = symbols(os.environ["SURICATA"], "--defined-only")
    taken = {
        name: kind
        for name, kind in symbols(PLUGIN, "-u").items()
        if name in offered and "@" not in name
    }
    assert len(taken) > 100
    assert [name for name, kind in taken.items() if kind not in "wv"] == []


@pytest.mark.parametrize(
    ("version", "accepted"),
    [
        ("7.0.17", False),
        ("8.0.0", False),
        ("8.0.5", False),
        ("8.0.6", True),
        ("8.0.12-dev", True),
        ("9.0.0", False),
    ],
)
def test_configure_takes_only_the_supported_versions(tmp_path, version, accepted):
    (headers := tmp_path / "include/suricata").mkdir(parents=True)
    (headers / "autoconf.h").write_text(f'#define PACKAGE_VERSION "{version}"\n')
    command = [ROOT / "configure", f"--with-suricata={tmp_path}", "--no-create"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode == 0) == accepted
    assert (
        accepted
        or f"needs Suricata 8.0.6 or a later 8.0.x, but those headers are from {version}"
        in done.stderr
    )
