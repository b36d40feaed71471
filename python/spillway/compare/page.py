"""Writes report.json, and a report.html that needs no other file and runs no script."""

import json
import re
from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from spillway import quantities, text
from spillway.compare import tables
from spillway.compare.tables import Report

_FIGURE = re.compile(r"([0-9][0-9.,]* (?:ms|s|min|Mbit/s)\b)")


def write(folder: Path, kind: str, report: Report, **images: bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.json").write_text(json.dumps(report, indent=1, allow_nan=False) + "\n")
    templates = Environment(
        loader=PackageLoader("spillway.compare"), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template(f"{kind}.html").render(
        report=report,
        tables=tables,
        text=text,
        quantities=quantities,
        verdict=_FIGURE.split(report["verdict"]),
        images={name: b64encode(svg).decode() for name, svg in images.items()},
    )
    (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
    print(f"\nThe report is in {text.printable(folder / 'report.html')}")
