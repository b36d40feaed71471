"""Who runs in a comparison. All get the same CPU, and the same memory for packets."""

from dataclasses import dataclass, replace
from pathlib import Path

from spillway.compare.options import CAPTURE_MODES, NO_TRIAGE, RELAY, SAMPLERS, TUNED, UNMODIFIED
from spillway.measure.sampling import Sampling
from spillway.sensor import Setup

_RING = 16 << 20
_FLOW_TABLE = 16 << 20
_FRAME = 1600  # bytes of ring for each unit of af-packet's ring-size
_SAMPLED_LOAD = 0.9

_TUNING = {
    "stream.bypass": True,
    "app-layer.protocols.tls.encryption-handling": "bypass",
    "app-layer.protocols.ssh.encryption-handling": "bypass",
    "flow.rate-tracking.bytes": "1MiB",
    "flow.rate-tracking.interval": 10,
}
_ELEPHANT_RULE = (
    'alert ip any any -> any any (msg:"bypass elephants"; flow.elephant:either; bypass; noalert; '
    "sid:4294967000;)\n"
)


def is_spillway(name: str) -> bool:
    return name not in (*UNMODIFIED, *SAMPLERS)


def sampling(name: str, load: float) -> Sampling | None:
    return Sampling(name, min(1, _SAMPLED_LOAD / load)) if name in SAMPLERS else None


@dataclass(frozen=True)
class Field:
    """Makes each contender's sensor out of the stock one."""

    stock: Setup
    memory: int
    folder: Path
    disk: bool
    keywords: str

    @property
    def stock_ring(self) -> int:
        """In bytes, all workers together."""
        return _RING + self.memory + _FLOW_TABLE

    def setup(self, name: str) -> Setup:
        if name == NO_TRIAGE:
            return self._spillway("auto").with_plugin(None, **{"triage.enabled": False})
        if name == RELAY:
            return replace(self._spillway("auto"), capture="relay")
        if is_spillway(name):
            return self._spillway(name)
        setup = self._with_ring(self.stock_ring)
        return self._tuned(setup, depth=name.partition("-")[2]) if name in TUNED else setup

    def _with_ring(self, size: int) -> Setup:
        return replace(self.stock, ring_size=size // _FRAME // self.stock.workers)

    def _tuned(self, setup: Setup, depth: str) -> Setup:
        rules = list(setup.rules)
        if "flow.elephant" in self.keywords:
            rules.append(self.folder / "elephant.rules")
            rules[-1].write_text(_ELEPHANT_RULE)
        settings = {**setup.settings, **_TUNING}
        if depth:  # with stream.bypass, a connection is bypassed from there
            settings["stream.reassembly.depth"] = depth
        return replace(setup, rules=rules, settings=settings)

    def _spillway(self, name: str) -> Setup:
        settings: dict[str, object] = {"spool.memory": self.memory, "flows.memory": _FLOW_TABLE}
        if self.disk:
            (spool := self.folder / "spool").mkdir(exist_ok=True)
            settings |= {"spool.directory": spool, "spool.retention": 0}
        setup = self._with_ring(_RING).with_plugin(name.removeprefix("capture-"), **settings)
        return replace(setup, capture="spillway" if name in CAPTURE_MODES else "af-packet")
