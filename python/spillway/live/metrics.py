"""A sensor's health as Prometheus metrics."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily
from prometheus_client.registry import Collector

from spillway.control import flatten
from spillway.live.figures import COUNTERS, GAUGES
from spillway.live.health import Health


class SensorCollector(Collector):
    def __init__(self, examine: Callable[[], Health]) -> None:
        self._examine = examine

    def collect(self) -> Iterator[Metric]:
        health = self._examine()
        status = health.status
        yield GaugeMetricFamily("spillway_up", "1 if the plugin answers", int(bool(status)))
        yield GaugeMetricFamily(
            "spillway_health", "0 OK, 1 warning, 2 critical, 3 no answer", int(health.level)
        )
        if not status:
            return
        labels = {key: status[key] for key in ("version", "front_end", "mode")}
        yield InfoMetricFamily("spillway", "The plugin and its mode", labels)
        for key, value in flatten(status).items():
            if key in COUNTERS or key in GAUGES:
                yield _metric(key, len(value) if isinstance(value, list) else int(value))


def _metric(key: str, value: float) -> Metric:
    name = f"spillway_{key.replace('.', '_')}"
    if name.endswith("_us"):
        name, value = f"{name.removesuffix('_us')}_seconds", value / 1e6
    if key in GAUGES:
        return GaugeMetricFamily(name, GAUGES[key], value)
    return CounterMetricFamily(name, COUNTERS[key], value)


def registry_of(examine: Callable[[], Health]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(SensorCollector(examine))
    return registry


def as_text(health: Health) -> str:
    return generate_latest(registry_of(lambda: health)).decode().rstrip()
