"""What Suricata says of a configuration, under -T and at start-up."""

import subprocess
from dataclasses import replace

import pytest
from overload import live_setup, running
from wire import Talk, filler

from spillway import paths, quantities
from spillway.errors import SpillwayError
from spillway.quantities import BYTES, SECONDS
from spillway.sensor import Setup
from spillway.sensor.config import prepare


@pytest.fixture
def check(tmp_path):
    """Runs `suricata -T`, and returns its status and output."""

    def run(setup):
        command = prepare(setup, tmp_path, None)
        command = [word for word in command if not word.startswith("--af-packet")]
        done = subprocess.run(
            [*command, "-T"], cwd=tmp_path, capture_output=True, text=True, timeout=60
        )
        return done.returncode, done.stdout + done.stderr

    return run


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("mode", "fast"),
        ("dry-run", "perhaps"),
        ("cutoff", "0"),
        ("cutoff", "12 parsecs"),
        ("cutoff-packets", "1.5"),
        ("max-delay", "-1s"),
        ("max-delay", "nan"),
        ("sample.alpha", "2"),
        ("spool.memory", "1kb"),
        ("spool.memory", "4000gb"),
        ("spool.directory", "/dev/null/spool"),
        ("flows.tracker", "bloom"),
        ("quarantine.low", "1s"),
        ("classes", "port 80"),
        ("classes.0.filter", "port eighty or"),
        ("classes.0.priority", "top"),
        ("cutof", "1kb"),
        ("spool.size", "1gb"),
        ("classes.0.limit", "1kb"),
    ],
)
def test_a_bad_setting_fails_the_test_by_name(check, key, value):
    status, output = check(Setup().with_plugin(**{key: value}))
    assert status != 0
    assert f"spillway.{key}" in output


def test_the_test_leaves_a_running_sensors_folder_alone(check, tmp_path):
    spool = tmp_path / "spool"
    spool.mkdir()
    settings = {"spool.directory": spool, "spool.memory": "8mb"}

    assert check(Setup().with_plugin(**settings))[0] == 0
    assert list(spool.iterdir()) == []
    with running(live_setup(ring_size=2000).with_plugin(**settings), tmp_path / "sensor"):
        status, output = check(Setup().with_plugin(**settings))
    assert status == 0, output


@pytest.mark.parametrize("option", ["--simulate-ips", "--firewall"])
def test_inline_modes_are_refused(check, option):
    status, output = check(Setup(args=[option]).with_plugin())
    assert status != 0
    assert "never be delayed, or forwarded unseen" in output


@pytest.mark.parametrize(
    ("size", "flag"), [("8mb", "yes"), ("8 MiB", "On"), ("8192KB", "TRUE"), ("8388608", "1")]
)
def test_suricatas_spellings_are_accepted(check, size, flag):
    status, output = check(Setup().with_plugin(**{"spool.memory": size, "dry-run": flag}))
    assert status == 0
    assert "(dry run), 8 MiB of memory" in output


def test_memory_too_small_for_the_threads_is_raised(tmp_path):
    setup = live_setup(workers=4, ring_size=2000).with_plugin(**{"spool.memory": "1mb"})
    with running(setup, tmp_path) as rig:
        rig.send(Talk().frames)
        assert "spool.memory: using 3264kb, the least for 4 threads" in rig.stop().log


def with_hosts(number):
    hosts = " or ".join(f"host 198.18.{n // 250}.{n % 250}" for n in range(number))
    classes = [{"filter": hosts, "cutoff": "none"}]
    return Setup(sections={"spillway": {"classes": classes}}).with_plugin("cutoff", cutoff="1kb")


def test_a_class_may_name_a_thousand_hosts(read):
    last, other = (
        Talk(udp=True, client=client, mss=500).ask(filler(5000))
        for client in ("198.18.3.249", "198.18.4.0")
    )
    result = read(with_hosts(1000), last.frames + other.frames)
    assert result.stats["spillway.packets.inspected"] == len(last.frames) + 3


def test_a_filter_past_the_limit_is_refused_with_its_cause(check):
    status, output = check(with_hosts(20_000))
    assert status != 0
    assert "at most 32768 characters" in output


def test_a_bad_value_stops_a_real_start(tmp_path):
    with (
        pytest.raises(SpillwayError, match=r"spillway\.mode: .*auto, cutoff"),
        running(live_setup().with_plugin("fast"), tmp_path),
    ):
        pass


def test_an_unknown_key_does_not_stop_a_sensor(read):
    result = read(Setup().with_plugin(cutof="1kb"), Talk().frames)
    assert "spillway.cutof: unknown setting" in result.log


@pytest.mark.parametrize(
    "output",
    [{"pcap-log": {"filename": "log.pcap"}}, {"file-store": {"version": 2}}],
    ids=lambda output: next(iter(output)),
)
def test_outputs_behind_the_gate_are_warned_of(read, output):
    [(name, options)] = output.items()
    eve = {"enabled": True, "filename": "eve.json", "types": ["stats"]}
    for enabled in True, False:
        outputs = [{"eve-log": eve}, {name: {**options, "enabled": enabled}}]
        result = read(replace(Setup().with_plugin(), sections={"outputs": outputs}), Talk().frames)
        assert (f"{name} is behind the gate" in result.log) == enabled


def test_memory_that_a_start_could_not_have_fails_the_test(check):
    limited = Setup(launcher=["prlimit", f"--as={2 << 30}"])
    assert check(limited.with_plugin())[0] == 0
    status, output = check(limited.with_plugin(**{"flows.memory": "2gb"}))
    assert status != 0
    assert "which this process cannot have" in output


@pytest.mark.parametrize(
    ("key", "most", "units"), [("min-head", 64 << 20, BYTES), ("max-delay", 7 * 86400, SECONDS)]
)
def test_plugin_and_command_agree_on_every_unit(key, most, units):
    """The relay has the plugin's parser, and starts at once. A bound shows each unit's value."""
    relay = paths.from_environment("SPILLWAY_RELAY")
    for unit, factor in units.items():
        for part, complaint in (0.999, "name an interface"), (1.001, "must be at most"):
            text = f" {part * most / factor:.9f} {unit.upper()} "
            done = subprocess.run([relay, "-s", f"{key}={text}"], capture_output=True, text=True)
            assert complaint in done.stderr
            assert quantities.read(text, units) == pytest.approx(part * most, rel=1e-4)
