#!/usr/bin/env python3
"""A burst that pages, then a disk that hangs, then half of capacity. The quota is never lifted.

The spool is on a filesystem of its own, which is frozen. It thaws once the last alert is due.
"""

import argparse
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from abreast import Abreast, add_options
from harness import Column, stock_from
from spillway.cleanup import afterwards
from spillway.cli import graceful_exit
from spillway.compare.contenders import Field
from spillway.sensor import Setup
from steps import SOON

TABLES = [
    Column(f"Alerts within {SOON:g} s", "soon", ".1%"),
    Column("All alerts", "all", ".1%"),
    Column("Invented", "invented", ".0f"),
]
HEADINGS = ["3x for 8 s", "Hung: 3x for 2 s", f"Then 0.5x for {SOON:g} s", "The rest, at 0.5x"]


@contextmanager
def filesystem(parent: Path) -> Iterator[Path]:
    with TemporaryDirectory(dir=parent) as folder:
        image, root = Path(folder, "image"), Path(folder, "root")
        root.mkdir()
        subprocess.run(["mkfs.ext4", "-q", image, "4G"], check=True, stdout=subprocess.DEVNULL)
        subprocess.run(["mount", "-o", "loop", image, root], check=True)
        with afterwards("umount", root):
            yield root


@contextmanager
def frozen(root: Path) -> Iterator[None]:
    subprocess.run(["fsfreeze", "--freeze", root], check=True)
    with afterwards("fsfreeze", "--unfreeze", root):
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    options = parser.parse_args()
    stock = stock_from(options, Setup())

    with graceful_exit(), filesystem(options.disk) as root:
        setups = {}
        for name in "stock", "auto", "page":
            (root / name).mkdir()
            setups[name] = Field(stock, options.memory, root / name, True, "").setup(name)
        with Abreast(options, setups) as sensors:
            burst, *rest = sensors.prepare([(3, 8), (3, 2), (0.5, SOON), (0.5, options.seconds)])
            sensors.send(burst)
            with frozen(root):
                for step in rest:
                    sensors.send(step)
                time.sleep(SOON)
            sensors.catch_up()
            runs = sensors.judge()
    sensors.print(TABLES, HEADINGS, runs)


if __name__ == "__main__":
    main()
