"""The command line itself: arguments, help, JSON, failed writes and the system log."""

import json
import os
import signal
import socket
import subprocess

import pytest
from operate.command import commands, flags_of, fpgalease
from support.manual import GENERATOR, generated
from support.node import TWO_TYPES, wait_until
from support.paths import SOURCE


@pytest.mark.parametrize("page", ["commands.md", "configuration.md"])
def test_the_reference_is_up_to_date(page):
    assert (SOURCE / "docs" / page).read_text("utf-8") == generated(page), f"run {GENERATOR}"


def test_every_command_has_help_that_fits_and_is_in_the_manuals():
    manuals = [generated("commands.md"), generated("fpgalease.1.scd")]
    assert {"run", "pre-start", "post-complete", "ip prune"} <= set(commands())
    for command in commands():
        text = fpgalease(*command.split(), "--help").stdout
        assert text.startswith(f"Usage: fpgalease {command}")
        assert max(map(len, text.splitlines())) <= 80, text
        for manual in manuals:
            assert [word for word in (command, *flags_of(command)) if word not in manual] == []


def test_help_and_version_in_every_spelling():
    run = fpgalease("run", "--help").stdout
    assert fpgalease("--help", "run").stdout == run
    assert json.loads(fpgalease("run", "--help", "--json").stdout) == {"text": run}
    assert "ip prefetch" in fpgalease("ip", "--help").stdout
    assert "teardown" not in fpgalease("ip", "--help").stdout
    version = json.loads(fpgalease("--version", "--json").stdout)["version"]
    assert fpgalease("--version").stdout == f"fpgalease {version}\n"


@pytest.mark.parametrize("words, said", [
    ([], "a command is missing"),
    (["stauts"], "did you mean 'status'?"),
    (["prestart"], "did you mean 'pre-start'?"),
    (["ip", "lsit"], "did you mean 'ip list'?"),
    (["prefetch"], "did you mean 'ip prefetch'?"),
    (["ip"], "see 'fpgalease ip --help'"),
    (["frobnicate"], "see 'fpgalease --help'"),
    (["reserve", "--contianer", "c0"], "did you mean --container?"),
    (["reserve", "-container", "c0"], "did you mean --container?"),
    (["reserve", "--contain", "c0"], "flag --contain"),
    (["reserve", "--container"], "--container needs a value"),
    (["reserve", "--ip", "A", "--ip=B"], "--ip is given twice"),
    (["teardown", "--force=no"], "--force takes no value"),
    (["status", "extra"], "unexpected argument 'extra'"),
    (["drain"], "drain needs its BOARD"),
    (["export", "xml"], "slurm-gres"),
    (["export", "cdi", "--per-type"], "for yarn-resources alone"),
    (["history", "--since", "yesterday"], "an age such as 2h"),
    (["history", "--since", "1h", "--until", "2h"], "later than"),
    (["history", "--usage", "--limit", "1"], "do not go together"),
    (["st\x1b[2J\"\udcffatus"], "st?[2J\"?atus"),
])
def test_usage_errors(words, said):
    plain = fpgalease(*words)
    assert (plain.returncode, plain.stdout) == (64, "") and said in plain.stderr
    for done in fpgalease("--json", *words), fpgalease(*words, "--json"):
        error = json.loads(done.stdout)["error"]
        assert done.returncode == 64 and error["code"] == "usage" and said in error["message"]


def test_options_go_anywhere_and_take_equals(node):
    node.configure()
    lease = json.loads(fpgalease(
        "reserve", "--container=c0", "--json", "--request=MCP=1", "--request", "DCP=2",
        f"--config={node.config}").stdout)
    assert sorted(board["type"] for board in lease["boards"]) == ["DCP", "DCP", "MCP"]
    assert "c0" in fpgalease("status", env={"FPGALEASE_CONFIG": str(node.config)}).stdout


def test_exit_codes(node):
    node.configure()
    node.ok("reserve", "--container", "c0", "--request", "MCP=2", "--attempt", 2)
    for status, words in [
        (64, ["--container", "no/slash"]),
        (69, ["--container", "c1", "--request", "NOPE=1"]),
        (75, ["--container", "c1", "--request", "MCP=1"]),
        (77, ["--container", "c0", "--request", "MCP=2", "--attempt", 1]),
    ]:
        done = node.run("reserve", *words)
        assert (done.returncode, done.stdout) == (status, "") and done.stderr.count("\n") == 1
    node.configure(enabled="perhaps")
    assert node.run("status").returncode == 78
    node.configure()


def test_busy_says_when_to_retry(node):
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0\nmin_reprogram_interval = 900\n")
    node.add_ip("A", "B")
    assert node.run("run", "--request", "MCP=1:A", "true").returncode == 0
    error = node.fails("busy", "pre-start", "--container", "c0", "--request", "MCP=1:B")
    assert 700 < error["retry_after_s"] <= 900
    assert "retry_after_s" not in node.fails("usage", "pre-start")


