"""What a command that runs for months says. A lasting trouble is not repeated at every try."""

import sys
import time

from spillway.text import printable

_REPEAT = 600  # seconds
_MOST_TOPICS = 1000
_LONGEST = 2000


class Log:
    def __init__(self) -> None:
        self._troubles: dict[str, tuple[str, float]] = {}

    def say(self, text: str) -> None:
        print(printable(text[:_LONGEST]), file=sys.stderr, flush=True)

    def trouble(self, topic: str, text: str, gist: str = "") -> None:
        """Texts with the same `gist` count as one."""
        said, when = self._troubles.get(topic, ("", 0))
        if (gist or text) != said or time.monotonic() > when + _REPEAT:
            if len(self._troubles) >= _MOST_TOPICS:
                self._troubles.clear()
            self._troubles[topic] = gist or text, time.monotonic()
            self.say(f"warning: {' '.join(text.splitlines())}")

    def recovery(self, topic: str, text: str) -> None:
        if self._troubles.pop(topic, None):
            self.say(text)
