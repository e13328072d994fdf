"""`run` and `enter`: the fence around a program, its exit status, and its signals."""

import os
import pwd
import re
import signal
import subprocess
import sys

import pytest
from operate.command import Terminal
from support.node import TWO_TYPES, wait_until
from support.paths import TENANT

# Prints the name of each signal that it gets, and ends at SIGUSR2.
LISTENER = [sys.executable, "-uc", """
import signal
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready")
while (got := signal.sigwait(wanted)) != signal.SIGUSR2:
    print(got.name)
"""]


def assert_nothing_is_left(node):
    assert node.leases() == {}
    assert {board["state"] for board in node.boards().values()} == {"free"}


def test_the_program_opens_its_board_alone(node):
    node.configure().add_ip("GEMM")
    done = node.run("run", "--board", "121:1", "--ip", "GEMM", "--", TENANT,
                    *(f"read {node.device(number)}" for number in ("120:0", "121:1", "122:0")))
    assert (done.returncode, done.stdout, done.stderr) == (0, "EPERM\nENXIO\nEPERM\n", "")
    assert_nothing_is_left(node)


def test_the_program_gets_its_arguments_input_and_environment(node):
    node.configure().add_ip("GEMM")
    script = 'cat; echo "$FPGALEASE_BOARDS $FPGALEASE_IP $KEPT" "$@"'
    done = node.run("--json", "run", "--board=120:0", "--ip=GEMM", "sh", "-c", script, "sh",
                    "--help", "--", input="in\n", env={**os.environ, "KEPT": "yes"})
    assert done.stdout == "in\n120:0 GEMM yes --help --\n"


def test_the_program_inherits_nothing_of_ours(node):
    node.configure()
    for program in ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"]:
        options = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
        direct = subprocess.run(program, capture_output=True, text=True, **options)
        assert node.run("run", "--request", "MCP=1", *program, **options).stdout == direct.stdout


