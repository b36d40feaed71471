"""The optional patches apply to Suricata's source, compile, and describe what the plugin logs."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from probes import PROBES, download
from wire import Talk

from spillway.control import flatten
from spillway.sensor import Setup

ROOT = Path(__file__).parents[2]
PATCHES = sorted((ROOT / "suricata-patches").glob("*.patch"))
TOUCHED = sorted(
    {name for patch in PATCHES for name in re.findall(r"^\+\+\+ b/(.+)", patch.read_text(), re.M)}
)
SCHEMA = "etc/schema.json"


@pytest.fixture(scope="module")
def source():
    place = os.environ.get("SURICATA_SOURCE")
    if place and Path(place, "src/autoconf.h").exists():
        return Path(place).absolute()
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop(
        "Suricata's source is not known: with SPILLWAY_SURICATA_PREFIX, set "
        "SPILLWAY_SURICATA_SOURCE to a tree in which an unpatched Suricata was built"
    )


@pytest.fixture(scope="module")
def patched(source, tmp_path_factory):
    tree = tmp_path_factory.mktemp("patched")
    # All the headers, or those left behind would include their unpatched neighbours.
    headers = [header.relative_to(source) for header in source.glob("src/*.h")]
    for name in *headers, *TOUCHED:
        (tree / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(source / name, tree / name)
    for patch in PATCHES:
        subprocess.run(["patch", "-p1", "--fuzz=0", "--forward", "-i", patch], cwd=tree, check=True)
    return tree


def schema_of(tree):
    return json.loads((tree / SCHEMA).read_text())


def compiler_of(source):
    """Suricata's own command for a C file, warnings included, to be run in its src folder."""
    query = ["make", "-s", "-o", "Makefile", "--eval", "query: ; $(info $(COMPILE))", "query"]
    return shlex.split(subprocess.check_output(query, cwd=source / "src", text=True))


def test_what_they_touch_compiles_without_warnings(source, patched):
    command = [*compiler_of(source), "-Werror", "-g0", "-c"]
    assert "-Wall" in command
    symbols = ""
    for file in (patched / name for name in TOUCHED if name.endswith(".c")):
        built = file.with_suffix(".o")
        subprocess.run([*command, file, "-o", built], cwd=source / "src", check=True)
        symbols += subprocess.check_output(["nm", "--defined-only", built], text=True)
    for function in "SCCaptureHookRegister", "SCFlowWorkerHookRegister", "SCFlowHoldUntil":
        assert f" T {function}\n" in symbols


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"mode": "cutoff"}, {("flow", "payload_bytes")}),
        ({"mode": "cutoff", "dry_run": True}, {("flow", "dry_run"), ("alert", "would_miss")}),
        ({"debug.defer": "all"}, {("alert", "inspected_at")}),
    ],
    ids=["cut", "dry-run", "deferred"],
)
def test_only_the_patched_schema_accepts_the_log(read, source, patched, settings, expected):
    talk = download(Talk(80), 10_000, path=b"/probe-uri").close()
    setup = Setup(rules=[PROBES], eve=["alert", "flow"]).with_plugin(cutoff="2kb", **settings)
    events = read(setup, talk.frames).events()
    logged = {(event["event_type"], key) for event in events for key in event.get("spillway", ())}
    assert expected <= logged

    before, after = (Draft202012Validator(schema_of(tree)) for tree in (source, patched))
    for event in events:
        assert [error.message for error in after.iter_errors(event)] == []
        complaints = [error.message for error in before.iter_errors(event)]
        if "spillway" in event.get("stats", event):
            assert any("'spillway' was unexpected" in complaint for complaint in complaints)


def leaves(node, prefix=""):
    if "properties" not in node:
        return {prefix.removesuffix(".")}
    return set().union(*(leaves(v, f"{prefix}{k}.") for k, v in node["properties"].items()))


def test_the_schema_has_exactly_the_plugins_counters(read, patched):
    [*_, record] = read(Setup(rules=[PROBES]).with_plugin(), Talk().frames).events("stats")
    described = schema_of(patched)["properties"]["stats"]["properties"]["spillway"]
    assert leaves(described) == set(flatten(record["stats"]["spillway"]))


def names_in(node):
    below = node.get("items", node).get("properties", {})
    return set(below).union(*map(names_in, below.values()))


def test_the_schema_has_exactly_the_plugins_fields(patched):
    """Most events need a live overload, so their keys are read from the code that writes them."""
    engine = ROOT / "plugins/suricata/engine"
    code = "".join((engine / f"{name}.c").read_text() for name in ("annotate", "event_fields"))
    written = set(re.findall(r'(?:SCJbSet\w+|SCJbOpen\w+|set_\w+)\(json,\s+"(\w+)"', code))
    summary = (ROOT / "python/spillway/replay/command.py").read_text().partition("def _summary")[2]
    written |= {*re.findall(r'"(\w+)":', summary), "flows"}  # the last is a series
    fleet = "".join(path.read_text() for path in (ROOT / "python/spillway/fleet").glob("*.py"))
    for keywords in re.findall(r"\b(?:annotated|_event)\((.*)", fleet):
        written |= set(re.findall(r"(\w+)=", keywords))
    common = {"timestamp", "event_type", "spillway"}
    described = schema_of(patched)["properties"]["spillway"]
    reasons = set(described["properties"]["reason"]["enum"])  # which are keys too
    assert written - common == names_in(described) - reasons
