"""What a sweep's report advises and warns of, on made-up figures."""

import pytest
from probes import download
from wire import Talk

from spillway.compare import caveats, recommendation, verdict
from spillway.sensor import Setup

METHOD = {"engine": "Suricata", "buffer_bytes": 32 << 20, "disk": True, "spillway_settings": {}}


def result(name="stock", load=2, kept=100, **figures):
    run = {"expected": 1000, "kept": kept, "share": kept / 1000, "peak_spool": 6 << 30}
    run |= {"kernel_drops": 0.3, "bytes": 100e6, **figures}
    return {"contender": name, "load": load, "median": run}


@pytest.mark.parametrize(
    ("kept", "advised"),
    [
        ({"stock": 400, "auto": 995, "capture-auto": 1000}, "auto"),
        ({"stock": 400, "auto": 900, "capture-auto": 1000}, "capture-auto"),
        ({"stock": 400, "tuned": 700, "cutoff": 600}, None),
        ({"stock": 1000, "auto": 1000}, None),
    ],
)
def test_the_simplest_contender_that_gains_is_recommended(kept, advised):
    advice = recommendation.of_sweep([result(name, 2, n) for name, n in kept.items()], METHOD)
    assert (advice and advice["contender"]) == advised
    assert bool(advice and "--capture-plugin" in advice["text"]) == (advised == "capture-auto")


def test_a_gain_at_a_lower_load_is_not_hidden_by_a_loss_at_the_highest():
    kept = {("stock", 2): 590, ("auto", 2): 990, ("stock", 4): 330, ("auto", 4): 250}
    results = [result(*case, n, invented=0, delay_percentiles=[]) for case, n in kept.items()]
    assert recommendation.of_sweep(results, METHOD)["load"] == 2
    assert verdict.of_sweep(results, "Suricata").endswith(
        "gained nothing here. At 2 times capacity, Spillway kept 99.0%, against at most 59.0% "
        "without it."
    )


def test_the_recommended_configuration_loads(read, tmp_path):
    settings = {"classes.0.filter": "! port 53", "spool.reserve": "1mb"}
    method = METHOD | {"spillway_settings": settings}
    text = recommendation.of_sweep([result(), result("page", kept=900)], method)["text"]
    assert "max-size: 12gb" in text
    block = text.replace("/var/lib/suricata/data/spillway", str(tmp_path))
    (advice := tmp_path / "advice.yaml").write_text(f"%YAML 1.1\n---\n{block}\n")
    setup = Setup(plugin=True, args=["--include", str(advice)])
    log = read(setup, download(Talk(80), 3000).frames).log
    assert "mode page, 32 MiB of memory" in log
    assert f"spooling to {tmp_path}" in log
    assert "unknown setting" not in log


@pytest.mark.parametrize(
    ("results", "words"),
    [
        ([result(load=0.5, kernel_drops=0), result()], None),
        ([result(kernel_drops=0), result(load=4)], "at 2x were too short"),
        # The excess is half of 20 MB a second, and so fills the ring in 10 s.
        ([result(kernel_drops=0)], "--seconds 30,"),
        ([result(load=1, kernel_drops=0)], "never overloaded"),
        ([result(expected=7)], "only 7 alert"),
    ],
)
def test_a_run_that_could_show_nothing_is_called_so(results, words):
    found = caveats.too_short(results, 100_000_000, 5)
    assert [words in text for text in found] == [True] * bool(words)
