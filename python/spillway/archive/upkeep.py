"""`spillway archive list`, `pin` and `purge`."""

import argparse
import json
import os
import re
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from spillway import text, times
from spillway.archive import query
from spillway.archive.coverage import kept_at
from spillway.archive.search import Search
from spillway.archive.slots import HEADS, KEPT, Archive, Name, Slot, list_names
from spillway.arguments import span_of
from spillway.errors import SpillwayError
from spillway.spool import key, lock, segment
from spillway.table import format_table

_PIN = re.compile(r"([0-9]{16,18})-([0-9]{16,18})-([0-9]{1,10})\.(pin|change)")
_MAX_PINS = 256  # that the sensor reads
_HEADER = ("From", "To", "Kept of each flow", "Files", "Packets", "Size", "Beyond the heads")


def run(options: argparse.Namespace) -> None:
    {"list": _list, "pin": _pin, "purge": _purge}[options.action](options)


def _pins(directory: Path) -> list[dict[str, Any]]:
    return [
        {
            "name": match[0],
            "from": times.iso(int(match[1])) if int(match[1]) else None,
            "to": times.iso(int(match[2])) if int(match[2]) < times.NEVER else None,
            "flow_key": int(match[3]) or None,
            "by": "operator" if match[4] == "pin" else "traffic change",
        }
        for match in map(_PIN.fullmatch, sorted(path.name for path in directory.iterdir()))
        if match
    ]


def _describe(archive: Archive, level: int, slots: list[Slot]) -> dict[str, Any]:
    headers = [block.header for slot in slots for block in archive.blocks(slot)]
    return {
        "from": times.iso(min(header.earliest for header in headers)) if headers else None,
        "to": times.iso(max(header.latest for header in headers)) if headers else None,
        "head_bytes": HEADS[level],
        "files": len(slots),
        "packets": sum(header.packets for header in headers),
        "size": sum(slot.size for slot in slots),
        "kept": {why: sum(slot.name.kept[why] for slot in slots) for why in KEPT},
    }


def _list(options: argparse.Namespace) -> None:
    def brief(entry: dict[str, Any]) -> list[str]:
        return [f"{entry[end][:19]}Z" if entry[end] else "" for end in ("from", "to")]

    with Archive(options.directory, None) as archive:
        levels = groupby(archive.slots, lambda slot: slot.name.level)
        stretches = [_describe(archive, level, list(slots)) for level, slots in levels]
    pins = _pins(options.directory)
    rows = [
        [
            *brief(each),
            kept_at(each["head_bytes"]),
            *(f"{each['files']:,}", f"{each['packets']:,}", text.size(each["size"])),
            ", ".join(f"{why} {text.size(size)}" for why, size in each["kept"].items() if size),
        ]
        for each in stretches
    ]
    if options.as_json:
        print(json.dumps({"stretches": stretches, "pins": pins}, indent=2))
    else:
        print(format_table(_HEADER, rows) if rows else f"{options.directory} holds no packets")
    if pins and not options.as_json:
        rows = [
            [p["name"], *brief(p), "one flow" if p["flow_key"] else "all", p["by"]] for p in pins
        ]
        print(f"\n{format_table(('Pin', 'From', 'To', 'Keeps', 'By'), rows)}")
    segment.warn_of(archive.damage)


def _pin(options: argparse.Namespace) -> None:
    directory, span = options.directory, span_of(options)
    list_names(directory)
    if options.remove:
        if options.remove not in {pin["name"] for pin in _pins(directory)}:
            raise SpillwayError(f"{directory} has no such pin; `spillway archive list` shows them")
        (directory / options.remove).unlink()
        print("Removed the pin")
        return
    if not options.query and span == times.Span():
        raise SpillwayError("name a flow to pin, or a time with --from and --to")
    for flow_key in _keys(options, span) if options.query else [0]:
        if sum(pin["by"] == "operator" for pin in _pins(directory)) >= _MAX_PINS:
            raise SpillwayError(
                f"there can be at most {_MAX_PINS} pins; take one out with --remove"
            )
        name = f"{max(span.start, 0):016}-{min(max(span.end, 0), times.NEVER):016}-{flow_key}.pin"
        os.close(os.open(directory / name, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600))
        print(f"Pinned as {name}")


def _keys(options: argparse.Namespace, span: times.Span) -> list[int]:
    if isinstance(wanted := query.parse(options.query), str):
        raise SpillwayError("a pin takes an EVE line or a Community ID, and no filter")
    with Archive(options.directory, key.load(options.key_file)) as archive:
        if not (keys := sorted(Search(archive, wanted, span).keys)):
            archive.fail_if_damaged()
            raise SpillwayError(f"{options.directory} holds no such flow")
    return keys


def _purge(options: argparse.Namespace) -> None:
    directory = options.directory
    until = times.now() - round((options.older_than or 0) * times.SECOND)
    files = freed = 0
    # Ageing may put a slot's packets into a new file meanwhile.
    while names := [name for name in _sealed(directory) if name.first <= until]:
        for name in names:
            for path in name.path, name.path.with_suffix(".index"):
                with suppress(FileNotFoundError):
                    freed += path.stat().st_size
                    path.unlink()
                    files += path == name.path
    print(f"Removed {files:,} files, {freed:,} bytes")
    if len(list_names(directory)) > len(_sealed(directory)):
        print("Kept the file that the sensor is writing")


def _sealed(directory: Path) -> list[Name]:
    names = list_names(directory)
    if names and lock.holder(directory) is not None:
        return names if names[-1].path.with_suffix(".index").exists() else names[:-1]
    return names
