"""A sensor's commands need none of the lab's libraries, and the others say what to install."""

import subprocess
import sys
from pathlib import Path

import pytest

import spillway

LAB = "jinja2", "matplotlib", "numpy", "scapy"
OF_THE_LAB = "compare", "demo", "gaps.plot", "lab", "measure", "sensor", "traffic", "tune"
REMARKS = "note: ", "warning: "  # on the empty log


def without(libraries, code, *arguments, **options):
    hide = f"import sys; sys.modules.update(dict.fromkeys({libraries!r}))"
    command = [sys.executable, "-c", f"{hide}\n{code}", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def modules_outside(*parts):
    root = Path(spillway.__file__).parent
    names = [".".join(path.relative_to(root).with_suffix("").parts) for path in root.rglob("*.py")]
    left_out = tuple(f"{part}." for part in parts)
    return [f"spillway.{name}" for name in names if not f"{name}.".startswith(left_out)]


@pytest.mark.parametrize(
    ("libraries", "left_out"), [(LAB, OF_THE_LAB), ((*LAB, "nats"), (*OF_THE_LAB, "fleet"))]
)
def test_a_sensors_modules_load_without(libraries, left_out):
    modules = modules_outside(*left_out)
    assert {"spillway.cli", "spillway.replay.command", "spillway.archive.hunt"} < set(modules)
    done = without(libraries, "for name in sys.argv[1:]: __import__(name)", *modules)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("demo", "suricata-spillway[lab]"),
        ("compare", "suricata-spillway[lab]"),
        ("gaps eve.json --plot gaps.svg", "suricata-spillway[lab]"),
        ("assist --broker nats://127.0.0.1", "nats-py"),
    ],
)
def test_a_command_names_what_it_lacks(words, named, tmp_path):
    (tmp_path / "eve.json").touch()
    code = "from spillway.cli import main; main()"
    done = without((*LAB, "nats"), code, *words.split(), cwd=tmp_path)
    [line] = [line for line in done.stderr.splitlines() if not line.startswith(REMARKS)]
    assert done.returncode == 1
    assert line.startswith("error: this needs")
    assert named in line
