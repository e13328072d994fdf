"""doctor: each fault is found, and following its remedy clears it."""

import functools
import hashlib
import http.server
import json
import os
import re
import sqlite3
import subprocess
import threading

import pytest
from core.fencing import BOARDS, A, open_to, wipe
from support.node import TWO_TYPES, wait_until
from support.paths import CGROUPS, PROGRAMS, VIEW
from support.rig import Rig, Unruly
from support.users import HELPER, as_user


def examine(node, **options):
    done = node.run("--json", "doctor", **options)
    report = json.loads(done.stdout)
    findings = report["findings"]
    assert report["healthy"] == all(finding["level"] != "error" for finding in findings)
    assert done.returncode == (0 if report["healthy"] else 69)
    assert all(bool(f["remedy"]) == (f["level"] != "ok") for f in findings), findings
    return findings


def complaints(node, check, **options):
    return [f for f in examine(node, **options) if f["check"] == check and f["level"] != "ok"]


def complaint(node, check, level, *words):
    [finding] = complaints(node, check)
    assert finding["level"] == level, finding
    assert all(str(word) in finding["message"] for word in words), finding
    return finding


def follow(node, finding):
    """Runs the command of ours that the remedy gives."""
    command = re.search(r"run fpgalease (.*?)( as root|[;,]|$)", finding["remedy"])[1]
    node.ok(*command.split())
    assert complaints(node, finding["check"]) == []


def errors(node, **options):
    return [f for f in examine(node, **options) if f["level"] == "error"]


@pytest.mark.parametrize("types", [TWO_TYPES, "[type.S]\nplugin = sim\nboards = 1\n"])
def test_a_fresh_node_is_not_broken(node, types):
    node.configure(types, guard=node.cgroup("guarded"))
    assert errors(node) == [] and not node.state.exists()
    follow(node, complaint(node, "store", "warning", "no store"))
    assert errors(node) == []
    assert complaints(node, "boards") == complaints(node, "guards") == []
    assert "0 errors" in node.run("doctor").stdout


def test_a_disabled_node_is_not_broken(node):
    complaint(node.configure(enabled="false"), "configuration", "warning", "disabled")
    assert errors(node) == []


def test_a_broken_or_missing_file_is_a_finding(node):
    assert "fpgalease init" in complaint(node, "configuration", "error", node.config)["remedy"]
    node.configure(enabeld="true")
    assert "enabled" in complaint(node, "configuration", "error", "ini:6: enabeld")["remedy"]
    node.configure(executor_group="no-such-group")
    complaint(node, "configuration", "warning", "no-such-group")
    complaint(node.configure(cgroup_parent="/etc"), "cgroups", "error", "/etc")


def world(node):
    def stamp(path):  # not ctime: SQLite, as root, gives its log the owner that it has already
        st = path.lstat()
        return (st.st_ino, st.st_mode, st.st_mtime_ns, st.st_uid, st.st_gid,
                path.is_file() and path.read_bytes())

    return ({(path, *stamp(path)) for path in [node.dir, *node.dir.rglob("*")]}
            | {(path, path.stat().st_ino) for path in CGROUPS.rglob("*") if path.is_dir()})


