from itertools import count

import pytest
from evidence import assert_accounted
from wire import write_pcap

from spillway.sensor import run_offline

pytest.register_assert_rewrite("overload")


@pytest.fixture
def read(tmp_path):
    """Runs `suricata -r` over frames. Every run with the plugin has its counters checked."""
    runs = count()

    def run(setup, frames, **timing):
        name = f"run-{next(runs)}"
        pcap = write_pcap(tmp_path / f"{name}.pcap", frames, **timing)
        result = run_offline(setup, pcap, tmp_path / name, timeout=120)
        if setup.plugin:
            assert_accounted(result)
            assert result.stats["spillway.packets.seen"] == len(frames)
        return result

    return run


@pytest.fixture
def play(read):
    """The same for a Timeline."""
    return lambda setup, timeline: read(setup, timeline.frames, gap=timeline.times.__getitem__)
