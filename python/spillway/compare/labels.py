"""What the contenders are called where people read them."""

from spillway.compare.options import CAPTURE_MODES, NO_TRIAGE, RELAY, SAMPLERS, TUNED


def label(name: str, engine: str) -> str:
    if name == "stock":
        return f"{engine} alone"
    if name in TUNED:
        depth = name.partition("-")[2].replace("kb", " kB")
        return f"{engine} tuned" + f" to {depth}" * bool(depth)
    if name in SAMPLERS:
        return f"{name.capitalize()} sampling"
    if name in (NO_TRIAGE, RELAY):
        return "Spillway without triage" if name == NO_TRIAGE else "Spillway relay"
    mode = mode_of(name)
    front_end = " capture module" * (name in CAPTURE_MODES)
    return f"Spillway{front_end}" + f" in {mode} mode" * (mode != "auto")


def mode_of(name: str) -> str:
    """Of a contender that has Spillway."""
    return "auto" if name in (NO_TRIAGE, RELAY) else name.removeprefix("capture-")
