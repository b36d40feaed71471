"""Where things are found and kept."""

import os
from pathlib import Path

from spillway.errors import SpillwayError


def from_environment(variable: str) -> Path:
    """The file named by one of the variables that scripts/env sets."""
    value = os.environ.get(variable)
    if not value:
        raise SpillwayError(f'{variable} is not set; in a checkout, run: eval "$(scripts/env)"')
    if not Path(value).is_file():
        raise SpillwayError(f"{variable}: there is no file {value}")
    return Path(value).absolute()


def cache(name: str) -> Path:
    """A folder that outlives the run, and may be deleted at any time between runs."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("SPILLWAY_CACHE") or home / "spillway").absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
