"""`spillway spool export`."""

import sys
from pathlib import Path

from spillway.errors import SpillwayError
from spillway.spool import key, pcapng, segment
from spillway.spool.folder import find_runs
from spillway.spool.merge import merge
from spillway.spool.output import capture_file
from spillway.spool.survey import Survey


def run(
    directory: Path,
    output: str,
    only: str | None,
    link_type: int | None,
    force: bool,
    key_file: Path | None,
) -> None:
    with Survey(key.load(key_file)) as total:
        for found in find_runs(directory, only):
            total.add(found)
            if found.live:
                _say(f"warning: run {found.name} is live; packets in its memory are not exported")
        _export(total, directory, output, link_type, force)


def _export(
    total: Survey, directory: Path, output: str, link_type: int | None, force: bool
) -> None:
    links = {link for link in total.links if link_type in (None, link[1])}
    if len(types := sorted({kind for _, kind in links})) > 1:
        raise SpillwayError(
            f"{directory} holds link types {', '.join(map(str, types))}, and Suricata reads only "
            "one to a file; export each with --link-type"
        )
    packets = merge((each.block for each in total.backlog if each.links & links), total.load)
    with capture_file(output, force) as file:
        count = pcapng.write(file, links, (p for p in packets if p.link_type in types))

    _say(f"Exported {count:,} packets")
    segment.warn_of(total.damage)
    if total.damage:
        raise SpillwayError(f"unreadable blocks skipped: {len(total.damage)}")


def _say(message: str) -> None:
    print(message, file=sys.stderr)
