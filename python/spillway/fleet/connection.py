"""The connection to the broker. Payloads cross a network only under TLS, with credentials."""

import argparse
import asyncio
import logging
import ssl
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NoReturn, TypeVar
from urllib.parse import urlsplit

import nats.errors
from nats.aio.client import Client

from spillway.errors import SpillwayError
from spillway.fleet.log import Log
from spillway.fleet.subjects import MAX_MESSAGE
from spillway.inputs.opening import refuse

T = TypeVar("T")

FAULTS = nats.errors.Error, OSError, SpillwayError
_PAUSE = 1


class Connection:
    """It lives on a thread of its own, so that the broker hears from us while Suricata works."""

    def __init__(self, options: argparse.Namespace, inbox: str, log: Log) -> None:
        self._settings = _settings_of(options, inbox)
        self._log = log
        self._complaint = ""
        # It warns whenever a TLS peer goes away, which `keep` reports in its own words.
        logging.getLogger("asyncio").setLevel(logging.ERROR)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def keep(self, session: Callable[[Client], Awaitable[object]]) -> NoReturn:
        """Runs the session, and again on a new connection whenever it fails."""
        while True:
            client, self._complaint = Client(), ""
            try:
                await client.connect(**self._settings, error_cb=self._note_complaint)
                if client.max_payload < MAX_MESSAGE:
                    raise SpillwayError(f"its max_payload must be {MAX_MESSAGE >> 20}MB or more")
                await session(client)
            except* FAULTS as faults:
                cause = self._complaint or describe(faults.exceptions[0])
                what = f"the broker {self._settings['servers']}: {cause}"
                self._log.trouble("broker", what, gist=cause.partition('"')[0])
            with suppress(*FAULTS):
                await asyncio.wait_for(client.close(), _PAUSE)
            await asyncio.sleep(_PAUSE)

    async def _note_complaint(self, error: Exception) -> None:
        """A request that the broker's rights forbid only times out. The cause comes this way."""
        self._complaint = self._complaint or describe(error)


def describe(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "it does not answer"
    if isinstance(error, nats.errors.SecureConnWantedError):
        return "it offers no TLS"
    text = str(getattr(error, "description", None) or error).removeprefix("nats: ")
    if "permissions violation" in text:
        text += "; --name must be the one that the broker's configuration gives this certificate"
    return text


def _settings_of(options: argparse.Namespace, inbox: str) -> dict[str, Any]:
    try:
        url = urlsplit(options.broker.strip())
        host, port = url.hostname, url.port or 4222
    except ValueError as error:
        raise SpillwayError(f"--broker: {error}") from error
    if url.scheme not in ("tls", "nats") or not host:
        raise SpillwayError("--broker must be tls://HOST[:PORT], or nats://HOST[:PORT] on loopback")
    if url.password:
        raise SpillwayError("any user could read a password in --broker; give --password-file")
    if bool(url.username) != bool(options.password_file):
        raise SpillwayError("--password-file and a USER@ in --broker go together")
    credentials = options.tls_cert or options.password_file
    if not _is_loopback(host) and not (url.scheme == "tls" and credentials):
        raise SpillwayError(
            "jobs hold payloads, so a broker that is not on loopback needs tls://, "
            "with --tls-cert or --password-file"
        )
    if url.scheme != "tls" and (options.tls_ca or options.tls_cert):
        raise SpillwayError("--tls-ca and --tls-cert need a --broker that begins with tls://")
    return {
        "servers": f"{url.scheme}://{f'[{host}]' if ':' in host else host}:{port}",
        "tls": _context_of(options) if url.scheme == "tls" else None,
        "name": options.name,
        "inbox_prefix": inbox,
        "user": url.username,
        "password": options.password_file and _read_password(options.password_file),
        # Or a broker could send us on to another, which those checks never saw.
        "allow_reconnect": False,
        "pending_size": 2 * MAX_MESSAGE,
    }


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _context_of(options: argparse.Namespace) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=options.tls_ca)
    except OSError as error:
        raise refuse(options.tls_ca, f"no certificate can be read: {error.strerror}") from error
    try:
        if options.tls_cert:
            context.load_cert_chain(options.tls_cert, options.tls_key, password="")
    except OSError as error:
        raise refuse(
            options.tls_cert,
            f"it cannot be used with the key in {options.tls_key or 'it'}, which must be PEM with "
            f"no passphrase: {error.strerror}",
        ) from error
    return context


def _read_password(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig").strip()
    except UnicodeError as error:
        raise refuse(path, "it is not UTF-8 text") from error
