"""Metrics and alert rules, judged by Prometheus's own tool; the timeline, by a real renderer."""

import re
import subprocess
from pathlib import Path

from support.paths import PREFIX, SOURCE

ALERTS = PREFIX / "share/fpgalease/alerts.yml"


def promtool(*words, **options):
    done = subprocess.run(["promtool", *words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_promtool_accepts_the_metrics(node):
    node.configure().add_ip("GEMM")
    promtool("check", "metrics", input=node.run("metrics").stdout)
    node.start("c0", "--request", "MCP=2:GEMM")
    node.fails("busy", "reserve", "--container", "c1", "--request", "MCP=1", "--wait", "0.05")
    node.ok("drain", "122:0", "--reason", 'a "quoted\\" reason')
    text = node.run("metrics").stdout
    promtool("check", "metrics", input=text)
    series = [line.rpartition(" ")[0] for line in text.splitlines() if line[0] != "#"]
    assert len(series) == len(set(series)) > 30


def test_the_rules_and_the_manual_name_real_metrics(node):
    names = set(re.findall(r"# TYPE fpgalease_(\w+)", node.configure().run("metrics").stdout))
    used = set(re.findall(r"fpgalease_(\w+)", ALERTS.read_text()))
    assert used and used <= names
    manual = (SOURCE / "docs/monitoring.md").read_text()
    alerts = set(re.findall(r"alert: (\w+)", ALERTS.read_text()))
    assert [name for name in names | alerts if f"`{name}`" not in manual] == []


def test_the_alerts_fire_when_they_should():
    cases = Path(__file__).with_name("alerts_test.yml")
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", cases)
    for name in re.findall(r"alert: (\w+)", ALERTS.read_text()):
        assert name in cases.read_text()


def test_the_timeline_renders(node):
    node.configure().add_ip("GEMM")
    node.start("c0", "--request", "MCP=1:GEMM")
    node.ok("history", "--timeline", node.dir / "boards.svg")
    done = subprocess.run(["rsvg-convert", node.dir / "boards.svg"], capture_output=True)
    assert done.stdout.startswith(b"\x89PNG"), done.stderr