@pytest.mark.parametrize("stage", ["fresh", "leased", "edited"])
def test_it_changes_nothing_and_opens_no_board(node, stage, tmp_path):
    def configure(boards):
        Rig(node, keys="scrub_ip = Z", guard=node.cgroup("guarded"))
        with open(node.config, "a") as file:
            file.write(f"[type.S]\nplugin = sim\nboards = {boards}\n")

    configure(1)
    if stage != "fresh":
        node.start("c0", "--request", "MCP=1:X", "--request", "S=1:Y")
        node.start("dead", "--request", "MCP=1").end()
    if stage == "edited":
        configure(2)
    before, trace = world(node), tmp_path / "trace"
    done = subprocess.run(["strace", "-f", "-o", trace, "-e", "trace=%file,ioctl",
                           *node.argv("doctor")], capture_output=True, text=True,
                          env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert [entry[:4] for entry in world(node) ^ before] == []
    # Nor for a moment. SQLite opens its log with O_CREAT, but only where the log exists.
    assert [line for line in trace.read_text().splitlines() if "store.db-wal" not in line
            and re.search(r'open.*"/dev/loop|LOOP_|mkdir|rmdir|O_CREAT|execve.*rig/tool', line)
            ] == []


@pytest.mark.parametrize("plugin, words", [
    ("absent", "absent.so"), (f"{PROGRAMS}/wrong-abi.so", "ABI"), ("sim\nbords = 1", "bords")])
def test_a_plugin_that_does_not_start(node, plugin, words):
    complaint(node.configure(f"[type.T]\nplugin = {plugin}\n"), "plugins", "error", words)


def test_a_plugin_that_crashes(node):
    Unruly(node, {"a": 0}).set("discover", "crash")
    complaint(node, "plugins", "error", "MCP", "crashed")


def test_tools(node):
    tool = Rig(node).dir / "tool"
    assert complaints(node, "plugins") == []
    for mode, words, remedy in ((0o777, "not trusted", "go-w"), (0o644, "executed", "+x")):
        tool.chmod(mode)
        assert f"chmod {remedy}" in complaint(node, "plugins", "error", tool, words)["remedy"]
        subprocess.run(["chmod", remedy, tool], check=True)
        assert complaints(node, "plugins") == []
    tool.unlink()
    complaint(node, "plugins", "error", tool, "No such file")
    node.configure("[type.T]\nplugin = command\nallowed = 120:0\nprogram = no-such {image}\n")
    complaint(node, "plugins", "error", "no-such is not in")


def test_drained_and_quarantined_boards(node):
    rig = Rig(node)
    node.ok("drain", "A", "--reason", "fan")
    follow(node, complaint(node, "boards", "warning", "A is drained: fan"))
    rig.set("fail-health-B")
    node.ok("bootstrap")
    rig.clear("fail-health-B")
    follow(node, complaint(node, "boards", "error", "B is quarantined", "went wrong"))


def test_boards_that_come_go_and_move(node):
    unruly = Unruly(node, {"a": 0, "b": 1})
    node.ok("bootstrap")
    unruly.plug({"a": 0})
    complaint(node, "boards", "error", "b of type MCP is missing")
    node.ok("bootstrap")
    complaint(node, "boards", "error", "b of type MCP is missing")
    unruly.plug({"a": 0, "b": 1})
    follow(node, complaint(node, "boards", "warning", "board b"))
    tenant = node.start("c0")
    unruly.plug({"a": 0, "b": 5})
    assert tenant.can_open(node.device("120:5"))
    follow(node, complaint(node, "boards", "error", "board b", "120:5"))
    assert not tenant.can_open(node.device("120:5"))


def test_a_type_with_no_board(node):
    unruly = Unruly(node, {})
    complaint(node, "boards", "warning", "MCP has no board")
    node.ok("bootstrap")
    finding = complaint(node, "boards", "error", "MCP has no board")
    unruly.plug({"a": 0})
    node.ok("bootstrap")
    assert "bootstrap" in finding["remedy"] and complaints(node, "boards") == []


@pytest.mark.parametrize("harm", ["damaged", "newer", "lost"])
def test_a_bad_store(node, harm):
    node.configure().start("c0", "--board", A)
    [store] = [path.with_name(path.name[:-4]) for path in node.state.glob("*-wal")]
    database = sqlite3.connect(store)
    database.execute("PRAGMA user_version=999" if harm == "newer" else "PRAGMA wal_checkpoint")
    database.close()
    if harm == "damaged":
        with open(store, "r+b") as file:
            file.seek(2048)
            file.write(b"\xff" * 8192)
    if harm == "lost":
        store.unlink()
    finding = complaint(node, "store", "error", "no store" if harm == "lost" else harm)
    if harm != "lost":
        subprocess.run(re.search(r"\((mv .*?)\)", finding["remedy"])[1].split(), check=True)
    node.ok("bootstrap")
    assert errors(node) == [] and node.boards()[A]["container"] == "c0"


def test_a_state_dir_that_others_can_write(node):
    node.configure().ok("bootstrap")
    node.state.chmod(0o777)
    complaint(node, "store", "error", "not trusted")
    node.state.chmod(0o755)
    node.configure(history_size=7)
    follow(node, complaint(node, "store", "warning", "older than the configuration"))


def test_dead_and_overdue_leases(node):
    node.configure(TWO_TYPES + "max_lease_time = 0.05\n").start("dead", "--board", A).end()
    follow(node, complaint(node, "leases", "warning", "dead has no process left"))
    node.start("late", "--request", "DCP=1")
    wait_until(lambda: complaints(node, "leases"))
    follow(node, complaint(node, "leases", "warning", "late is past its time limit"))


@pytest.mark.parametrize("start_timeout", [0, 600])
def test_a_lease_that_stays_releasing(node, start_timeout):
    job = node.configure(start_timeout=start_timeout).cgroup("job")
    tenant = node.tenant(job)
    node.ok("pre-start", "--container", "c0", "--cgroup", job, "--board", A)
    node.ok("post-complete", "--container", "c0")
    assert errors(node) == []
    if start_timeout:
        assert complaints(node, "leases") == []
        return
    finding = complaint(node, "leases", "warning", "c0 has been releasing")
    assert str(job) in finding["remedy"]
    tenant.end()
    follow(node, finding)


def test_a_lease_that_is_being_programmed_is_left_alone(node):
    rig = Rig(node, start_timeout=0)
    rig.set("hold-program")
    node.spawn("pre-start", "--container", "c0", "--board", "A", "--ip", "X")
    rig.held_tool("A")
    assert complaints(node, "leases") == errors(node) == []
    rig.clear("hold-program")


@pytest.mark.parametrize("repair", [["reacquire", "--container", "c0"], ["bootstrap"]])
def test_a_wiped_fence_is_reported_and_restored(node, repair):
    job = node.configure().cgroup("job")
    tenant = node.tenant(job)
    node.ok("pre-start", "--container", "c0", "--cgroup", job, "--board", A)
    node.start("other")
    assert complaints(node, "fences") == []
    wipe(job)
    assert open_to(node, tenant) == BOARDS
    complaint(node, "fences", "error", "lease c0", BOARDS[1])
    node.ok(*repair)
    assert open_to(node, tenant) == [A]
    assert complaints(node, "fences") == []


def test_a_wiped_guard_is_reported_and_restored(node):
    guarded = node.cgroup("guarded")
    node.configure(guard=guarded).ok("bootstrap")
    assert complaints(node, "guards") == []
    wipe(guarded)
    follow(node, complaint(node, "guards", "error", guarded))
    assert open_to(node, node.tenant(guarded)) == []
    holder = node.tenant(node.cgroup("guarded/login"))
    node.ok("pre-start", "--container", "c0", "--pid", holder.pid, "--board", A)
    assert errors(node) == []


def test_a_guard_that_comes_late(node):
    node.configure(guard=node.cgroups / "late").ok("bootstrap")
    complaint(node, "guards", "warning", "does not exist")
    node.cgroup("late")
    follow(node, complaint(node, "guards", "warning", "not guarded yet"))


def test_cgroup_parent_beneath_a_guard(node):
    node.configure(guard=node.cgroups).ok("bootstrap")
    assert [(f["level"], "cgroup_parent" in f["message"]) for f in complaints(node, "guards")] == (
        [("warning", True)] if VIEW == "v1" else [])


@pytest.mark.parametrize("engine", ["docker", "libpod_parent", "system.slice/docker-1f.scope",
                                    "machine.slice/libpod-1f.scope"])
def test_a_guard_above_a_container_engine(node, engine):
    top = CGROUPS / engine.split("/")[0]  # the sandbox's own
    (CGROUPS / engine).mkdir(parents=True)
    try:
        node.configure(guard=top).ok("bootstrap")
        finding = complaint(node, "guards", "warning", CGROUPS / engine, "fails to start")
        node.configure(guard=node.cgroup("logins/docker").parent)
        follow(node, finding)
    finally:
        for path in dict.fromkeys([CGROUPS / engine, top]):
            path.rmdir()


def test_boards_that_logins_can_open(node):
    device = node.device("120:0")
    types = f"[type.T]\nplugin = sim\nallowed = {device}\n"
    complaint(node.configure(types), "logins", "warning", device, "0666")
    assert complaints(node.configure(types, guard=node.cgroup("guarded")), "logins") == []
    device.chmod(0o660)
    assert complaints(node.configure(types), "logins") == []
    os.chown(device, 0, 44)
    complaint(node, "logins", "warning", "0:44")


def test_memory_that_no_scrub_wipes(node):
    types = "[type.T]\nplugin = sim\nallowed = 120:0\n"
    assert "scrub_ip" in complaint(node.configure(types), "scrub", "warning", "memory")["remedy"]
    finding = complaint(node.configure(types + "scrub_ip = wipe\n"), "scrub", "error", "wipe")
    (node.dir / "design.bin").write_text("bits")
    follow(node, {**finding, "remedy": finding["remedy"].replace("FILE", f"{node.dir}/design.bin")})
    node.configure(types + "scrub_ip = wipe\nscrub = never\n")
    complaint(node, "scrub", "warning", "never")


def test_directories_and_sums(node):
    node.configure().repository.rmdir()
    complaint(node, "repositories", "error", node.repository)
    (node.repository / "mcp").mkdir(parents=True)
    (node.repository / "mcp/SHA256SUMS").write_text("<html>\n")
    complaint(node, "repositories", "error", "mcp/SHA256SUMS")
    (node.repository / "mcp/SHA256SUMS").write_text("0" * 64 + "  Y.bin\n")
    assert complaints(node, "repositories") == []
    (node.repository / "mcp/X.bin").write_text("bits")
    complaint(node, "repositories", "warning", "X.bin")


def test_keys_and_signatures(node):
    def openssl(*words):
        subprocess.run(["openssl", *words], cwd=node.dir, check=True)

    sums = node.repository / "SHA256SUMS"
    node.configure(ip_trusted_keys=node.dir / "public").add_ip("X")
    (node.dir / "public").write_text("no key")
    complaint(node, "repositories", "error", "holds no public key")
    openssl("genpkey", "-algorithm", "ed25519", "-out", "private")
    openssl("pkey", "-in", "private", "-pubout", "-out", "public")
    complaint(node, "repositories", "error", "X.bin has no signature")
    sums.write_text(hashlib.sha256(b"X bits").hexdigest() + "  X.bin\n")
    complaint(node, "repositories", "error", "SHA256SUMS has no signature")
    openssl("pkeyutl", "-sign", "-rawin", "-inkey", "private", "-in", sums, "-out", f"{sums}.sig")
    assert complaints(node, "repositories") == []
    sums.write_text("0" * 64 + "  X.bin\n")
    complaint(node, "repositories", "error", "have changed")


def test_servers_and_credentials(node):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=node.repository)
    credentials = node.dir / "credentials"
    credentials.write_text("token = hush-hush\n")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        node.configure("[type.T]\nplugin = sim\nallowed = 120:0\nscrub_ip = wipe\n",
                       ip_repository=address, ip_credentials=credentials)
        assert "chmod 600" in complaint(node, "repositories", "error", credentials)["remedy"]
        credentials.chmod(0o600)
        assert complaints(node, "repositories") == []
        complaint(node, "scrub", "error", "wipe")
        node.add_ip("wipe")
        assert complaints(node, "scrub") == [] and not node.state.exists()
        server.shutdown()
    [finding] = errors(node)
    assert address in finding["message"] and "hush" not in str(finding)


