"""`spillway pass`, `resume` and `drop-backlog`."""

import argparse

from spillway.live.connection import ask
from spillway.text import printable


def run(options: argparse.Namespace) -> None:
    answer = ask(options.socket, f"spillway-{options.order}")
    print(f"The sensor is {printable(answer)}.")
