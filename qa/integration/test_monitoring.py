"""The exporter, the alarm rules and the dashboard, with a real Prometheus."""

import json
import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import pytest
from command import COMMAND
from offline import folder
from overload import capturing, running
from wire import Talk, filler

from fleet import until
from spillway.cleanup import DIE_WITH_PARENT
from spillway.live.figures import COUNTERS, GAUGES

CONFIGS = Path(__file__).parents[2] / "configs"
ALARMS = CONFIGS / "prometheus-alerts.yml"
PROGRAMS = Path(os.environ.get("PROMETHEUS_PREFIX", "/usr"), "bin")

HEALTHY = {
    "up": "1x20",
    "packets_seen_total": "0+100000x20",
    "capture_drops_total": "0+1x20",
    "spool_disk_size": "100x20",
}
GROWING, ONE = "0+1000x20", "1x20"
TROUBLES = [
    (None, {}),
    (
        None,
        {"is_dry_run": ONE, "reason_spool_full_total": GROWING, "reason_overload_total": GROWING},
    ),
    (None, {"spool_disk_size": "0x20", "spool_disk_used": ONE}),
    ("Down", {"up": "0x20"}),
    ("Blind", {"figures_age_seconds": GROWING}),
    ("Blind", {"interfaces_down": ONE}),
    ("CaptureDrops", {"capture_drops_total": GROWING}),
    ("MemcapDrops", {"engine_memcap_drops_total": GROWING}),
    ("LosingPackets", {"packets_lost_total": GROWING}),
    ("OutOfRoom", {"reason_max_delay_total": GROWING}),
    ("Shedding", {"reason_overload_total": GROWING}),
    ("SpoolFilling", {"spool_disk_used": "81x20"}),
    ("AlertsAreLate", {"oldest_seconds": "61x20"}),
    ("ReplayDue", {"spool_leftover_packets": ONE}),
    ("NoTraffic", {"silence_seconds": GROWING}),
    ("Degraded", {"passing": ONE}),
]

pytestmark = pytest.mark.skipif(
    not (PROGRAMS / "promtool").exists(), reason="there is no Prometheus"
)


def promtool(*arguments, **options):
    done = subprocess.run(
        [PROGRAMS / "promtool", *arguments], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr


def alarm_metrics():
    return set(re.findall(r"spillway_(\w+)", ALARMS.read_text()))


def case_of(alarm, changes):
    series = dict.fromkeys(alarm_metrics(), "0x20") | HEALTHY | changes
    firing = [{"labels": f'{{alertname="Spillway{alarm}"}}', "value": 1}] if alarm else []
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    return {
        "interval": "1m",
        "input_series": [{"series": f"spillway_{k}", "values": v} for k, v in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "20m", "exp_samples": firing}],
    }


def test_each_alarm_fires_for_its_trouble_alone(tmp_path):
    assert set(re.findall(r"alert: Spillway(\w+)", ALARMS.read_text())) == {
        a for a, _ in TROUBLES if a
    }
    tests = {"rule_files": [str(ALARMS)], "tests": [case_of(*each) for each in TROUBLES]}
    (tmp_path / "tests.yml").write_text(json.dumps(tests))
    promtool("check", "rules", ALARMS)
    promtool("test", "rules", tmp_path / "tests.yml")


def test_prometheus_answers_every_query_of_the_dashboard(tmp_path):
    scrape = {"job_name": "sensor", "static_configs": [{"targets": ["127.0.0.1:9918"]}]}
    (config := tmp_path / "prometheus.yml").write_text(
        json.dumps({"global": {"scrape_interval": "2s"}, "scrape_configs": [scrape]})
    )
    panels = json.loads((CONFIGS / "grafana-dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    setup = capturing(ours={"spool.directory": folder(tmp_path, "spool")})
    with running(setup, tmp_path) as rig, ExitStack() as stack:
        inside = [*rig.lab.sensor.enter, *DIE_WITH_PARENT]

        def get(address):
            words = [*inside, "curl", "--silent", "--noproxy", "*", f"http://127.0.0.1:{address}"]
            return subprocess.run(words, capture_output=True, text=True).stdout

        def values(query):
            query = query.replace("$instance", ".+").replace("$__rate_interval", "1m")
            answer = get(f"9090/api/v1/query?{urlencode({'query': query})}")
            found = json.loads(answer).get("data", {}).get("result", []) if "{" in answer else []
            return [float(each["value"][1]) for each in found]

        subprocess.run([*inside, "ip", "link", "set", "lo", "up"], check=True)
        server = f"--config.file={config}", "--web.listen-address=127.0.0.1:9090"
        for words in (
            [*COMMAND, "exporter", "-s", rig.socket],
            [PROGRAMS / "prometheus", *server, f"--storage.tsdb.path={tmp_path / 'data'}"],
        ):
            stack.callback(stack.enter_context(subprocess.Popen([*inside, *words])).kill)
        status = rig.send(Talk(udp=True).ask(filler(3000)).frames)
        until(lambda: values("rate(spillway_packets_seen_total[1m])"))
        assert [query for query in queries if len(values(query)) != 1] == []
        assert values("spillway_packets_seen_total") == [3]
        assert all(values(f"spillway_{name}") for name in alarm_metrics())
        page = get("9918/metrics")
    assert "# TYPE spillway_engine_memory_percent gauge" in page
    numbers = {key for key, value in status.items() if isinstance(value, int)}
    assert {key.partition(".")[0] for key in numbers - {*COUNTERS, *GAUGES}} == {"recent"}
    assert {*COUNTERS, *GAUGES} <= set(status)
