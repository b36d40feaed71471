"""A sensor's health for a person, a script or Prometheus."""

import json
from collections.abc import Iterator

from spillway.control import flatten
from spillway.live.health import Health, Status
from spillway.text import printable, size, span

_STEPS = {1: "calm", 2: "deferring", 3: "deferring new flows too", 4: "discarding"}
# Every other figure only grows.
_GAUGES = (
    "packets.backlog bytes.backlog step limit delay_us oldest_us watermark passing is_dry_run "
    "spool.memory_used spool.disk_used spool.leftover_bytes engine_memory_percent "
    "spool.leftover_packets archive.disk_used "
    "outbox.packets_waiting outbox.jobs_waiting outbox.oldest_us outbox.has_helpers "
    "outbox.disk_used "
    "triage.rules triage.rules_unseen triage.rules_muted workers.active"
)


def as_text(health: Health) -> str:
    step = _STEPS.get(health.status.get("step", 0), "")
    headline = f"{health.level.name}: {'; '.join(health.reasons) or step}"
    details = [f"{name:14}{value}" for name, value in _details(health)] if health.status else []
    return "\n".join(map(printable, [headline, *details]))


def _details(health: Health) -> Iterator[tuple[str, str]]:
    status, rates = health.status, health.rates
    packets, limit = status["packets"], status["limit"]
    dry_run = " (dry run)" if status["is_dry_run"] else ""
    yield "Plugin", f"{status['version']}, {status['front_end']}, mode {status['mode']}{dry_run}"
    yield "Step", f"{status['step']} ({_STEPS.get(status['step'])})"
    yield (
        "Limit",
        "none" if not limit else f"{limit} packets" if status["mode"] == "discard" else size(limit),
    )
    yield (
        "Traffic",
        f"{rates['seen']:,.0f} packets a second seen, {rates['inspected']:,.0f} inspected",
    )
    on_disk = size(status["spool"]["disk_used"])
    yield (
        "Backlog",
        f"{packets['backlog']:,} packets, {size(status['bytes']['backlog'])}; {on_disk} on disk",
    )
    yield (
        "Delay",
        f"{span(status['delay_us'] / 1e6)} if urgent, {span(status['oldest_us'] / 1e6)} at most",
    )
    if packets["backlog"]:
        yield (
            "Drains in",
            span(health.seconds_to_drain) if health.seconds_to_drain else "not shrinking",
        )
    causes = ", ".join(
        f"{cause} {number:,}" for cause, number in status["reason"].items() if number
    )
    discarded = status["dry_run"]["packets"]["discarded"] if dry_run else packets["discarded"]
    yield (
        "Would discard" if dry_run else "Discarded",
        f"{discarded:,} of {packets['seen']:,} packets{f' ({causes})' if causes else ''}; "
        f"{packets['lost']:,} lost",
    )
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
            f"inspected {packets['inspected_elsewhere']:,} packets; "
            f"{outbox['jobs_waiting']:,} jobs wait, {outbox['jobs_at_home']:,} were done here, "
            f"{outbox['jobs_lost']:,} lost",
        )
    if status.get("triage", {}).get("rules"):  # a plugin of the first release has no triage
        yield from _triage(status["triage"], status["engine_time_us"])
    for number, flow in enumerate(status["heaviest_flows"]):
        ends = " <> ".join(
            f"{flow[f'{end}_ip']} port {flow[f'{end}_port']}" for end in ("src", "dest")
        )
        yield (
            "" if number else "Heaviest",
            f"{flow['bytes_per_second'] * 8 / 1e6:.1f} Mbit/s {flow['proto']} {ends}",
        )


def _triage(triage: Status, engine_us: int) -> Iterator[tuple[str, str]]:
    rules, promoted, confirmed = (triage[k] for k in ("rules", "flows_promoted", "flows_confirmed"))
    yield (
        "Triage",
        f"cannot see {triage['rules_unseen'] / rules:.1%} of {rules:,} rules; "
        f"{triage['rules_muted']:,} muted",
    )
    if triage["packets_scanned"]:
        precision = f" ({confirmed / promoted:.0%})" if promoted else ""
        yield (
            "",
            f"{triage['flags']:,} flags promoted {promoted:,} flows; "
            f"{confirmed:,} of them alerted{precision}",
        )
        yield (
            "",
            f"scanned {size(triage['bytes_scanned'])} in {span(triage['scan_time_us'] / 1e6)}, "
            f"beside {span(engine_us / 1e6)} of inspection",
        )


def as_json(health: Health) -> str:
    return json.dumps(
        {
            "health": health.level.name.lower(),
            "reasons": health.reasons,
            "loaded": bool(health.status),
            "packets_per_second": health.rates,
            "seconds_to_drain": health.seconds_to_drain,
            **health.status,
        }
    )


def as_prometheus(health: Health) -> str:
    metrics: dict[str, float] = {"up": bool(health.status), "health": health.level}
    if health.status:
        metrics["problems"] = len(health.status["problems"])
    for key, value in flatten(health.status).items():
        if isinstance(value, int):
            name = key.replace(".", "_") + ("" if key in _GAUGES.split() else "_total")
            metrics[name.replace("_us", "_seconds") if key.endswith("_us") else name] = (
                value / 1e6 if key.endswith("_us") else value
            )
    return "\n".join(
        f"# TYPE spillway_{name} {'counter' if name.endswith('_total') else 'gauge'}\n"
        f"spillway_{name} {value + 0}"
        for name, value in metrics.items()
    )
