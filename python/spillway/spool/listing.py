"""`spillway spool list`."""

import json
from pathlib import Path
from typing import Any

from spillway import times
from spillway.spool import key, segment
from spillway.spool.block import Header
from spillway.spool.folder import Run, find_runs
from spillway.spool.survey import Summary, Survey
from spillway.table import format_table

_HEADER = ("Run", "State", "Files", "Packets", "Bytes", "From", "To", "Interfaces", "Damaged")


def run(directory: Path, as_json: bool, key_file: Path | None) -> None:
    secret = key.load(key_file)
    surveys = [(found, _survey(found, secret)) for found in find_runs(directory) if found.files]
    runs = [_describe(*pair) for pair in surveys]
    if as_json:
        print(json.dumps(runs, indent=2))
    elif runs:
        print(format_table(_HEADER, [_row(described) for described in runs]))
        segment.warn_of([item for _, each in surveys for item in _damage(each)])
    else:
        print(f"{directory} holds no spooled packets")


def _survey(run: Run, secret: key.Key | None) -> Survey:
    with Survey(secret) as found:
        found.add(run)
    return found


def _damage(found: Survey) -> list[segment.Damage]:
    return [item for item in found.damage if found.key or not item.locked]


def _describe(run: Run, found: Survey) -> dict[str, Any]:
    # Without the key, headers say nearly as much.
    locked = [item.locked for item in found.damage if item.locked and item.path in run.files]
    blocks: list[Summary | Header] = [*found.backlog, *locked]
    interfaces = {interface for interface, _ in found.links} | {h.interface_name for h in locked}
    return {
        "run": run.name,
        "live": run.live,
        "files": len(run.files),
        "packets": sum(block.packets for block in blocks),
        "bytes": sum(block.size for block in blocks),
        "earliest": times.iso(min(block.earliest for block in blocks)) if blocks else None,
        "latest": times.iso(max(block.latest for block in blocks)) if blocks else None,
        "interfaces": sorted(interfaces - {""}),
        "link_types": sorted({link_type for _, link_type in found.links}),
        "damage": [str(item) for item in _damage(found)],
    }


def _row(described: dict[str, Any]) -> list[str]:
    return [
        described["run"],
        "live" if described["live"] else "leftover",
        *(f"{described[count]:,}" for count in ("files", "packets", "bytes")),
        *(f"{time[:19]}Z" if (time := described[end]) else "" for end in ("earliest", "latest")),
        ", ".join(described["interfaces"]),
        str(len(described["damage"])),
    ]
