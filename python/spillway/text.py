"""Figures and outside text, as a person should see them."""


def printable(text: object) -> str:
    """Spells out control characters, so that a rule's message cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def size(count: float) -> str:
    """In powers of 1024, as in suricata.yaml."""
    for unit in "B", "kB", "MB", "GB":
        if count < 1024:
            return f"{count:.{int(unit != 'B' and count < 10 and count % 1 > 0)}f} {unit}"
        count /= 1024
    return f"{count:.1f} TB"


def span(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return "-"
    return (
        f"{share:.0%}"
        if share in (0, 1)
        else f"{min(max(share, 0.001), 0.999) if share < 1 else share:.1%}"
    )
