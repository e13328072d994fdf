"""What `plugin check` reports."""

import json


def check(node, *arguments):
    done = node.run("--json", "plugin", "check", *arguments)
    report = json.loads(done.stdout)
    assert "steps" in report, report
    assert done.returncode == (0 if report["passed"] else 69)
    assert not report["board"] or node.leases() == {}
    return report


def steps(report, result):
    return [step["step"] for step in report["steps"] if step["result"] == result]


def assert_passes(report, *wanted):
    """Asserts that no step failed, that these were taken, and that the board is left clean."""
    assert report["passed"], json.dumps(report, indent=1)
    assert {"discovery", "load", *wanted} <= set(steps(report, "ok")), json.dumps(report, indent=1)
    assert report["steps"][-1]["detail"] == "the board is free, and needs no scrub"
