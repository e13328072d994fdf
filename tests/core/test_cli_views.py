"""What an operator reads: status, progress, history, metrics and files written for others."""

import csv
import json
import re
import signal
import time
from xml.etree import ElementTree

import pytest
from operate.command import Terminal
from support.node import TWO_TYPES, wait_until

SLOW = TWO_TYPES + "program_ms = 200000\n"
YARN_ID = "container_e17_1410901177871_0001_01_000005"


def rows(node):
    text = node.run("status").stdout
    assert max(map(len, text.splitlines())) <= 80 and "\x1b" not in text, text
    return {line.split()[0]: line for line in text.splitlines() if line}


def test_status_shows_holders_waiters_and_reasons(node):
    node.configure().add_ip("GEMM")
    node.start(YARN_ID, "--board", "120:0", "--ip", "GEMM", "--user", "daemon")
    node.start("f" * 64, "--board", "121:1")
    node.start("bystander")
    node.ok("drain", "122:1", "--reason", "fan " + "noise " * 20)
    node.spawn("reserve", "--container", "next", "--request", "MCP=1", "--wait", 600)
    wait_until(lambda: node.ok("status")["waiters"])
    shown = rows(node)
    assert re.fullmatch(r"120:0 +MCP +leased +GEMM +container_\S+~\S+_000005 +daemon +\d+[sm]",
                        shown["120:0"])
    assert shown["122:1"].split()[2] == "drained" and shown["fan"].startswith("    fan noise")
    assert "MCP=1" in shown["next"]
    assert shown["MCP:"] == "MCP: 0 of 2 free. DCP: 1 of 2 free. 1 lease without a board."


def test_status_shows_the_progress_of_others(node):
    node.configure(SLOW).add_ip("GEMM")
    process = node.spawn("pre-start", "--container", "c0", "--board", "122:0", "--ip", "GEMM")
    wait_until(lambda: re.search(r"programming \d+% .* c0", rows(node).get("122:0", "")))
    process.terminate()
    process.wait(60)


def test_status_shows_an_overdue_lease(node):
    node.configure(TWO_TYPES + "max_lease_time = 1\n")
    node.tenant(node.cgroup("job"))
    node.ok("pre-start", "--container", "c0", "--board", "122:0", "--cgroup", node.cgroup("job"))
    wait_until(lambda: "overdue" in rows(node)["122:0"])
    assert "\nfpgalease_overdue_leases 1\n" in node.run("metrics").stdout