def test_an_ignored_sigchld_does_not_lose_the_status(node):
    node.configure()
    done = node.run("run", "--request", "MCP=1", "sh", "-c", "exit 7",
                    preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert done.returncode == 7


@pytest.mark.parametrize("words, status", [
    (["sh", "-c", "exit 42"], 42),
    (["sh", "-c", "kill -KILL $$"], 137),
    (["/etc/passwd"], 126),
    (["no-such-program"], 127),
    (["--request", "DCP=3", "true"], 125),
    (["--ip", "ABSENT", "true"], 125),
    (["--user", "no-such-user", "true"], 125),
    (["--no-such-flag", "true"], 125),
])
def test_exit_status(node, words, status):
    node.configure()
    done = node.run("run", "--request", "MCP=1", *words)
    assert done.returncode == status
    assert done.stderr.count("fpgalease: ") == (125 <= status <= 127)
    assert_nothing_is_left(node)


@pytest.mark.parametrize("flags, user, uid", [
    ([], None, "0"), (["--user=nobody"], "nobody", "65534"),
])
def test_whose_lease_it_is(node, flags, user, uid):
    node.configure()
    process = node.spawn("run", "--request", "MCP=1", *flags, "sh", "-c", "id -u; cat",
                         stdin=subprocess.PIPE)
    assert process.stdout.readline().strip() == uid
    (lease,) = node.leases().values()
    assert lease["user"] == user and re.fullmatch("run-[0-9a-f]{12}", lease["container"])
    process.communicate(timeout=60)
    assert not os.path.exists(lease["cgroup"])


def test_a_disabled_node_runs_what_needs_no_board(node):
    node.configure(enabled="false")
    assert node.run("run", "sh", "-c", "exit 7").returncode == 7
    assert node.run("run", "--request", "MCP=1", "true").returncode == 125
    assert "disabled" in node.run("status").stdout
    assert "disabled" in node.fails("unavailable", "status", "--check")["message"]


def test_what_the_program_leaves_running_is_killed(node):
    node.configure()
    # The output's pipe would stay open for as long as the sleep lived.
    assert node.run("run", "--request", "MCP=1", "sh", "-c", "sleep 600 &").returncode == 0
    assert_nothing_is_left(node)


def test_what_the_program_leaves_running_may_finish_its_work_first(node):
    node.configure()
    output = node.dir / "out"
    script = f"echo all of it > >(sleep 0.5; cat {node.device('120:0')} 2>{output}; cat >>{output})"
    done = node.run("run", "--board", "120:0", "bash", "-c", script, capture_output=False)
    assert done.returncode == 0
    assert output.read_text().endswith("No such device or address\nall of it\n")
    assert_nothing_is_left(node)


@pytest.mark.parametrize("command", ["run", "enter"])
def test_a_program_that_runs_as_a_user_has_that_users_home_and_name(node, command):
    node.configure()
    if command == "enter":
        node.ok("pre-start", "--container", "c0")
    done = node.run(command, "--container", "c0", "--user", "1", "sh", "-c",
                    "echo $HOME $USER $LOGNAME", env={"HOME": "/root", "USER": "root"})
    account = pwd.getpwuid(1)
    assert done.stdout.split() == [account.pw_dir, account.pw_name, account.pw_name]


def test_a_live_id_is_refused_and_left_alone(node):
    node.configure()
    tenant = node.start("c0", "--request", "MCP=1")
    done = node.run("run", "--container", "c0", "--request", "MCP=1", "echo", "ran")
    assert (done.returncode, done.stdout) == (125, "")
    assert node.leases()["c0"]["state"] == "running" and tenant.process.poll() is None


def test_signals_are_passed_on(node):
    node.configure()
    process = node.spawn("run", "--request", "MCP=1", *LISTENER)
    assert process.stdout.readline() == "ready\n"
    for name in "SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1":
        process.send_signal(signal.Signals[name])
        assert process.stdout.readline() == name + "\n"
    process.send_signal(signal.SIGUSR2)
    assert process.wait(60) == 0
    assert_nothing_is_left(node)


def test_a_terminals_signal_arrives_once(node):
    node.configure()
    with Terminal(node.argv("run", "--request", "MCP=1", *LISTENER)) as terminal:
        terminal.expect("ready")
        # Held back, so that a second SIGINT could not merge with the first.
        terminal.process.send_signal(signal.SIGSTOP)
        os.waitpid(terminal.process.pid, os.WUNTRACED)
        terminal.type("\x03")
        terminal.expect("SIGINT")
        terminal.process.send_signal(signal.SIGCONT)
        terminal.process.send_signal(signal.SIGUSR2)
        assert terminal.finish().count("SIGINT") == 1


def test_a_hang_up_reaches_the_program(node):
    node.configure()
    argv = node.argv("run", "--request", "MCP=1", "sh", "-c", "echo ready; exec sleep 600")
    with Terminal(argv) as terminal:
        terminal.expect("ready")
        terminal.hang_up()
        assert terminal.process.wait(60) == 128 + signal.SIGHUP
    assert_nothing_is_left(node)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_during_programming_cancels_it(node, number):
    node.configure(TWO_TYPES + "program_ms = 200000\n").add_ip("GEMM")
    process = node.spawn("run", "--container", "c0", "--request", "DCP=1:GEMM", "echo", "ran")
    wait_until(lambda: node.leases().get("c0", {}).get("state") == "programming")
    process.send_signal(number)
    assert process.communicate(timeout=60)[0] == "" and process.returncode == 128 + number
    assert_nothing_is_left(node)


@pytest.mark.parametrize("state", ["programming", "running"])
@pytest.mark.parametrize("main_pid, status", [("$$", -signal.SIGTERM), ("1", 128 + signal.SIGTERM)])
def test_a_services_main_process_dies_of_the_signal_that_stops_it(node, state, main_pid, status):
    node.configure(TWO_TYPES + f"program_ms = {200000 if state == 'programming' else 0}\n")
    node.add_ip("GEMM")
    process = subprocess.Popen(
        ["sh", "-c", f'SYSTEMD_EXEC_PID={main_pid} exec "$@"', "-",
         *node.argv("run", "--container", "c0", "--request", "DCP=1:GEMM", "sleep", "600")])
    node.processes.append(process)
    wait_until(lambda: node.leases().get("c0", {}).get("state") == state)
    process.terminate()
    assert process.wait(60) == status
    assert_nothing_is_left(node)


def test_the_time_limit_ends_the_program(node):
    node.configure(TWO_TYPES + "max_lease_time = 2\n").ok("bootstrap")
    gentle = node.spawn("run", "--request", "DCP=1", "sleep", "600")
    stubborn = node.spawn("run", "--request", "DCP=1", "sleep", "600",
                          preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN))
    assert "has reached its time limit" in gentle.communicate(timeout=60)[1]
    assert (gentle.returncode, stubborn.wait(60)) == (128 + signal.SIGTERM, 128 + signal.SIGKILL)
    assert_nothing_is_left(node)


def test_enter(node):
    node.configure()
    node.start("c0", "--board", "122:1")
    enter = ["enter", "--container", "c0", "--"]
    done = node.run(*enter, TENANT, f"read {node.device('122:0')}", f"read {node.device('122:1')}")
    assert done.stdout.split() == ["EPERM", "ENXIO"]
    assert node.run(*enter, "sh", "-c", "exit 9").returncode == 9
    assert node.run(*enter, "/etc/passwd").returncode == 126
    assert node.run(*enter, "no-such-program").returncode == 127
    assert node.run("enter", "--container", "c1", "true").returncode == 69
    assert node.leases()["c0"]["state"] == "running"