@pytest.mark.parametrize("variable, flags, ip", [
    ("GEMM", [], "GEMM"), ("GEMM", ["--ip", "FFT"], "FFT"), ("", [], "LZO"),
])
def test_the_ip_defaults_to_the_environment(node, variable, flags, ip):
    node.configure().add_ip("GEMM", "FFT")
    env = {"REQUESTED_FPGA_IP_ID": variable}
    lease = node.ok("pre-start", "--container", "c0", "--request", "MCP=1", *flags, env=env)
    assert lease["boards"][0]["ip"] == ip
    node.ok("post-complete", "--container", "c0", env=env)


def test_an_image_overrides_the_environment(node):
    node.configure(TWO_TYPES + "user_images = true\n").add_ip("GEMM")
    (node.dir / "own.bin").write_text("own bits")
    lease = node.ok("pre-start", "--container", "c0", "--request", "DCP=1", "--image", "own.bin",
                    env={"REQUESTED_FPGA_IP_ID": "GEMM"}, cwd=node.dir)
    assert lease["boards"][0]["reprogrammed"] and lease["boards"][0]["ip"] != "GEMM"


def test_each_step_of_a_lease_is_put_in_words(node):
    node.configure().add_ip("GEMM", "FFT")

    def says(*words):
        done = node.run(*words)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert "MCP: 2 of 2 free." in says("bootstrap")
    assert "c0 (reserved)" in says("reserve", "--container", "c0", "--board", "120:0", "--ip=GEMM")
    started = says("pre-start", "--container", "c0", "--board", "120:0", "--ip=GEMM")
    assert "120:0 (MCP), GEMM (just loaded)" in started and "FPGALEASE_IP=GEMM" in started
    assert node.leases()["c0"]["cgroup"] in says("reacquire", "--container", "c0")
    assert "FFT (just loaded)" in says("load", "--container", "c0", "--ip", "FFT")
    assert says("post-complete", "--container", "c0") == "c0: released\n"
    assert says("drain", "120:0", "--reason", "new fan") == "120:0 is drained: new fan\n"
    assert says("resume", "120:0") == "120:0 is free\n"
    assert says("teardown") == "Released 0 leases.\n"


@pytest.mark.parametrize("fault", ["closed pipe", "full disk", "closed descriptor"])
def test_a_failed_write_is_an_error_after_a_whole_operation(node, fault):
    node.configure()
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe, open("/dev/full", "w") as full:
        done = node.run("--json", "reserve", "--container", "c0", "--request", "MCP=1",
                        capture_output=False, stdout=full if fault == "full disk" else pipe,
                        stderr=subprocess.PIPE,
                        preexec_fn=(lambda: os.close(1)) if fault == "closed descriptor" else None)
    assert done.returncode == 74 and "standard output" in done.stderr
    assert node.leases()["c0"]["state"] == "reserved"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cancels_and_leaves_nothing(node, number):
    node.configure(TWO_TYPES + "program_ms = 200000\n").add_ip("GEMM")
    process = node.spawn("--json", "pre-start", "--container", "c0", "--request", "DCP=2:GEMM")
    wait_until(lambda: node.leases().get("c0", {}).get("state") == "programming")
    process.send_signal(number)
    assert json.loads(process.communicate(timeout=60)[0])["error"]["code"] == "cancelled"
    assert process.returncode == 75 and node.leases() == {}


def with_log(node, path, *words):
    """Runs the command with a /dev of its own, whose log is the socket at `path`."""
    script = ('mount -t tmpfs tmpfs /dev && mknod -m 666 /dev/null c 1 3 && '
              'ln -s "$0" /dev/log && exec "$@"')
    return subprocess.run(["unshare", "--mount", "sh", "-c", script, path, *node.argv(*words)],
                          capture_output=True, text=True, timeout=60)


def test_messages_reach_the_system_log(node):
    node.configure().add_ip("GEMM")
    node.ok("bootstrap")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as log:
        log.bind(str(node.dir / "log"))
        done = with_log(node, node.dir / "log", "reserve", "--container", "c0", "--request=X=1")
        message = done.stderr.removeprefix("fpgalease: ").rstrip()
        logged = log.recv(4096).decode()
        assert logged.startswith("<27>fpgalease[") and logged.endswith(f"reserve c0: {message}")

        done = with_log(node, node.dir / "log", "run", "--request", "MCP=1:GEMM", "true")
        assert (done.returncode, done.stderr) == (0, "")
        assert log.recv(4096).startswith(b"<30>fpgalease[")


def test_a_stream_socket_serves_as_the_log(node):
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as log:
        log.bind(str(node.dir / "log"))
        log.listen()
        with_log(node, node.dir / "log", "stauts")
        with log.accept()[0] as connection:
            assert connection.recv(4096).endswith(b"did you mean 'status'?\0")


def test_a_stuck_log_holds_nobody_up(node):
    node.configure()
    kind = socket.SOCK_DGRAM | socket.SOCK_NONBLOCK
    with socket.socket(socket.AF_UNIX, kind) as log, socket.socket(socket.AF_UNIX, kind) as filler:
        log.bind(str(node.dir / "log"))
        with pytest.raises(BlockingIOError):
            while True:
                filler.sendto(b"x", str(node.dir / "log"))
        done = with_log(node, node.dir / "log", "reserve", "--container", "c0", "--request=X=1")
        assert done.returncode == 69
