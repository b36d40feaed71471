"""What real mirror ports do to traffic, each applied to a few flows of the same shape.

A flow has one probe at the very end of its head of 2 kB, and another far beyond it.
"""

from functools import partial
from random import Random
from typing import NamedTuple

from fragments import extended, fragmented, split
from tunnels import WRAPPERS, teredo
from wire import ACK, FIN, IPV6, RST, SYN, Talk, filler, from_client

from spillway.traffic.frames import TCP

HEAD = "2kb"
_MSS = 400
_KINDS = {}, IPV6, {"udp": True}, {"udp": True, **IPV6}
_CONNECTIONS = _KINDS[:2]


class Sample(NamedTuple):
    talks: list
    frames: list
    limited: bool = True  # False where the gate, being in doubt, inspects all


def _probed(talk, size):
    """No two packets are alike, as on a real link."""
    probe = b"probe-packet" if talk.flow.protocol == TCP else b"probe-datagram"
    for number in range(size // _MSS - 1):
        talk.ask(filler(_MSS, b"%d" % number))
    return talk.ask(filler(_MSS, probe))


def long_flow(interfere=lambda talk: None, **kind):
    """`interfere` may add frames before the head, and every 4 kB of the tail."""
    talk = Talk(mss=_MSS, **kind)
    interfere(talk)
    _probed(talk, 2000)
    for _ in range(12):
        talk.ask(Random(len(talk.frames)).randbytes(2000).hex().encode())
        interfere(talk)
    return _probed(talk, 800).close()


def _each(change, kinds=_KINDS, limited=True):
    """The flows follow each other, so that the later ones need a head of their own."""
    talks = [long_flow(**kind) for kind in kinds]
    return Sample(talks, [frame for talk in talks for frame in change(talk.frames)], limited)


def _swapped(frames):
    """After the handshake, each two neighbours change places."""
    body = frames[3:-3]
    return frames[:3] + [body[min(i ^ 1, len(body) - 1)] for i in range(len(body))] + frames[-3:]


def _head_late(frames):
    """The end of the head is overtaken by 8 kB, as after a loss upstream of the mirror."""
    data = from_client(frames[3:])
    return frames[:3] + data[:4] + data[5:25] + data[4:5] + data[25:]


def _twice(frames):
    return [frame for frame in frames for _ in range(2)]


def _forge(talk, flags, offset, data=b"", times=1):
    real = talk.client.sequence
    for number in range(times):
        talk.client.sequence = (real + offset + number * len(data)) % 2**32
        talk.segment(talk.client, flags, data)
    talk.client.sequence = real


def _forged(*forgeries, in_head=True):
    def interfere(talk):
        for forgery in forgeries if in_head or len(talk.frames) > 3 else ():
            _forge(talk, *forgery)

    talks = [long_flow(interfere, **kind) for kind in _CONNECTIONS]
    return Sample(talks, [frame for talk in talks for frame in talk.frames])


def samples():
    junk = filler(_MSS)
    # Suricata does not decode ERSPAN III, so it raises nothing there.
    wrappers = {name: wrap for name, wrap in WRAPPERS.items() if name != "erspan3"}
    return {
        **{name: _each(partial(map, wrap)) for name, wrap in wrappers.items()},
        "teredo": _each(partial(map, teredo), _KINDS[1::2]),
        "one-direction": _each(from_client, _CONNECTIONS),
        "mid-stream": _each(lambda frames: frames[3:], _CONNECTIONS),
        "reordered": _each(_swapped, _CONNECTIONS),
        "head-retransmitted": _each(_head_late, _CONNECTIONS),
        "twice": _each(_twice),
        "extension-headers": _each(partial(map, extended)),
        "fragments": _each(fragmented),
        "fragments-twice": _each(lambda frames: _twice(fragmented(frames))),
        "fragments-backwards": _each(
            lambda frames: [piece for frame in frames for piece in split(frame)[::-1]],
            _KINDS[2:],
            limited=False,
        ),
        "fragments-in-a-tunnel": _each(lambda frames: map(WRAPPERS["vxlan"], fragmented(frames))),
        "tunnel-in-fragments": _each(lambda frames: fragmented(map(WRAPPERS["vxlan"], frames))),
        "junk-far-ahead": _forged((ACK, 1 << 30, junk, 8)),
        "junk-past-the-window": _forged((ACK, 200_000, junk, 8)),
        "junk-behind": _forged((ACK, -200_000, junk, 8)),
        "blind-rst-and-fin": _forged((RST, 70_000), (FIN | ACK, 1 << 29)),
        "blind-syn": _forged((SYN, 1 << 29, junk, 8), (SYN, 12345)),
        "exact-rst-and-syn": _forged((RST, 0), (SYN, 1 << 29), in_head=False),
        "exact-fin-and-syn": _forged((FIN | ACK, 0), (SYN, 1 << 29), in_head=False),
    }
