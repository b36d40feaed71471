"""`spillway spool list`."""

import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from spillway.spool.folder import Run, find_runs
from spillway.table import format_table

_EPOCH = datetime.fromtimestamp(0, UTC)
_HEADER = ("Run", "State", "Files", "Packets", "Bytes", "From", "To", "Interfaces", "Damaged")


def run(directory: Path, as_json: bool) -> None:
    runs = [_describe(found) for found in find_runs(directory)]
    if as_json:
        print(json.dumps(runs, indent=2))
    elif runs:
        print(format_table(_HEADER, [_row(described) for described in runs]))
        for described in runs:
            for damage in described["damage"]:
                print(f"warning: {damage}", file=sys.stderr)
    else:
        print(f"{directory} holds no spooled packets")


def _describe(found: Run) -> dict[str, Any]:
    blocks, damage = found.scan()
    links = {link for block in blocks for link in block.links}
    return {
        "run": found.name,
        "live": found.live,
        "files": len(found.files),
        "packets": sum(block.packets for block in blocks),
        "bytes": sum(block.size for block in blocks),
        "earliest": _time(min(block.first[0] for block in blocks)) if blocks else None,
        "latest": _time(max(block.latest for block in blocks)) if blocks else None,
        "interfaces": sorted({interface for interface, _ in links if interface}),
        "link_types": sorted({link_type for _, link_type in links}),
        "damage": [str(item) for item in damage],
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


def _time(microseconds: int) -> str | None:
    try:
        return (_EPOCH + timedelta(microseconds=microseconds)).isoformat(timespec="microseconds")
    except OverflowError:
        return None
