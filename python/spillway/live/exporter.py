"""`spillway exporter`: asks the sensor at each scrape."""

import argparse
import signal
import sys

from prometheus_client import start_http_server

from spillway.errors import SpillwayError
from spillway.live.metrics import registry_of
from spillway.live.status import examine

_INTERVAL = 1  # between the two readings that show whether packets are being lost


def run(options: argparse.Namespace) -> None:
    host, port = options.listen
    registry = registry_of(lambda: examine(options.socket, _INTERVAL, options.warn_delay))
    try:
        start_http_server(port, host, registry)
    except OSError as error:
        raise SpillwayError(f"cannot listen on {host} port {port}: {error.strerror}") from error
    print(f"Serving metrics on {host} port {port}.", file=sys.stderr, flush=True)
    while True:
        signal.pause()