@pytest.mark.parametrize("env, coloured", [
    ({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False),
])
def test_colour(node, env, coloured):
    node.configure()
    with Terminal(node.argv("status"), **env) as terminal:
        assert "free" in terminal.finish() and ("\x1b[" in terminal.screen()) == coloured


def test_a_wide_terminal_shows_whole_names(node):
    node.configure().start(YARN_ID, "--request", "MCP=1", "--user", "a-rather-long-name")
    with Terminal(node.argv("status"), columns=132) as terminal:
        assert YARN_ID in terminal.finish()


def test_watch_follows_changes_until_interrupted(node):
    node.configure()
    with Terminal(node.argv("status", "--watch")) as terminal:
        terminal.expect("MCP: 2 of 2 free")
        node.start("c0", "--request", "MCP=1")
        terminal.expect("MCP: 1 of 2 free")
        terminal.type("\x03")
        terminal.finish()
        assert terminal.process.returncode == 0
    node.fails("usage", "status", "--watch")


def test_the_views_need_no_root(node):
    node.configure().start("c0", "--request", "MCP=1")
    for words in ["status"], ["history"], ["history", "--timeline", "-"]:
        assert "c0" in node.run(*words, user="nobody").stdout
    assert 'state="leased"} 1' in node.run("metrics", user="nobody").stdout


def test_images_are_put_in_words(node):
    node.configure().add_ip("FFT")
    (node.dir / "new.bin").write_text("GEMM bits")
    added = node.run("ip", "add", "new.bin", "--ip", "GEMM", cwd=node.dir,
                     env={"REQUESTED_FPGA_IP_ID": "OTHER"})
    assert added.stdout == f"Added GEMM as {node.repository}/GEMM.bin (9 B).\n"
    assert re.search("^GEMM .* 9 B .*/GEMM.bin$", node.run("ip", "list").stdout, re.MULTILINE)
    assert node.run("ip", "prune", "--all").stdout.startswith("Removed ")
    node.fails("bad-image", "ip", "inspect", node.config)
    said = node.run("ip", "prefetch", "GEMM", "FFT", "--type", "MCP", "--load").stdout
    assert re.findall(r"^(\w+) for MCP .* loaded on 12", said, re.MULTILINE) == ["GEMM", "FFT"]


def test_check(node):
    node.configure().start("c0", "--request", "MCP=2")
    assert node.run("status", "--check").returncode == 0
    node.ok("drain", "122:1", "--reason", "new fan")
    done = node.run("status", "--check")
    assert done.returncode == 69
    assert done.stderr == "fpgalease: DCP has 1 of 2 boards usable: 122:1 is drained (new fan)\n"
    node.ok("resume", "122:1")
    assert node.run("status", "--check").returncode == 0


def test_a_terminal_sees_progress_and_is_left_clean(node):
    node.configure(SLOW).add_ip("GEMM")
    node.start("c0", "--request", "DCP=2")
    with Terminal(node.argv("run", "--request=DCP=2:GEMM", "--wait=600", "true"), 30) as terminal:
        terminal.expect("\rwaiting for DCP")
        node.ok("post-complete", "--container", "c0")
        terminal.expect(r"\rprogramming 122:\d")
        terminal.process.send_signal(signal.SIGTERM)
        lines = re.findall("\r([^\r]*)\x1b\\[K", terminal.finish())
        assert lines[-1] == "" and max(map(len, lines)) < 30


def test_history_filters(node):
    node.configure().add_ip("GEMM")
    node.run("run", "--container=c0", "--board=120:0", "--ip=GEMM", "--user=daemon", "true")
    last = node.ok("history")["events"][-1]["time"]
    node.run("run", "--container=c1", "--board=122:0", "true")

    def containers(*flags, **options):
        return {event["container"] for event in node.ok("history", *flags, **options)["events"]
                if event["event"] == "leased"}

    assert containers("--since", "1h") == containers("--since", "2001-01-01") == {"c0", "c1"}
    assert containers("--until", "1h") == containers("--since", "2999-01-01") == set()
    assert containers("--until", last) == containers("--user", "daemon") == {"c0"}
    assert containers("--since", last) == containers("--board", "122:0") == {"c1"}
    assert containers("--since", last[:-1], env={"TZ": "EST5"}) == set()
    assert node.ok("history", "--limit", 1)["events"] == node.ok("history")["events"][-1:]
    assert re.search(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +program +c0 +120:0 .*GEMM +\w{12} +\S+s",
                     node.run("history").stdout, re.MULTILINE)


def test_history_as_csv(node):
    node.configure().ok("drain", "120:0", "--reason", '=SUM(A1,"b")')
    events = list(csv.DictReader(node.run("history", "--csv").stdout.splitlines()))
    assert len(events) == len(node.ok("history")["events"])
    assert (events[-1]["event"], events[-1]["detail"]) == ("drained", "'=SUM(A1,\"b\")")


def test_usage_counts_finished_and_live_leases(node):
    node.configure().add_ip("GEMM")
    node.run("run", "--request", "MCP=2:GEMM", "--user", "daemon", "sleep", "0.2")
    held_ms = sum(event["duration_ms"] for event in node.ok("history")["events"]
                  if event["event"] == "returned")
    before = time.time()
    node.start("c1", "--request", "DCP=1")
    started = time.time()
    time.sleep(0.1)
    asked = time.time()
    usage = node.ok("history", "--usage")
    seconds = {item["user"]: item["board_hours"] * 3600 for item in usage["users"]}
    assert held_ms >= 400 and seconds["daemon"] == pytest.approx(held_ms / 1000, abs=0.01)
    assert asked - started - 0.01 <= seconds[None] <= time.time() - before + 0.01
    assert {item["ip"] for item in usage["ips"]} == {"GEMM", "LZO"}

    table = csv.reader(node.run("history", "--usage", "--csv", "--user=daemon").stdout.split())
    assert [row[:2] for row in table] == [["by", "name"], ["user", "daemon"], ["ip", "GEMM"]]
    assert re.search(r"^daemon +0\.\d\d +\d+%$", node.run("history", "--usage").stdout, re.M)
    assert "No board was leased" in node.run("history", "--usage", "--until", "1d").stdout


def test_timeline_draws_each_lease_and_load(node):
    node.configure().add_ip("GEMM")
    assert node.run("history", "--timeline", node.dir / "empty.svg").returncode == 0
    ElementTree.parse(node.dir / "empty.svg")
    node.run("run", "--request", "MCP=2:GEMM", "true")
    node.start("c1", "--board", "122:0")
    node.ok("drain", "122:1")
    picture = ElementTree.fromstring(node.run("history", "--timeline", "-").stdout)
    assert sorted(filter(None, (shape.get("class") for shape in picture.iter()))) == [
        "lease", "lease", "lease", "out", "program", "program"]
    assert {"120:0", "121:1", "122:0", "122:1", "GEMM", "LZO"} <= set(picture.itertext())


def test_metrics_count_what_happened(node):
    node.configure(TWO_TYPES + "allow_users = daemon\n").add_ip("GEMM")
    node.run("run", "--request", "MCP=1:GEMM", "true")
    node.start("c0", "--request", "MCP=1:GEMM")
    node.fails("refused", "reserve", "--container", "c1", "--request", "DCP=1", "--user", "nobody")
    lines = node.run("metrics").stdout.splitlines()
    assert {
        'fpgalease_boards{type="MCP",state="leased"} 1',
        'fpgalease_boards{type="DCP",state="free"} 2',
        'fpgalease_live_leases{state="running"} 1',
        'fpgalease_leases_total{result="granted"} 2',
        'fpgalease_programmings_total{type="MCP",result="done"} 1',
        'fpgalease_programmings_total{type="MCP",result="avoided"} 1',
        'fpgalease_programmings_total{type="MCP",result="failed"} 0',
        'fpgalease_refusals_total{rule="allow_users"} 1',
    } <= set(lines), lines


def test_output_is_replaced_whole_or_not_at_all(node):
    node.configure()
    target = node.dir / "out/fpgalease.prom"
    assert "out/fpgalease.prom" in node.fails("io", "metrics", "--output", target)["message"]
    target.parent.mkdir()
    target.write_text("old")
    target.chmod(0o640)
    with target.open() as earlier_reader:
        assert node.run("metrics", "--output", target).stdout == ""
        assert earlier_reader.read() == "old"
    assert "fpgalease_boards{" in target.read_text() and target.stat().st_mode & 0o777 == 0o640
    assert list(target.parent.iterdir()) == [target]

    (node.dir / "link").symlink_to(target)
    node.fails("usage", "metrics", "--output", node.dir / "link")
    node.fails("usage", "metrics", "--output", target.parent)


def test_every_export_format_prints_and_writes(node):
    node.configure()
    formats = re.search(r"one of:\n(.*?)\n\n", node.run("export", "--help").stdout, re.DOTALL)
    names = [line.split()[0] for line in formats[1].splitlines()]
    assert "cdi" in names
    for name in names:
        text = node.run("export", name).stdout
        answer = node.ok("export", name, "--output", node.dir / name)
        assert text and (node.dir / name).read_text() == text
        assert answer == (json.loads(text) if name == "cdi" else {"text": text})


def test_export_cdi_with_no_board_writes_no_file(node):
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0\ncount = 0\n")
    error = node.fails("unavailable", "export", "cdi", "--output", node.dir / "cdi.json")
    assert "no board" in error["message"] and not (node.dir / "cdi.json").exists()
