"""A sensor's health for a person or a script."""

import json
import textwrap
from collections.abc import Iterator

from spillway import times
from spillway.live.health import Health, Status
from spillway.text import percent, printable, size, span

_STEPS = {1: "calm", 2: "deferring", 3: "deferring new flows too", 4: "discarding"}
_VERDICT = {"today": "Today", "gain": "Gain", "provide": "Provide", "next": "Next"}
_LABEL, _WIDTH = 15, 100


def as_text(health: Health) -> str:
    status = health.status
    facts = "; ".join(finding.fact for finding in health.findings)
    headline = f"{health.level.name}: {facts or _STEPS.get(status['step'])}"
    advice = dict.fromkeys(finding.advice for finding in health.findings if finding.advice)
    blocks = [
        [
            ("" if number else "To do", f"{text[0].upper()}{text[1:]}.")
            for number, text in enumerate(advice)
        ],
        list(_details(health)) if status else [],
        [(_VERDICT.get(key, key), text) for key, text in status.get("verdict", {}).items()],
    ]
    body = "\n\n".join("\n".join(_row(*row) for row in block) for block in blocks if block)
    return f"{printable(headline)}\n{body}".rstrip()


def _row(label: str, text: str) -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=printable(label).ljust(_LABEL),
        subsequent_indent=" " * _LABEL,
        break_on_hyphens=False,
    )


def _details(health: Health) -> Iterator[tuple[str, str]]:
    status, rates = health.status, health.rates
    dry_run = " (dry run)" if status["is_dry_run"] else ""
    yield "Plugin", f"{status['version']}, {status['front_end']}, mode {status['mode']}{dry_run}"
    yield (
        "Traffic",
        f"{rates['seen']:,.0f} packets a second seen, {rates['inspected']:,.0f} inspected",
    )
    yield "Would be" if dry_run else "Doing", _activity(status)
    if not dry_run:
        yield from _backlog(status, health.seconds_to_drain)
    yield "Since start", _totals(status)
    if overload := status.get("last_overload"):
        yield "Last overload", _overload(overload, status["is_dry_run"])
    yield from _stores(status)
    if status.get("triage", {}).get("rules"):
        yield from _triage(status["triage"], status["engine_time_us"])
    for number, flow in enumerate(status["heaviest_flows"]):
        ends = " <> ".join(
            f"{flow[f'{end}_ip']} port {flow[f'{end}_port']}" for end in ("src", "dest")
        )
        yield (
            "" if number else "Heaviest",
            f"{flow['bytes_per_second'] * 8 / 1e6:.1f} Mbit/s {flow['proto']} {ends}",
        )


def _activity(status: Status) -> str:
    mode, limit = status["mode"], status["limit"]
    step = f"{_STEPS.get(status['step'])} (step {status['step']} of 4)"
    if not limit:
        return step
    head = f"{limit} packets" if mode == "discard" else size(limit)
    fate = "waits" if mode == "auto" else "is discarded"
    return f"{step}; what follows a flow's first {head} {fate}"


def _overload(overload: Status, dry_run: bool) -> str:
    start, held = times.brief(overload["start"] * times.SECOND), size(overload["peak_bytes"])
    length, delay = (span(overload[key] / 1e6) for key in ("duration_us", "peak_delay_us"))
    if dry_run:
        return f"{start}, for {length}: up to {held} would have waited"
    return (
        f"{start}, for {length}: up to {held} waited, for up to {delay}; "
        f"{overload['discarded']:,} packets discarded"
    )


def _backlog(status: Status, seconds_to_drain: float | None) -> Iterator[tuple[str, str]]:
    packets, spool = status["packets"]["backlog"], status["spool"]
    drain = f"empty in {span(seconds_to_drain)}" if seconds_to_drain else "not shrinking"
    yield (
        "Backlog",
        f"{packets:,} packets, {size(status['bytes']['backlog'])}, {drain}" if packets else "none",
    )
    if packets:
        yield (
            "Delay",
            f"{span(status['delay_us'] / 1e6)} for the packets that go first, "
            f"{span(status['oldest_us'] / 1e6)} for the oldest",
        )
    memory, disk = (
        size(spool[f"{kind}_used"])
        + (f" of {size(room)}" if (room := spool.get(f"{kind}_size")) else "")
        for kind in ("memory", "disk")
    )
    yield (
        "Spool",
        f"{memory} in memory, {'no disk' if spool.get('disk_size') == 0 else f'{disk} on disk'}",
    )


def _totals(status: Status) -> str:
    packets, drops = status["packets"], status.get("capture_drops", 0)
    causes = ", ".join(
        f"{cause} {number:,}" for cause, number in status["reason"].items() if number
    )
    discarded = (
        f"{status['dry_run']['packets']['discarded']:,} would be discarded"
        if status["is_dry_run"]
        else f"{packets['discarded']:,} discarded"
    )
    parts = [
        f"{packets['seen']:,} packets seen",
        discarded + f" ({causes})" * bool(causes),
        f"{packets['lost']:,} lost",
    ]
    if drops:
        parts.append(f"{drops:,} dropped by capture ({percent(drops / (drops + packets['seen']))})")
    if at_memcaps := status.get("engine_memcap_drops"):
        parts.append(f"{at_memcaps:,} dropped at Suricata's memcaps")
    return ", ".join(parts)


def _stores(status: Status) -> Iterator[tuple[str, str]]:
    if left := status["spool"].get("leftover_packets"):
        yield (
            "Left over",
            f"{left:,} packets of earlier runs, {size(status['spool']['leftover_bytes'])}",
        )
    if any((archive := status.get("archive", {})).values()):
        yield (
            "Archive",
            f"{size(archive['disk_used'])}; took {archive['packets']:,} packets, "
            f"skipped {archive['packets_skipped']:,}",
        )
    if any((outbox := status.get("outbox", {})).values()):
        yield (
            "Helpers",
            f"inspected {status['packets']['inspected_elsewhere']:,} packets; "
            f"{outbox['jobs_waiting']:,} jobs wait, {outbox['jobs_at_home']:,} were done here, "
            f"{outbox['jobs_lost']:,} lost",
        )


def _triage(triage: Status, engine_us: int) -> Iterator[tuple[str, str]]:
    rules, promoted, confirmed = (triage[k] for k in ("rules", "flows_promoted", "flows_confirmed"))
    yield (
        "Triage",
        f"looks for {rules - triage['rules_unseen']:,} of {rules:,} rules; "
        f"{triage['rules_muted']:,} of them are paused for false hits",
    )
    if triage["packets_scanned"]:
        precision = f" ({confirmed / promoted:.0%})" if promoted else ""
        yield "", f"{promoted:,} flows went first, and {confirmed:,} of them alerted{precision}"
        yield (
            "",
            f"scanning {size(triage['bytes_scanned'])} took {span(triage['scan_time_us'] / 1e6)}; "
            f"the engine has worked for {span(engine_us / 1e6)}",
        )


def as_json(health: Health) -> str:
    return json.dumps(
        {
            "health": health.level.name.lower(),
            "reasons": list(map(str, health.findings)),
            "loaded": bool(health.status),
            "packets_per_second": health.rates,
            "seconds_to_drain": health.seconds_to_drain,
            **health.status,
        }
    )
