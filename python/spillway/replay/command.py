"""`spillway replay`."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spillway import times
from spillway.cleanup import work_folder
from spillway.errors import SpillwayError
from spillway.inputs import installation
from spillway.inputs.eve import Event
from spillway.inputs.installation import Suricata
from spillway.offline import delivery, logs, progress, settings
from spillway.offline.engine import Engine, line_of, yield_to_others
from spillway.offline.inspection import annotated, new_events
from spillway.replay.backlog import Backlog
from spillway.spool import lock, segment
from spillway.spool.folder import RUN, Run, find_runs
from spillway.spool.survey import Survey


def run(options: argparse.Namespace) -> None:
    logs.insist_on_one(options)
    if options.priority == "idle":
        yield_to_others()
    suricata = installation.find(options, Path("/"))
    spool = settings.folder_of(suricata, options.spool, "spool")
    key = settings.key_of(suricata, options.key_file)
    faults = 0
    with lock.alone(spool, "replay"):
        outputs = logs.chosen(suricata, options)
        receipts = [path for path in sorted(spool.glob("*.receipt")) if RUN.fullmatch(path.stem)]
        finished = [path.stem for path in receipts if delivery.finish_earlier(path, remove_run)]
        for name in finished:
            print(f"Run {name}: finished an interrupted replay")
        runs = [found for found in find_runs(spool) if found.files and not found.live]
        for found in runs:
            with Survey(key) as survey:
                backlog, damage = Backlog(found, survey), survey.damage
                # Another key may yet open it.
                if backlog.packets or not any(item.locked for item in damage):
                    _replay(suricata, options, spool, found, backlog, outputs)
            segment.warn_of(damage)
            faults += len(damage)
    if not runs and not finished:
        print(f"{spool} holds nothing to replay")
    if faults:
        raise SpillwayError(f"unreadable blocks: {faults:,}; their files are still in {spool}")


def remove_run(path: Path, receipt: delivery.Receipt) -> None:
    for found in find_runs(path.parent):
        for file in [*found.files, *found.context] if found.name == path.stem else []:
            with suppress(FileNotFoundError):  # a sensor removes leftovers too
                if file.name in receipt["damaged"]:
                    file.rename(file.with_suffix(".damaged"))
                else:
                    file.unlink()


def _events(engine: Engine, backlog: Backlog, run: str) -> Iterator[Event]:
    with progress.bar(f"Run {run}", backlog.size) as bar:
        for part in backlog.parts:
            if part.lacking:
                engine.pick_up_midstream()
            context, whole = (backlog.stream(part, each, bar.update) for each in (False, True))
            for event in new_events(engine, part.link, context, whole, backlog.was_left_open):
                yield annotated(event, run=run)


def _replay(
    suricata: Suricata,
    options: argparse.Namespace,
    spool: Path,
    found: Run,
    backlog: Backlog,
    outputs: list[Path],
) -> None:
    counts: Counter[str] = Counter()
    damaged: list[str] = []

    def lines(engine: Engine) -> Iterator[bytes]:
        for event in _events(engine, backlog, found.name):
            counts[event["event_type"]] += 1
            yield line_of(event)
        damaged.extend(item.path.name for item in backlog.survey.damage)
        yield line_of(_summary(found, backlog, counts, engine))

    with (
        work_folder(outputs[0].parent) as work,
        Engine(suricata, options, work, backlog.settings) as engine,
    ):
        receipt = spool / f"{found.name}.receipt"
        staged = outputs[0].with_name(f".spillway-{found.name}.events")
        delivery.deliver(receipt, staged, lines(engine), outputs, {"damaged": damaged}, remove_run)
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
