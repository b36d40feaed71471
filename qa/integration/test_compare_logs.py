"""`spillway compare --eve`."""

import gzip
import json
import os
import subprocess
from collections import Counter
from random import Random

import pytest
from command import HOSTILE, UNPRIVILEGED, Page, spillway

from spillway.inputs import eve


def alert(sid, port, backwards=False, address="2001:db8::1"):
    ends = [(address, port), ("2001:db8::2", 80)][:: -1 if backwards else 1]
    return {
        "timestamp": "2024-05-01T12:00:00.000001+0200",
        "event_type": "alert",
        **dict(zip(("src_ip", "src_port", "dest_ip", "dest_port"), ends[0] + ends[1], strict=True)),
        "proto": "TCP",
        "alert": {"signature_id": sid, "signature": f"{HOSTILE}\x1b[2J caf\u00e9"},
    }


def log(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def compare(a, b):
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = spillway(
        "compare", "--eve", a, b, "--out", a.parent / "out", prefix=UNPRIVILEGED, env=ascii_only
    )
    return done, json.loads((a.parent / "out/report.json").read_text())


def test_counts_agree_with_the_alerts_that_were_written(tmp_path):
    random = Random(1)
    a, b = ([(random.randrange(9), random.randrange(60)) for _ in range(n)] for n in (700, 400))
    spelled_out = "2001:0db8:0000:0000:0000:0000:0000:0001"
    done, report = compare(
        log(tmp_path / "a.json", (alert(*each) for each in a)),
        log(tmp_path / "b.json", (alert(*each, True, spelled_out) for each in b)),
    )
    a, b = Counter(a), Counter(b)
    for name, expected in ("both", a & b), ("only_a", a - b), ("only_b", b - a):
        assert report[name] == expected.total() > 0
        by_sid = Counter(sid for sid, _ in expected.elements())
        assert Counter({row["sid"]: row[name] for row in report["signatures"]}) == by_sid
    assert "\x1b" not in done.stdout
    Page(tmp_path / "out/report.html").assert_inert()


OTHERS = b'{"event_type":"flow","flow":{}}\n{"event_type":"stats","stats":{"detect":{"alert":3}}}\n'
FORMS = {
    "gzip": gzip.compress,
    "other events": lambda data: OTHERS + data + OTHERS,
    "torn last line": lambda data: data + data[:90],
    "torn by a crash": lambda data: data[:90] + b"\n\0\0\0" + data,
    "windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n",
    "no last newline": bytes.rstrip,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_in_any_form(tmp_path, form):
    clean = log(tmp_path / "a.json", [alert(1, port) for port in range(5)])
    (other := tmp_path / "b.json").write_bytes(FORMS[form](clean.read_bytes()))
    done, report = compare(clean, other)
    assert report["verdict"] == "The two sensors raised the same 5 alerts."
    assert ("damaged line" in done.stderr) == form.startswith("torn")


SAVED = {
    "zstd": lambda data: subprocess.check_output(["zstd"], input=data),
    "lz4": lambda data: subprocess.check_output(["lz4"], input=data),
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "exported": lambda data: data.replace(b"80,", b"80.0,"),
    "joined with marks": lambda data: data.replace(b"\n{", b"\n\xef\xbb\xbf{"),
    "gzip cut short": lambda data: gzip.compress(data) + gzip.compress(data)[:14],
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_however_it_was_saved(tmp_path, form, capsys):
    clean = log(tmp_path / "a.json", [alert(1, port) for port in range(5)])
    (other := tmp_path / "b.json").write_bytes(SAVED[form](clean.read_bytes()))
    assert len(read := list(eve.alerts(other))) == 5
    assert read == list(eve.alerts(clean))
    assert ("cut short" in capsys.readouterr().err) == ("cut" in form)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"05/01/2024 [**] [1:1:1] fast.log [**]\n", "line 1 is not an EVE event"),
        (b"[1, 2]\n", "line 1 is not an EVE event"),
        (json.dumps(alert(1, 1), indent=1).encode(), "line 1 is not an EVE event"),
        (gzip.compress(OTHERS)[:-8] + bytes(8), "damaged"),
    ],
    ids=range(4),
)
def test_a_bad_log_is_named(tmp_path, content, cause):
    (bad := tmp_path / "bad.json").write_bytes(content)
    complaint = spillway("compare", "--eve", bad, bad, status=1).stderr
    assert f"{bad}: " in complaint
    assert cause in complaint
