"""An FTP data connection never overtakes its control connection, nor the other way round."""

import pytest
from evidence import comparable
from overload import capturing, running
from simulated import Timeline, bulk, slow
from wire import CLIENT, SERVER, Talk, filler, spread

from spillway.sensor import Setup

EVE = ["alert", "ftp", "files"]


def transfer(way, service=21):
    """Enough commands come first to put the announcement in the tail."""
    control = Talk(service).answer(b"220 ready\r\n").ask(b"USER test\r\n").answer(b"230 in\r\n")
    for _ in range(12):
        control.ask(b"STAT\r\n").answer(b"211 " + filler(800) + b"\r\n")
    port = control.port + 1
    numbers = b"%d,%d" % divmod(port, 256)
    if way == "PASV":
        control.ask(b"PASV\r\n").answer(b"227 Entering Passive Mode (198,19,0,10,%s)\r\n" % numbers)
    elif way == "EPSV":
        control.ask(b"EPSV\r\n").answer(b"229 Entering Extended Passive Mode (|||%d|)\r\n" % port)
    elif way == "PORT":
        control.ask(b"PORT 198,18,0,10,%s\r\n" % numbers).answer(b"200 good\r\n")
    else:
        control.ask(b"EPRT |1|198.18.0.10|%d|\r\n" % port).answer(b"200 good\r\n")
    frames = control.ask(b"RETR file.txt\r\n").answer(b"150 opening\r\n").take()
    if way in ("PASV", "EPSV"):
        data = Talk(port).answer(filler(9000))
    else:
        data = Talk(port, client=SERVER, server=CLIENT).ask(filler(9000))
    return frames + data.close().frames + control.answer(b"226 done\r\n").close().frames


def transfers():
    ways = "PASV", "EPSV", "PORT", "EPRT"
    return [frame for service in (21, 2121) for way in ways for frame in transfer(way, service)]


def names(result):
    return [event["fileinfo"]["filename"] for event in result.events("fileinfo")]


@pytest.mark.parametrize("how", ["tails", "overload"])
def test_files_are_found_as_without_the_wait(play, how):
    stock, load = Setup(eve=EVE), bulk(3)
    timeline = Timeline().send(load[:8000] + spread(load[8000:], transfers()))
    setup = stock.with_plugin(cutoff="2kb", **{"debug.defer": "tails"})
    result = play(setup if how == "tails" else slow(stock, **{"debug.engine-rate": 300}), timeline)

    assert names(result) == ["file.txt"] * 8
    assert all(event["spillway"]["delay_ms"] > 0 for event in result.events("fileinfo"))
    assert comparable(result) == comparable(play(stock, timeline))


def test_the_capture_module_gives_both_to_one_worker(tmp_path):
    with running(capturing(workers=4, eve=EVE, ours={"debug.defer": "all"}), tmp_path) as rig:
        rig.send(transfers(), rate=50_000)
        assert names(rig.stop()) == ["file.txt"] * 8
