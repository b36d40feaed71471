"""Finds the operator's Suricata, and takes from its configuration only what the engine needs.

Sections are kept by name, not removed by name, so an output that we have never heard of is left
out too. The copy has no output, socket, pid file, interface, plugin or spool folder.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spillway import rules
from spillway.errors import SpillwayError
from spillway.inputs import rulesets
from spillway.inputs.opening import note, refuse

Tree = dict[str, Any]

_SECTIONS = (
    "action-order app-layer asn1-max-frames decoder defrag detect exception-policy flow "
    "flow-timeouts host host-os-policy ippair livedev max-pending-packets mpm-algo "
    "packet-alert-max pcre recursion-level spillway spm-algo stream vars vlan"
)
_FILES_READ = (
    "classification-file reference-config-file threshold-file geoip-database magic-file "
    "reputation-categories-file default-reputation-path"
)


@dataclass(frozen=True)
class Installation:
    rules: Path
    address_groups: dict[str, str]
    keywords: str  # what --list-keywords prints


@dataclass(frozen=True)
class Suricata:
    binary: Path
    tree: Tree  # its configuration
    base: Path  # for relative names in that

    def setting(self, key: str) -> Any:
        """By its dotted name, or None."""
        node: Any = self.tree
        for name in key.split("."):
            node = node.get(name) if isinstance(node, dict) else None
        return node

    def listed_rules(self) -> list[Path]:
        return _listed_rules(self.tree, self.base)

    def write_copy(self, folder: Path, sources: list[Path], more: Tree) -> tuple[Path, Path]:
        """Returns the configuration, with `more` sections, and the rules gathered in one file."""
        gathered = rulesets.gather(sources, folder / "rules")
        engine = _engine_settings(self.tree, self.base) | {
            "default-rule-path": str(gathered.parent)
        }
        copy = folder / "engine.yaml"
        write_yaml(copy, _with_lists(engine | more))
        return copy, gathered


def write_yaml(path: Path, tree: Tree) -> None:
    """Names keep their bytes in any locale. Suricata cannot read JSON's escapes for all of them."""
    text = json.dumps(tree, indent=1, ensure_ascii=False)
    path.write_bytes(os.fsencode(f"%YAML 1.1\n---\n{text}\n"))


def find(options: argparse.Namespace, folder: Path) -> Suricata:
    binary = _given(options.suricata, "SURICATA") or shutil.which("suricata")
    if not binary:
        raise SpillwayError("there is no suricata on PATH; name it with --suricata")
    binary = Path(binary).absolute()
    config = _given(options.config, "SURICATA_YAML")
    base = config.parent if config else Path("/")
    return Suricata(binary, _read_config(binary, config, folder), base)


def adopt(options: argparse.Namespace, folder: Path) -> Installation:
    """Writes the copy into the folder, and points the lab's variables at it and the programs."""
    found = find(options, folder)
    binary, tree = found.binary, found.tree
    sources = options.rules or (found.listed_rules() if options.config else [rules.MARKERS])
    copy, gathered = found.write_copy(folder, sources, {})
    plugin = _given(options.plugin, "SPILLWAY_PLUGIN") or _plugin_of(tree, binary)
    os.environ.update(SURICATA=str(binary), SURICATA_YAML=str(copy), SPILLWAY_PLUGIN=str(plugin))

    groups = tree.get("vars", {}).get("address-groups", {})
    return Installation(
        gathered,
        {
            name: v if isinstance(v, str) else f"[{','.join(v.values())}]"
            for name, v in groups.items()
        },
        _ask(binary, folder, "--list-keywords").stdout,
    )


def _given(path: Path | None, variable: str) -> Path | None:
    if not path and os.environ.get(variable):
        path = Path(os.environ[variable])
    if path and not path.is_file():
        raise refuse(path, "there is no such file")
    return path and path.absolute()


def _ask(binary: Path, folder: Path, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [binary, *arguments], cwd=folder, capture_output=True, text=True, errors="surrogateescape"
    )


def _read_config(binary: Path, config: Path | None, folder: Path) -> Tree:
    """Suricata does the reading, so includes and dotted keys mean what they do in production."""
    if "version 8." not in (version := _ask(binary, folder, "-V").stdout):
        raise refuse(binary, f"it is not Suricata 8 ({version.strip()})")
    dump = _ask(binary, folder, "--dump-config", *(["-c", str(config)] if config else []))
    if dump.returncode:
        complaint = (dump.stderr or dump.stdout).strip()
        raise refuse(config or binary, f"Suricata cannot read the configuration: {complaint}")
    tree: Tree = {}
    # A value may go on over several lines, as a long filter does.
    for entry in re.split(r"\n(?=.* = )", dump.stdout.removesuffix("\n")):
        key, equals, value = entry.partition(" = ")
        if not equals or value == "(null)":
            continue
        *parents, name = key.split(".")
        node = tree
        for parent in parents:
            if not isinstance(node.get(parent), dict):
                node[parent] = {}
            node = node[parent]
        node[name] = value
    return tree


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    children = {key: _with_lists(child) for key, child in node.items()}
    return list(children.values()) if children and all(map(str.isdigit, children)) else children


def _engine_settings(tree: Tree, base: Path) -> Tree:
    kept = {name: tree[name] for name in _SECTIONS.split() if name in tree}
    kept |= {name: str(base / tree[name]) for name in _FILES_READ.split() if name in tree}
    kept |= {
        "stats": {"enabled": "yes"},
        "security": {"lua": tree.get("security", {}).get("lua", {})},
    }
    if "reputation-files" in tree:
        kept["reputation-files"] = tree["reputation-files"]
    if isinstance(ours := kept.get("spillway"), dict):
        left_out = "spool", "archive", "outbox", "dry-run", "debug"
        kept["spillway"] = {key: value for key, value in ours.items() if key not in left_out}

    # A dataset's `state` and `save` files are written at exit, as is what `rules` may allow.
    kept["datasets"] = {}
    for name, dataset in tree.get("datasets", {}).items():
        if name != "rules" and isinstance(dataset, dict):
            dataset.pop("save", None)
            if (state := dataset.pop("state", None)) and (base / state).is_file():
                dataset["load"] = str(base / state)
            kept["datasets"][name] = dataset
    return kept


def _listed_rules(tree: Tree, base: Path) -> list[Path]:
    folder = base / tree.get("default-rule-path", "")
    patterns = [folder / name for name in tree.get("rule-files", {}).values()]
    if not patterns:
        raise SpillwayError("the configuration lists no rule-files; give --rules")
    matches = {each: sorted(each.parent.glob(each.name)) for each in patterns}
    if not (found := [path for paths in matches.values() for path in paths]):
        raise refuse(folder, "it holds none of the configuration's rule-files; give --rules")
    for missing in (each for each in patterns if not matches[each]):
        note(missing, "rule-files names it, but there is no such file")
    return found


def installed_plugin(binary: Path) -> Path | None:
    prefixes = binary.parents[1], Path("/usr/local"), Path("/usr")
    places = (
        prefix / lib / "suricata/spillway.so" for prefix in prefixes for lib in ("lib", "lib64")
    )
    return next(filter(Path.is_file, places), None)


def _plugin_of(tree: Tree, binary: Path) -> Path:
    listed = [Path(entry) for entry in tree.get("plugins", {}).values()]
    places = (place if place.name == "spillway.so" else place / "spillway.so" for place in listed)
    if path := next(filter(Path.is_file, places), installed_plugin(binary)):
        return path
    raise SpillwayError("spillway.so is not installed; name it with --plugin")
