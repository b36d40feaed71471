"""`spillway ship`: sees to it that each job of the outbox is inspected, and logged once."""

import argparse
import time
from contextlib import closing

from spillway.errors import SpillwayError
from spillway.fleet import memory, subjects
from spillway.fleet.connection import Connection
from spillway.fleet.courier import Courier
from spillway.fleet.home import Home
from spillway.fleet.inspector import Inspector
from spillway.fleet.log import Log
from spillway.fleet.outbox import Fate, Outbox
from spillway.fleet.ruleset import Ruleset
from spillway.offline import logs, settings
from spillway.spool import lock

_LOOK = 0.5
_AFTER_A_FAULT = 10


def run(options: argparse.Namespace) -> None:
    logs.insist_on_one(options)
    if not options.broker and (options.tls_ca or options.tls_cert or options.password_file):
        raise SpillwayError("certificates and passwords are for a --broker, and there is none")
    memory.tune()
    log = Log()
    connection = options.broker and Connection(options, subjects.inbox_of(options.name), log)
    ruleset = Ruleset(options, log)
    folder = settings.folder_of(ruleset.suricata, options.outbox, "outbox")
    key = settings.key_of(ruleset.suricata, options.key_file)
    with lock.alone(folder, "ship"), closing(Inspector(options, ruleset)) as inspector:
        outbox = Outbox(folder, logs.chosen(ruleset.suricata, options))
        outbox.finish_earlier()
        courier, home = (
            Courier(options.name, outbox, ruleset, log),
            Home(outbox, inspector, key, log),
        )
        shipping = connection and connection.start(connection.keep(courier.session))
        if len(settings.eve_logs(ruleset.suricata)) > 1:
            log.trouble(
                "logs",
                "of several EVE logs, only the first that has alerts gets the events of jobs",
            )
        log.say(f"shipping {folder} as {options.name}")
        patience = options.patience if connection else 0
        deadlines: dict[str, float] = {}
        while (names := outbox.jobs()) or not options.once:
            if shipping and shipping.done():
                shipping.result()
            ruleset.refresh()
            now = time.monotonic()
            deadlines = {name: deadlines.get(name, now + patience) for name in names}
            if late := [name for name in names if deadlines[name] <= now]:
                # More jobs would only come home too, and the live engine does better with them.
                courier.paused_until = now + patience
            if not _work_at_home(home, sorted({*late, *courier.failed} & {*names}), options, log):
                time.sleep(_LOOK)
        outbox.finish_earlier()
    print(
        f"Jobs: {courier.closed:,} inspected by helpers, {home.closed[Fate.AT_HOME]:,} here, "
        f"{home.closed[Fate.FAILED]:,} lost"
    )
    if home.closed[Fate.FAILED]:
        raise SpillwayError(f"the lost jobs are still in {folder}, as *{Fate.FAILED}")


def _work_at_home(home: Home, names: list[str], options: argparse.Namespace, log: Log) -> bool:
    """Returns whether there was any. A daemon outlasts a fault, and keeps the jobs meanwhile."""
    try:
        home.take_turn(names)
    except (SpillwayError, OSError) as error:
        if options.once:
            raise
        log.trouble("engine", f"cannot inspect jobs here: {error}", gist=str(error)[:30])
        time.sleep(_AFTER_A_FAULT)
    return bool(names)
