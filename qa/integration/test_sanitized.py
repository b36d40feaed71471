"""The code that touches Suricata's flows and streams, under ASan and UBSan."""

from dataclasses import replace

import pytest
from differential import CLASSES, stock, traffic
from evidence import assert_accounted
from offline import folder, write_key
from sanitizers import sanitized
from wire import write_pcap

from spillway.sensor import run_offline

OVERLOAD = {"debug.engine-rate": 600, "min-head": 100}
CASES = {
    "tails": ({"debug.defer": "tails"}, "packets.deferred"),
    "cutoff": ({"mode": "cutoff"}, "packets.discarded"),
    "dry-run": ({"mode": "cutoff", "dry-run": True}, "dry_run.packets.discarded"),
    "sample": ({"mode": "sample", **OVERLOAD}, "packets.discarded"),
    "expiry": ({"max-delay": "1s", **OVERLOAD}, "reason.max_delay"),
}


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("capture") / "in.pcap"
    return write_pcap(path, traffic(), gap=1 / 2000)


@pytest.mark.parametrize("runmode", ["single", "autofp"])
@pytest.mark.parametrize("case", CASES)
def test_every_protocol_at_every_cut(capture, tmp_path, case, runmode):
    """A finding ends Suricata with an error."""
    settings, counter = CASES[case]
    setup = stock(runmode).with_plugin(**settings)
    setup = replace(setup, sections={**setup.sections, "spillway": {"classes": CLASSES}})
    result = run_offline(sanitized(setup), capture, tmp_path / "run", timeout=240)
    assert result.stats[f"spillway.{counter}"] > 0
    assert_accounted(result)


def test_all_that_is_stored_with_a_key_and_a_stop(capture, tmp_path):
    settings = {
        "spool.directory": folder(tmp_path, "spool"),
        "spool.memory": "1mb",
        "spool.key-file": write_key(tmp_path / "key"),
        "archive.directory": folder(tmp_path, "archive"),
        "archive.max-size": "1mb",
        "drain-timeout": "0s",
    }
    setup = stock("single").with_plugin(**OVERLOAD, **settings)
    result = run_offline(sanitized(setup), capture, tmp_path / "run", timeout=240)
    assert result.stats["spillway.packets.backlog"] > 0
    assert result.stats["spillway.archive.bytes_written"] > 1 << 20
    assert_accounted(result)
