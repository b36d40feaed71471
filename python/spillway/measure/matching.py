"""Matches the alerts of EVE logs with each other, on disk, so that logs of any size fit."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from spillway.errors import SpillwayError
from spillway.inputs.eve import LoggedAlert

_MATCH = """
    SELECT sid, sum(min(a, b)), sum(a - min(a, b)), sum(b - min(a, b))
    FROM (SELECT sid, sum(log = :a) AS a, sum(log = :b) AS b
          FROM alerts WHERE log IN (:a, :b) GROUP BY sid, flow)
    GROUP BY sid ORDER BY sid
"""


class Overlap(NamedTuple):
    """How often one signature fired."""

    sid: int
    signature: str
    both: int
    only_a: int
    only_b: int


class Matcher:
    """Two alerts match if they have one signature and one flow. Times and directions may differ."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._signatures: dict[int, str] = {}
        self._logs = 0
        database.execute("CREATE TABLE alerts (log INTEGER, sid INTEGER, flow TEXT)")

    def add(self, alerts: Iterable[LoggedAlert]) -> int:
        """Returns the log's number."""

        def rows() -> Iterator[tuple[int, int, str]]:
            for alert in alerts:
                self._signatures.setdefault(alert.sid, alert.signature)
                yield self._logs, alert.sid, alert.flow

        self._logs += 1
        self._database.executemany("INSERT INTO alerts VALUES (?, ?, ?)", rows())
        return self._logs

    def match(self, a: int, b: int) -> list[Overlap]:
        rows = self._database.execute(_MATCH, {"a": a, "b": b})
        return [Overlap(sid, self._signatures[sid], *counts) for sid, *counts in rows]


@contextmanager
def matcher() -> Iterator[Matcher]:
    database = sqlite3.connect("")  # a temporary file that has no name
    try:
        yield Matcher(database)
    except sqlite3.OperationalError as error:
        raise SpillwayError(f"cannot sort the alerts in $TMPDIR or /var/tmp: {error}") from error
    finally:
        database.close()
