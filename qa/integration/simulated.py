"""Overloads a sensor on a file's clock, so that every run gives the same result."""

from wire import Talk, filler, interleave

RATE = 5000  # packets a second
ENGINE_RATE = 1500


def slow(setup, mode=None, **settings):
    return setup.with_plugin(mode, **{"debug.engine-rate": ENGINE_RATE, **settings})


def bulk(seconds, flows=10):
    """Long flows at RATE. Each raises one alert, in its last packet."""
    talks = [Talk(udp=True, mss=1000) for _ in range(flows)]
    for talk in talks:
        for number in range(int(seconds * RATE / flows)):
            talk.ask(filler(1000, b"%d" % number))
        talk.ask(b"probe-datagram")
    return interleave(*(talk.frames for talk in talks))


class Timeline:
    """Frames and their times. Methods chain."""

    def __init__(self):
        self.frames, self.times = [], []
        self._now = 0

    def send(self, frames, rate=RATE):
        self.frames += frames
        self.times += [self._now + index / rate for index in range(len(frames))]
        return self.pause(len(frames) / rate)

    def pause(self, seconds):
        self._now += seconds
        return self
