"""The tests' rules, and messages that raise them."""

from pathlib import Path

from wire import Talk, filler

from spillway import rules
from spillway.traffic.messages import http_request, http_response

PROBES = Path(__file__).with_name("probes.rules")
ABSENCE = Path(__file__).with_name("absence.rules")
PACKET, STREAM, DATAGRAM, URI, DOWNLOAD, UPLOAD, NAME, OTHER = range(1, 9)


def strict_rules():
    """The probes, and every complaint that Suricata can make of malformed traffic."""
    return [PROBES, *rules.event_rules()]


def request(path=b"/", body=b""):
    return http_request(b"example.test", path, len(body)) + body


def response(body=b"fine"):
    return http_response(b"text/plain", len(body)) + body


def download(talk, size, marker=b"", path=b"/"):
    return talk.ask(request(path)).answer(response(filler(size, marker)))


def deep_talks(number):
    talks = [Talk(80) for _ in range(number)]
    for talk in talks:
        download(talk, 60_000, b"probe-stream")
        download(talk, 3000, b"probe-download", b"/probe-uri").close()
    return talks
