"""`ship` and `assist`: whatever fails, each alert is logged once, or its loss is counted."""

import json
import os
import shutil
import signal
import zlib
from argparse import Namespace
from collections import Counter

import pytest
from command import spillway
from evidence import alerts, client_port, comparable, notices, sids, totals
from offline import ENGINE, RULES, folder, logged, write_key
from probes import STREAM
from wire import ACK, FIN, RST, Talk

from fleet import engine_of, overload, site_of, traffic, until, write_config
from spillway.fleet import job, subjects
from spillway.inputs import installation
from spillway.lab.broker import SENSOR
from spillway.offline.engine import Engine, EngineEndedError

FATAL = b"probe-fatal"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    frames = traffic()
    frames[len(frames) // 3 : len(frames) // 3] = Talk(udp=True).ask(FATAL).answer(b"no").frames
    done = overload(tmp_path_factory.mktemp("overload"), frames)
    assert done.live.stats["spillway.outbox.jobs"] >= 6
    return done


@pytest.fixture
def unconnected(run, tmp_path):
    with site_of(tmp_path, run) as site:
        yield site


@pytest.fixture
def site(unconnected):
    unconnected.connect()
    return unconnected


def stall(site, helper):
    """Leaves it alive, with jobs in hand that it cannot finish."""
    os.kill(engine := engine_of(helper), signal.SIGSTOP)
    ship = site.ship()
    until(lambda: site.consumer().num_ack_pending)
    return ship, engine


def test_a_helper_logs_what_stock_does(site):
    site.assist()
    assert "0 here, 0 lost" in site.finish(site.ship())
    site.assert_every_alert_once()
    assert site.helpers_in_log() == {None, "helper0"}
    varying = "pcap_cnt", "pkt_src", "in_iface", "reason"
    both, stock = (comparable(each, varying) for each in (logged(site.log), site.run.stock))
    for events in both, stock:
        for line in [line for line in events if '"event_type": "flow"' in line]:
            del events[line]
    assert both == stock
    assert totals(logged(site.log)) == totals(site.run.stock)


def test_flows_go_with_their_head_rather_than_be_discarded(tmp_path):
    key = write_key(tmp_path / "key")
    short = {"max-delay": "2s", "outbox.delay": "1s", "spool.key-file": key}
    run = overload(folder(tmp_path, "with"), traffic(12), **short)
    assert run.live.stats["spillway.outbox.flows_with_context"] > 20
    assert run.live.stats["spillway.packets.discarded"] == 0
    assert not any(b"probe" in path.read_bytes() for path in run.outbox.iterdir())
    with site_of(folder(tmp_path, "site"), run) as site:
        site.connect()
        keyless, ship = site.assist(), site.ship()
        ship.await_line("it is encrypted")
        keyless.kill()
        site.assist("--key-file", key)
        site.finish(ship)
        site.assert_every_alert_once()
        both = logged(site.log)
    assert totals(both) == totals(run.stock)
    urls = [
        Counter((client_port(e), e["http"]["url"]) for e in r.events("http"))
        for r in (both, run.stock)
    ]
    assert urls[0] == urls[1]


def test_a_connection_that_only_seems_closed_stays(tmp_path):
    lossy, reset = Talk(), Talk().ask(b"hello")
    lost = lossy.ask(b"hello").take(), lossy.ask(b"probe-stream", acked=False).take()
    lossy.segment(lossy.client, FIN | ACK)
    lossy.frames.append(lossy.server.segment(FIN | ACK, lossy.client.sequence - 13))
    reset.segment(reset.client, RST)
    reset.frames[-1] = reset.frames[-1][:50] + b"\0\0" + reset.frames[-1][52:]  # a bad checksum
    first = lost[0] + lossy.take() + reset.take()
    later = (
        lost[1]
        + lossy.segment(lossy.server, ACK).take()
        + reset.ask(b"probe-stream").close().take()
    )
    run = overload(tmp_path, traffic(10) + first + traffic(10) + later)
    assert run.live.stats["spillway.outbox.flows"] > 100
    for talk in lossy, reset:
        assert sids(run.live, talk) == sids(run.stock, talk) == [STREAM]


def test_a_class_that_is_kept_off_disks_is_never_shipped(tmp_path):
    private = {"classes.0.filter": "tcp port 80", "classes.0.disk": False}
    run = overload(tmp_path, traffic(12), **private)
    shipped = b"".join(path.read_bytes() for path in run.outbox.glob("*.job"))
    assert b"probe-datagram" in shipped
    assert b"HTTP" not in shipped


def test_ship_may_be_killed_at_each_step(site):
    """From sending a job, through each write of a delivery, to just before the acknowledgement."""
    waiting = folder(site.work, "waiting")
    for path in site.jobs():
        shutil.move(path, waiting)
    helper = site.assist()
    first, *others = sorted(waiting.iterdir())
    shutil.move(first, site.outbox)
    ship, engine = stall(site, helper)
    ship.kill()
    os.kill(engine, signal.SIGCONT)
    for number, path in zip((2, 4, 5, 7, 8), others, strict=False):
        shutil.move(path, site.outbox)
        killer = ["strace", "-f", "-o/dev/null", "-etrace=fsync"]
        killer += [f"-einject=fsync:signal=KILL:when={number}"]
        site.finish(site.ship(launcher=killer), -signal.SIGKILL)
    for path in waiting.iterdir():
        shutil.move(path, site.outbox)
    site.finish(site.ship())
    site.assert_every_alert_once()


def test_a_dead_helper_loses_its_jobs_to_another(site):
    first = site.assist()
    ship, _ = stall(site, first)
    first.kill()
    site.assist()
    site.finish(ship)
    site.assert_every_alert_once()
    assert site.helpers_in_log() == {None, "helper2"}


def test_a_second_result_is_not_logged(site):
    """As from a helper that was frozen, or that died between its result and its acknowledgement."""
    first = site.assist()
    ship, engine = stall(site, first)
    until(lambda: site.messages(subjects.JOBS) == len(site.jobs()))
    first.process.send_signal(signal.SIGSTOP)
    ship.kill()
    second = site.assist()
    until(lambda: not site.messages(subjects.JOBS))
    second.kill()
    before = site.messages(subjects.RESULTS)
    os.kill(engine, signal.SIGCONT)
    first.process.send_signal(signal.SIGCONT)
    until(lambda: site.messages(subjects.RESULTS) > before)
    # A job that stays open keeps `ship` at work until it has taken every result.
    first.kill()
    shutil.copy(site.jobs()[0], spare := site.outbox / "0000000000-00000000-00000000.job")
    ship = site.ship()
    until(lambda: not site.messages(subjects.RESULTS))
    spare.unlink()
    site.finish(ship)
    site.assert_every_alert_once()


@pytest.mark.parametrize("fault", ["killed", "emptied", "cut off"])
def test_the_broker_may_fail_with_jobs_in_hand(site, fault):
    helper = site.assist()
    ship, engine = stall(site, helper)
    site.broker.set_link(False) if fault == "cut off" else site.broker.kill()
    os.kill(engine, signal.SIGCONT)
    ship.await_line("warning: the broker")
    assert not (site.outbox / "ready").exists()
    if fault == "emptied":
        shutil.rmtree(site.broker.folder / "store")
    site.broker.set_link(True) if fault == "cut off" else site.broker.start()
    assert " 0 here" in site.finish(ship)
    site.assert_every_alert_once()


def test_a_full_stream_only_delays_jobs(site):
    helper = site.assist("--stream-size=4mb")
    ship, engine = stall(site, helper)
    ship.await_line("the broker takes no jobs: maximum bytes exceeded")
    os.kill(engine, signal.SIGCONT)
    assert " 0 here" in site.finish(ship)
    site.assert_every_alert_once()


def test_other_rules_are_refused_by_name_and_the_work_comes_home(site):
    (more := site.work / "more.rules").write_text("alert ip any any -> any any (sid:99;)\n")
    helper = site.assist("--rules", more, "--set", "vars.address-groups.HOME_NET=198.18.0.1")
    name = site.jobs()[0].stem
    output = site.finish(site.ship("--patience=3s"))
    assert f"refused job {name} of {SENSOR}: the two differ in rules, vars" in helper.output
    assert f"helper0 refused job {name}: the two differ in rules, vars" in output
    site.assert_every_alert_once()
    assert site.helpers_in_log() == {None}


def test_refused_jobs_keep_no_others_out(site):
    stale = site.jobs()[0].read_bytes()[:4096]

    async def publish(client, _):
        for number in range(40):
            headers = {subjects.JOB_HEADER: f"0000000000-00000000-{number:08}"}
            await client.jetstream().publish(subjects.jobs_of(SENSOR), stale, headers=headers)

    helper = site.assist()
    site.client(SENSOR, publish)
    assert " 0 here" in site.finish(site.ship())
    assert helper.output.count("refused job") == 1
    site.assert_every_alert_once()


def test_a_suricata_that_hangs_is_killed(run, tmp_path):
    options = Namespace(rules=RULES, set=[], suricata=None, config=None)
    packets = job.flows(next(run.outbox.glob("*.job")).read_bytes(), None)[0].packets
    with Engine(installation.find(options, tmp_path), options, tmp_path, {}, patience=1) as engine:
        os.kill(engine._process.pid, signal.SIGSTOP)
        with pytest.raises(EngineEndedError, match="hung"):
            list(engine.events(("", 1), iter(packets)))


def test_a_helper_follows_an_update_of_its_rules(site):
    rule = 'alert udp any any -> any any (content:"no such thing"; sid:{};)\n'
    (ours := site.work / "sensor.rules").write_text(rule.format(98))
    (theirs := site.work / "helper.rules").write_text(rule.format(99))
    site.assist("--rules", theirs)
    ship = site.ship("--rules", ours)
    ship.await_line("refused job")
    until(lambda: not (site.outbox / "ready").exists())
    theirs.write_bytes(b"\xef\xbb\xbf# as another editor saves it\r\n" + rule.format(98).encode())
    assert " 0 here" in site.finish(ship)
    site.assert_every_alert_once()


def test_a_job_that_makes_suricata_exit_is_a_counted_loss(site):
    script = "function init() return {} end\nfunction match() os.exit(1) end\n"
    (site.work / "exit.lua").write_text(script)
    rule = f'alert udp any any -> any any (content:"{FATAL.decode()}"; lua:exit.lua; sid:99;)\n'
    (site.work / "exit.rules").write_text(rule)
    lua = {"lua": {"allow-rules": True, "allow-restricted-functions": True}}
    config = write_config(site.work / "lua.yaml", security=lua)
    deadly = "--rules", site.work / "exit.rules", "-c", config
    [fatal] = [path for path in site.jobs() if FATAL in path.read_bytes()]
    flows = job.flows(fatal.read_bytes(), None)
    packets = sum(len(flow.packets) - flow.context for flow in flows)

    helper = site.assist(*deadly)
    output = site.finish(site.ship(*deadly), status=1)
    assert f"helper0 failed job {fatal.stem}" in output
    assert " 0 here, 1 lost" in output
    assert helper.process.poll() is None
    assert [path.stem for path in site.outbox.glob("*.failed")] == [fatal.stem]
    [lost] = notices(logged(site.log), "job_lost")
    assert lost["spillway"] == {"event": "job_lost", "job": fatal.stem, "packets": packets}
    assert f"{packets:,}" in spillway("gaps", site.log).stdout

    fatal.with_suffix(".failed").rename(fatal)
    assert not alerts(logged(site.log)) - alerts(site.run.stock)
    spillway("ship", "--once", "--outbox", site.outbox, "--append", site.log, *site.engine)
    site.assert_every_alert_once()


def test_a_damaged_job_is_a_counted_loss(unconnected):
    site, damaged = unconnected, unconnected.jobs()[1]
    damaged.write_bytes(damaged.read_bytes().replace(b"probe", b"PROBE", 1))
    words = "ship", "--once", "--outbox", site.outbox, "--append", site.log, *site.engine
    assert "wrong checksum" in spillway(*words, status=1).stderr
    assert [path.stem for path in site.outbox.glob("*.failed")] == [damaged.stem]
    assert not site.jobs()
    assert "disk" in spillway("gaps", site.log).stdout


def test_results_are_checked_before_they_are_logged(site):
    head = {"helper": "h", "jobs": [site.jobs()[0].stem], "outcome": "inspected", "reason": ""}
    event = {"event_type": "alert", "timestamp": "2026-01-01T00:00:00+0000", "forged": True}

    def packed(*lines, **changes):
        texts = [json.dumps(head | changes), json.dumps(event), *lines]
        return zlib.compress("\n".join(texts).encode())

    unsound = {
        "not compressed": b"{}",
        "holds over 128 MB": zlib.compress(bytes(129 << 20), 1),
        "does not name a helper": packed(jobs=["../lock"]),
        "nested too deeply": packed("[" * 100_000),
        "not an event about traffic": packed(json.dumps(event | {"event_type": "stats"})),
        "NaN is not JSON": packed(json.dumps(event | {"rate": float("nan")})),
        "Out of range float": packed(json.dumps(event).replace("true", "1e999")),
        "longer than 4 MB": packed(json.dumps(event | {"text": "x" * (4 << 20)})),
        "Invalid isoformat": packed(json.dumps(event | {"timestamp": "\x1b[2J"})),
    }

    async def publish(client, _):
        for data in unsound.values():
            await client.jetstream().publish(subjects.results_for(SENSOR), data)

    site.assist()
    site.client("helper", publish)
    output = site.finish(site.ship())
    assert [cause for cause in unsound if cause not in output] == []
    assert "\x1b" not in output
    assert b"forged" not in site.log.read_bytes()
    site.assert_every_alert_once()


def test_a_sensor_has_rights_to_its_own_subjects_alone(site):
    forbidden = [
        subjects.jobs_of("other"),
        subjects.results_for(SENSOR),
        f"$JS.API.CONSUMER.MSG.NEXT.{subjects.JOBS}.{subjects.HELPERS}",
        f"$JS.API.STREAM.MSG.GET.{subjects.JOBS}",
        f"$JS.API.CONSUMER.CREATE.{subjects.RESULTS}.{SENSOR}.{subjects.results_for('other')}",
    ]

    async def overreach(client, complaints):
        for subject in forbidden:
            await client.publish(subject)
        for subject in subjects.jobs_of("*"), f"{subjects.HELPER_INBOX}.>":
            await client.subscribe(subject)
        return [str(await complaints.get()) for _ in range(len(forbidden) + 2)]

    assert all("permissions violation" in each for each in site.client(SENSOR, overreach))
    site.ship("--name=other").await_line("permissions violation")


def test_no_payload_goes_to_a_broker_without_tls(unconnected):
    unconnected.broker.config = "max_payload: 8MB\njetstream { store_dir: store }\n"
    unconnected.connect()
    unconnected.ship().await_line("it offers no TLS")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--broker=nats://198.18.0.6"], "needs tls://"),
        (["--broker=tls://198.18.0.6"], "--tls-cert or --password-file"),
        (["--broker=tls://me:secret@198.18.0.6"], "give --password-file"),
        (["--broker=tls://198.18.0.6", f"--tls-cert={__file__}"], "must be PEM"),
        (["--broker=198.18.0.6:4222"], "must be tls://"),
    ],
)
def test_an_unsafe_broker_is_refused(words, cause):
    done = spillway("assist", *words, *ENGINE, status=1, prefix=["unshare", "--net"], timeout=60)
    assert cause in done.stderr