def test_room_for_the_cache(node):
    node.configure().state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m,mode=755", "tmpfs", node.state],
                   check=True)
    try:
        complaint(node, "cache", "warning", "2 MiB")
        assert complaints(node.configure(max_image_size="1M"), "cache") == []
        (node.state / "filler").write_bytes(bytes(2 << 20))
        complaint(node, "cache", "error", "full")
    finally:
        subprocess.run(["umount", node.state], check=True)


@pytest.mark.parametrize("owner, group, mode, level", [
    (0, 61000, 0o4755, "error"), (0, 61000, 0o4770, "error"), (61101, 61000, 0o750, "error"),
    (0, 61000, 0o750, "warning"), (0, 0, 0o4750, "warning")])
def test_the_entry_point(shared_node, owner, group, mode, level):
    assert complaints(shared_node.configure(), "entry-point") == []
    os.chown(HELPER, owner, group)
    HELPER.chmod(mode)
    try:
        remedy = complaint(shared_node, "entry-point", level, HELPER)["remedy"]
        for command in remedy.removeprefix("run ").split(" && "):
            subprocess.run(command.split(), check=True)
        assert complaints(shared_node, "entry-point") == []
        shared_node.ok("bootstrap", **as_user("tenant1"))
    finally:
        os.chown(HELPER, 0, 0)
        HELPER.chmod(0o4750)


