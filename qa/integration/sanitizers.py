"""Loads the plugin that was built under ASan and UBSan into the ordinary Suricata."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

PLUGIN = Path(os.environ["SPILLWAY_PLUGIN"])
BUILD = PLUGIN.parents[1]


def sanitized(setup, plugin=BUILD / "sanitized.so"):
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    # Suricata does not free all that it holds at exit.
    launcher = ["env", f"LD_PRELOAD={runtime}", "ASAN_OPTIONS=detect_leaks=0"]
    return replace(setup, launcher=launcher, sections={**setup.sections, "plugins": [str(plugin)]})
