"""The tuned contenders of `spillway compare`."""

import pytest
from evidence import sids
from probes import PACKET, PROBES
from wire import Talk, filler

from spillway.compare.contenders import Field
from spillway.compare.verdict import of_sweep
from spillway.sensor import Setup


@pytest.mark.parametrize(("name", "found"), [("tuned", 3), ("tuned-32kb", 2), ("tuned-4kb", 1)])
def test_a_tuning_bypasses_a_connection_at_its_depth(read, tmp_path, name, found):
    talk = Talk()
    for _ in range(3):
        talk.ask(filler(100, b"probe-packet")).ask(filler(20_000)).answer(filler(20_000))
    field = Field(Setup(rules=[PROBES]), 1 << 20, tmp_path, disk=False, keywords="")

    assert sids(read(field.setup(name), talk.frames), talk) == [PACKET] * found


def test_the_verdict_sets_spillway_against_the_best_tuning():
    def result(name, kept):
        run = {"expected": 100, "kept": kept, "share": kept / 100, "invented": 0}
        return {"contender": name, "load": 2, "median": {**run, "delay_percentiles": None}}

    kept = {"stock": 40, "tuned": 50, "tuned-4kb": 70, "auto": 60}
    verdict = of_sweep([result(*each) for each in kept.items()], "Suricata")

    assert "70.0% when tuned" in verdict
    assert "gained nothing" in verdict
