"""`spillway doctor` on the stock suricata.yaml, as users edit it."""

import subprocess

import pytest
from command import spillway
from offline import folder

from spillway import paths
from spillway.lab import Lab

PLUGIN = paths.from_environment("SPILLWAY_PLUGIN")
STOCK = paths.from_environment("SURICATA_YAML").read_text()
LISTED = STOCK.replace("\nplugins:\n", f"\nplugins:\n  - {PLUGIN}\n")


@pytest.fixture
def doctor(tmp_path):
    def run(text, *options, status=0, prefix=("unshare", "--net")):
        (config := tmp_path / "suricata.yaml").write_text(text)
        words = "doctor", "-c", config, "-s", tmp_path / "none", *options
        return " ".join(spillway(*words, status=status, prefix=prefix).stdout.split())

    return run


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        (STOCK, "keep one `plugins:` list"),
        (LISTED + "\nplugins: []\n", "only the last counts"),
        (LISTED.replace(str(PLUGIN), "/absent/spillway.so"), "correct that line"),
        (LISTED + "\nspillway: {mode: fast}\n", "Fix: correct spillway.mode"),
        (LISTED + "\nspillway: {cutof: 1}\n", "Fix: correct spillway.cutof"),
        (LISTED + "\nspillway.spool.directory: /absent/a b\n", "install -d -m 750 '/absent/a b'"),
    ],
    ids=["unlisted", "overridden", "wrong-path", "bad-value", "unknown-key", "no-folder"],
)
def test_a_fault_fails_with_its_fix(doctor, text, fix):
    assert fix in doctor(text, status=1)


def test_following_its_advice_ends_the_warnings(doctor, tmp_path):
    spool = f"\nspillway.spool: {{directory: {folder(tmp_path, 'spool')}, max-size: SIZE}}\n"
    ring = "\naf-packet: [{interface: default, threads: 1, ring-size: FRAMES}]\n"
    text = f"{LISTED}{spool}{ring}capture.disable-offloading: no\n"
    memcaps = "flow.memcap: 512mb\nstream.memcap: 512mb\nstream.reassembly.memcap: 1024mb\n"
    with Lab() as lab:
        offload = [*lab.sensor.enter, "ethtool", "-K", lab.interface, "gro"]
        subprocess.run([*offload, "on"], check=True)
        faulty = text.replace("SIZE", "900tb").replace("FRAMES", "100")
        before = doctor(faulty, "-i", lab.interface, prefix=lab.sensor.enter)
        subprocess.run([*offload, "off"], check=True)
        mended = text.replace("SIZE", "1mb").replace("FRAMES", "39062") + memcaps
        after = doctor(mended, "-i", lab.interface, prefix=lab.sensor.enter)
    for fix in (
        f"ethtool -K {lab.interface} gro off",
        "ring-size to 39062",
        "flow.memcap to 512mb",
        "lower that",
    ):
        assert fix in before
    # Some machines keep /tmp in memory.
    assert f"Failures: 0. Warnings: {after.count('is in memory')}." in after
