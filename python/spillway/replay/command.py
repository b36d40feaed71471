"""`spillway replay`."""

import argparse
import fcntl
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spillway import times
from spillway.cleanup import work_folder
from spillway.errors import SpillwayError
from spillway.inputs import installation
from spillway.inputs.installation import Suricata
from spillway.offline import settings
from spillway.offline.engine import Engine, line_of, yield_to_others
from spillway.offline.options import SENSOR_LOG
from spillway.replay import delivery
from spillway.replay.backlog import Backlog
from spillway.replay.inspection import new_events
from spillway.spool import segment
from spillway.spool.folder import Run, find_runs
from spillway.spool.survey import Survey


def run(options: argparse.Namespace) -> None:
    if not options.out and not options.append:
        raise SpillwayError("say where the events go: --out DIR, --append, or both")
    if options.priority == "idle":
        yield_to_others()
    suricata = installation.find(options, Path("/"))
    spool = settings.folder_of(suricata, options.spool, "spool")
    key = settings.key_of(suricata, options.key_file)
    faults = 0
    with _alone(spool):
        logs = _logs(suricata, options)
        finished = delivery.finish_earlier(spool)
        for name in finished:
            print(f"Run {name}: finished an interrupted replay")
        runs = [found for found in find_runs(spool) if found.files and not found.live]
        for found in runs:
            with Survey(key) as survey:
                backlog, damage = Backlog(found, survey), survey.damage
                # Another key may yet open it.
                if backlog.packets or not any(item.locked for item in damage):
                    _replay(suricata, options, spool, found, backlog, logs)
            segment.warn_of(damage)
            faults += len(damage)
    if not runs and not finished:
        print(f"{spool} holds nothing to replay")
    if faults:
        raise SpillwayError(f"unreadable blocks: {faults:,}; their files are still in {spool}")


@contextmanager
def _alone(spool: Path) -> Iterator[None]:
    """The sensor locks a file in the folder, so the folder itself is free to lock."""
    folder = os.open(spool, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SpillwayError(f"another replay is at work on {spool}") from None
        if not os.access(spool, os.W_OK):
            raise SpillwayError(f"{spool} is not writable, and a replay removes what it has read")
        yield
    finally:
        os.close(folder)


def _logs(suricata: Suricata, options: argparse.Namespace) -> list[Path]:
    logs = []
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        logs.append(options.out / "eve.json")
        os.close(os.open(logs[0], os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o640))
    if options.append:
        logs.append(_sensor_log(suricata) if options.append == SENSOR_LOG else options.append)
        # One that we made might not be writable for the sensor.
        if not logs[-1].is_file():
            raise SpillwayError(f"there is no log {logs[-1]} to append to; name it with --append")
        logs[-1].open("ab").close()
    return list(dict.fromkeys(log.resolve() for log in logs))


def _sensor_log(suricata: Suricata) -> Path:
    log = settings.main_log(suricata)
    if "enabled" not in log or log.get("filetype", "regular") != "regular":
        raise SpillwayError("the configuration logs no alerts to an EVE file; give --out")
    if float(re.sub(r"[^0-9.]", "", str(log.get("buffer-size", ""))) or 0) > 0:
        raise SpillwayError(
            "with a `buffer-size`, the sensor writes parts of lines to its EVE log, so nothing "
            "else can append to it; give --out"
        )
    return Path(
        suricata.setting("default-log-dir") or "/var/log/suricata", log.get("filename", "eve.json")
    )


def _replay(
    suricata: Suricata,
    options: argparse.Namespace,
    spool: Path,
    found: Run,
    backlog: Backlog,
    logs: list[Path],
) -> None:
    counts: Counter[str] = Counter()
    damaged: list[Path] = []

    def lines(engine: Engine) -> Iterator[bytes]:
        for event in new_events(engine, backlog, found.name):
            counts[event["event_type"]] += 1
            yield line_of(event)
        damaged.extend(item.path for item in backlog.survey.damage)
        yield line_of(_summary(found, backlog, counts, engine))

    with (
        work_folder(logs[0].parent) as work,
        Engine(suricata, options, work, backlog.settings) as engine,
    ):
        delivery.deliver(spool, found.name, lines(engine), logs, damaged)
    print(
        f"Run {found.name}: inspected {backlog.packets:,} packets; "
        f"logged {counts.total():,} events, {counts['alert']:,} of them alerts"
    )
    for number, what in (
        (backlog.flows_without_start, "flow(s) lacked their start"),
        (backlog.flows_with_hole, "flow(s) lacked a part"),
        (engine.memcap_drops, "packet(s) met a memcap of Suricata's"),
    ):
        if number:
            print(f"note: {number:,} {what}, so some rules could not match", file=sys.stderr)


def _summary(
    found: Run, backlog: Backlog, counts: Counter[str], engine: Engine
) -> dict[str, object]:
    return {
        "timestamp": times.for_eve(times.now()),
        "event_type": "spillway",
        "spillway": {
            "event": "replayed",
            "run": found.name,
            "packets": backlog.packets,
            "bytes": sum(summary.size for summary in backlog.survey.backlog),
            "alerts": counts["alert"],
            "flows_without_start": backlog.flows_without_start,
            "flows_with_hole": backlog.flows_with_hole,
            "damaged_blocks": len(backlog.survey.damage),
            "memcap_drops": engine.memcap_drops,
        },
    }
