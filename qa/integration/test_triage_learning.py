"""Triage learns from the engine's alerts, and a sender cannot turn that against others."""

from statistics import median

import pytest
from crowd import amid_crowd, counter, crowd, delay, in_turn, is_promoted, triaging
from evidence import client_port
from simulated import Timeline
from wire import Talk, filler, spread

NOISE, TRUE = b"suspect-or-noise", b"suspect-or-noise, true"


def from_host(number, payload):
    return Talk(udp=True, client=f"198.18.{1 + number // 250}.{number % 250}").ask(payload)


def promoted(result, talks):
    ports = {talk.port for talk in talks}
    return [is_promoted(alert) for alert in result.alerts if client_port(alert) in ports]


def test_a_rule_that_only_makes_noise_is_muted_and_can_come_back(play):
    noisy = [from_host(n, NOISE) for n in range(500)]
    early, *later = (from_host(1000 + n, TRUE) for n in range(11))
    timeline = amid_crowd(in_turn([*noisy, early]))
    muted = play(triaging(), timeline)
    assert counter(muted, "flags") < 10
    assert promoted(muted, [early]) == [False]

    timeline.pause(20).send(crowd(2)).send(spread(crowd(1), in_turn(later)))
    assert promoted(play(triaging(), timeline), later) == [True] * len(later)


def test_one_sender_mutes_a_rule_for_itself_alone(play):
    stuffed = [from_host(0, NOISE) for _ in range(2000)]
    others = [from_host(n, TRUE) for n in range(1, 11)]
    result = play(triaging(), amid_crowd(in_turn(stuffed[:1000] + others + stuffed[1000:])))
    assert promoted(result, others) == [True] * len(others)
    assert counter(result, "flags") < len(others) + 20


def test_stuffing_from_many_senders_leaves_the_rest_no_worse_than_without_triage(play):
    stuffing = b"....\x21\x12\xa4\x43" + NOISE * 60 + b"keep-this-flo"
    stuffed = [from_host(n, stuffing).ask(stuffing) for n in range(3000)]
    hidden = [from_host(5000 + n, b"hidden1") for n in range(50)]
    timeline = amid_crowd(in_turn(stuffed), in_turn(hidden))
    on, off = (play(triaging(**{"triage.enabled": enabled}), timeline) for enabled in (True, False))

    assert len(on.alerts) == len(off.alerts) == len(hidden)
    assert median(map(delay, on.alerts)) < 1.05 * median(map(delay, off.alerts))


@pytest.mark.parametrize(
    "payload", [TRUE, b"OPTIONS sip:a SIP/2.0\r\n\r\n"], ids=["always alerts", "claims to be SIP"]
)
def test_one_favoured_flow_leaves_the_heads_their_time_and_room(play, payload):
    """The heads take half of the engine."""
    favoured = Talk(udp=True)
    for number in range(20_000):
        favoured.ask(payload + filler(900, b"%d true" % number))
    heads = [Talk(udp=True).ask(b"hidden1") for _ in range(3000)]
    timeline = Timeline().send(spread(favoured.frames, in_turn(heads)))
    result = play(triaging(**{"spool.memory": "4mb"}), timeline)
    delays = [delay(alert) for alert in result.alerts if client_port(alert) != favoured.port]
    assert len(delays) == len(heads)
    assert median(delays) < 1


def test_worth_is_learnt_from_the_first_sizes(play):
    """The rule is invisible, and all these flows have one port."""

    def flows(number):
        return [
            Talk(udp=True).ask(filler(300, b"hidden1") if n % 10 == 0 else filler(20 + n % 100))
            for n in range(number)
        ]

    lessons, exam = flows(500), flows(200)
    timeline = amid_crowd(in_turn(lessons)).pause(20)
    timeline.send(crowd(2)).send(spread(crowd(1), in_turn(exam)))
    shares = {
        method: sum(promoted(play(triaging(**{"triage.worth": method}), timeline), exam)) / 20
        for method in ("port", "sizes")
    }
    assert shares == {"port": 0, "sizes": 1}
