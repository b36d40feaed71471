"""A plugin that was built for another Suricata refuses to run."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from wire import Talk, write_pcap

from spillway.sensor import Setup, run_offline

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


@pytest.fixture(scope="module")
def rebuild(tmp_path_factory):
    """Links the plugin anew, with its one check compiled against changed headers."""
    build = Path(os.environ["SPILLWAY_PLUGIN"]).parents[1]
    flags = subprocess.check_output(["make", "-s", "-C", build, "print-flags"], text=True).split()
    headers = Path(flags[flags.index("-isystem") + 1])
    objects = [
        path
        for path in build.glob("plugins/*/.libs/spillway_la-*.o")
        if path.name != "spillway_la-build.o"
    ]

    def link(header, old, new):
        folder = tmp_path_factory.mktemp("build")
        changed = shutil.copytree(headers, folder / "include") / header
        assert old in changed.read_text()
        changed.write_text(changed.read_text().replace(old, new))
        check = ROOT / "plugins/suricata/build.c"
        libraries = ["-lpcap", "-lsodium", "-lisal", "-lbpf", "-ljansson", "-lm"]
        command = ["cc", "-shared", "-fPIC", "-flto=auto", "-isystem", folder / "include", *flags]
        subprocess.run([*command, check, *objects, *libraries, "-o", folder / "a.so"], check=True)
        return folder / "a.so"

    return link


@pytest.mark.parametrize(("header", "old", "new", "complaint"), CHANGES.values(), ids=CHANGES)
def test_it_names_the_difference(rebuild, tmp_path, header, old, new, complaint):
    setup = Setup(sections={"plugins": [str(rebuild(header, old, new))]})
    result = run_offline(
        setup, write_pcap(tmp_path / "a.pcap", Talk().frames), tmp_path, check=False
    )

    assert result.returncode == 1
    assert complaint in result.log
    assert "rebuild Spillway" in result.log