def test_without_root_it_says_what_it_left_out(shared_node):
    node, credentials = shared_node, shared_node.dir / "credentials"
    credentials.touch(0o600)
    node.configure(guard=node.cgroup("guarded"), ip_credentials=credentials).add_ip("X")
    node.start("c0", "--board", A, "--ip", "X")
    findings = examine(node, **as_user("outsider"))
    assert {f["check"] for f in findings if "left out" in f["message"]} == {
        "fences", "guards", "repositories"}
    assert [f for f in findings if f["level"] == "error"] == []
    node.ok("drain", BOARDS[1])
    assert "drained" in complaints(node, "boards", **as_user("outsider"))[0]["message"]


@pytest.mark.skipif(VIEW != "v2", reason="device programs are cgroup v2's")
@pytest.mark.parametrize("answer, option", [("ENOSYS", "CONFIG_BPF_SYSCALL"),
                                            ("EINVAL:when=2+", "CONFIG_CGROUP_BPF")])
def test_a_kernel_that_cannot_fence_is_named_with_its_missing_option(node, answer, option):
    """strace answers bpf(2) as such a kernel does."""
    done = subprocess.run(["strace", "-f", "-o", "/dev/null", "-e", f"inject=bpf:error={answer}",
                           *node.configure().argv("--json", "doctor")], capture_output=True,
                          env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    assert any(f["level"] == "error" and option in f["remedy"]
               for f in json.loads(done.stdout)["findings"])


def test_a_kernel_with_no_devices_controller_is_named_with_its_missing_option(node):
    done = subprocess.run(["unshare", "--mount", "sh", "-c",
                           'mount -t tmpfs none /sys/fs/cgroup; exec "$@"', "-",
                           *node.configure().argv("--json", "doctor")], capture_output=True)
    assert any(f["level"] == "error" and "CONFIG_CGROUP_DEVICE" in f["remedy"]
               for f in json.loads(done.stdout)["findings"])
