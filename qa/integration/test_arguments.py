"""One grammar for sizes, times, loads and names."""

import argparse
import subprocess
import sys

import pytest

from spillway import arguments, times
from spillway.arguments import count, duration, load, moment, period, run_length, size
from spillway.compare import options as compare_options
from spillway.tune import options as tune_options

GOOD = {
    size: {
        "600": 600,
        "600 B": 600,
        "64K": 65536,
        " 64 KiB ": 65536,
        "64ki": 65536,
        ".5mb": 1 << 19,
        "1.5GiB": 3 << 29,
        "10G": 10 << 30,
        "2tb": 2 << 40,
        "1 T": 1 << 40,
    },
    duration: {
        "600": 600,
        "0s": 0,
        "500us": 0.0005,
        "250 MS": 0.25,
        "2 Secs": 2,
        "10min": 600,
        "10M": 600,
        "1.5h": 5400,
        "2 hrs": 7200,
        "1 day": 86400,
        "1w": 604800,
        "1e3": 1000,
    },
    load: {"2": 2, "2x": 2, " 0.5 X": 0.5},
    count: {" 3 ": 3},
    run_length: {"5": 5, "1h": 3600},
}
BAD = {
    size: ["", "0", "0.4", "-1kb", "1,5gb", "1 000", "kb", "5s", "1e99", "nan", "\u0663"],
    duration: ["", "-1s", "1y", "1h30m", "inf", "1e999", "1mb"],
    period: ["0s"],
    load: ["0x", "x", "2xx", "5gbit"],
    count: ["0", "1.5"],
    run_length: ["100000", "61m"],
    moment: ["1798276665", "yesterday", "2026-13-01"],
}


@pytest.mark.parametrize("read", GOOD)
def test_values_as_people_write_them(read):
    assert {text: read(text) for text in GOOD[read]} == pytest.approx(GOOD[read], rel=1e-12)


@pytest.mark.parametrize("read", BAD)
def test_a_bad_value_is_quoted(read):
    for text in BAD[read]:
        with pytest.raises(argparse.ArgumentTypeError) as caught:
            read(text)
        assert text in str(caught.value)


def test_a_moment_is_a_date_or_so_long_ago():
    assert moment(" 2026-03-01t22:00z ") == 1772402400 * times.SECOND
    assert times.now() - moment("2 Weeks") == pytest.approx(14 * 86400e6, abs=5e6)


def parsed(command, *words):
    command.add_to(parser := argparse.ArgumentParser())
    return parser.parse_args(words)


def test_lists_take_spaces_any_case_and_repeats():
    options = parsed(
        compare_options,
        *("--contenders", "Stock, AUTO", "--contenders", "page,", "tuned", "--load", "2x, 4", "2"),
    )
    assert (options.contenders, options.load) == (["stock", "auto", "page", "tuned"], [2, 4])
    assert parsed(tune_options, "--pcap", "a", "--cutoffs", "1k, 2 KB").cutoffs == [1024, 2048]


@pytest.mark.parametrize("rate", ["5Gb/s", "5gbit", "5 Gbps", "5000 Mbit/s", "0.005tbit"])
def test_a_rate_is_in_bits(rate):
    assert parsed(tune_options, "--pcap", "a", "--burst", rate).burst == (5e9 / 8, False)


def test_a_sensor_needs_nothing_of_the_lab():
    """An entry of None makes an import fail, as it does where the package is not installed."""
    commands = "replay.command archive.hunt archive.get fleet.assist fleet.ship gaps.command"
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({(*arguments.LAB_PACKAGES, 'scapy')}))\n"
        + "".join(f"import spillway.{name}\n" for name in [*commands.split(), "live.status", "cli"])
        + "spillway.cli.main(['tune', '--pcap', 'a'])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.startswith("error: this needs numpy")
    assert "suricata-spillway[lab]" in done.stderr
