"""The RPM spec repeats the version and the command's dependencies, and must keep up with them."""

import re
import tomllib
from pathlib import Path

from spillway import __version__

ROOT = Path(__file__).parents[2]


def test_the_spec_agrees_with_the_project():
    spec = (ROOT / "packaging/spillway.spec").read_text()
    project = tomllib.loads((ROOT / "python/pyproject.toml").read_text())["project"]
    needed = {re.split(r"[^\w-]", line)[0] for line in project["dependencies"]}
    assert set(re.findall(r"\n(?:Requires|Recommends): +python3dist\((.+)\)", spec)) == needed
    assert re.findall(r"\nVersion: +(.+)", spec) == [__version__]
