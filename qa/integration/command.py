"""Runs the `spillway` command as a user does, and looks at its page in a real browser."""

import os
import subprocess
import sys
from html.parser import HTMLParser

COMMAND = [sys.executable, "-c", "from spillway.cli import main; main()"]
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
HOSTILE = "<script>document.title='run'</script><img src=x> &amp"


def spillway(*arguments, status=0, prefix=(), **options):
    command = [*prefix, *COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


class Page(HTMLParser):
    """The document as Chromium has it once any script has run."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = [], [], ""
        quiet = "gpu quic background-networking component-update sync"
        flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet.split())]
        flags += [
            f"--user-data-dir={path.parent / 'profile'}",
            *["--no-sandbox"] * (not os.geteuid()),
        ]
        command = ["unshare", "--net", "chromium", *flags, "--dump-dom", path.as_uri()]
        self.feed(
            subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, timeout=90)
        )

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def assert_inert(self):
        assert "script" not in self.tags
        assert all(source.startswith("data:image/svg+xml") for source in self.sources)
        assert HOSTILE in self.text
