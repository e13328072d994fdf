"""The wrapper in the runtime's place: requests, configuration, errors, what passes through."""

import hashlib
import json
import os
import shutil
import socket

import pytest
from runtimes.bundles import ALLOW_ALL, WRAPPER, call, output
from runtimes.rootfs import BOARDS

SHOW = ("sh", "-c", "echo $FPGALEASE_BOARDS/$FPGALEASE_IP")


@pytest.mark.parametrize("annotation, env, allowed, expected", [
    (None, ["FPGALEASE_REQUEST=DCP=2:GEMM"], True, "122:0,122:1/GEMM"),
    (None, ["FPGALEASE_REQUEST=DCP=1", "REQUESTED_FPGA_IP_ID=GEMM"], True, "122:0/GEMM"),
    (None, ["REQUESTED_FPGA_IP_ID=not an id"], True, "/"),
    ("MCP=1", ["FPGALEASE_REQUEST=DCP=1"], True, "120:0/LZO"),
    ("", ["FPGALEASE_REQUEST=DCP=1"], True, "/"),
    (None, ["FPGALEASE_REQUEST=DCP=1"], False, "/"),
    ("MCP=1", ["REQUESTED_FPGA_IP_ID=GEMM", "FPGALEASE_WAIT=x"], False, "120:0/LZO"),
])
def test_where_the_request_comes_from(runc, annotation, env, allowed, expected):
    runc.configure(oci=f"allow_env = {allowed}")
    annotations = {} if annotation is None else {"fpgalease.request": annotation}
    done = runc.run(*SHOW, env=env, annotations=annotations)
    assert output(done).strip() == expected
    assert ("allow_env" in done.stderr) == (not allowed and not annotation)


def test_annotations_tag_the_lease(runc, node):
    tags = {"fpgalease.tag.commit": "3f2a91c", "fpgalease.tag.silenced": "", "other.tag.x": "y"}
    done = runc.run("sh", "-c", "echo $FPGALEASE_IP_SHA256", request="MCP=1:GEMM", annotations=tags)
    [end] = [event for event in node.ok("history", "--tag", "commit=3f2a91c")["events"]
             if event["reason"]]
    assert end["tags"] == {"commit": "3f2a91c"} and end["sha256"] == output(done).strip()
    bad = runc.run("true", request="MCP=1", annotations={"fpgalease.tag.a b": "c"})
    assert bad.returncode == 64 and "no valid key" in bad.stderr


@pytest.mark.parametrize("ask", [
    lambda ip: {"request": f"MCP=1:{ip}"},
    lambda ip: {"env": [f"FPGALEASE_REQUEST=MCP=1:{ip}"]},
    lambda ip: {"request": "MCP=1", "env": [f"REQUESTED_FPGA_IP_ID={ip}"]},
], ids=["annotation", "FPGALEASE_REQUEST", "REQUESTED_FPGA_IP_ID"])
def test_a_request_can_pin_its_image(runc, node, ask):
    name, digest = "G" * 128, hashlib.sha256(b"build").hexdigest()
    node.add_ip(name, content=b"build")
    assert output(runc.run(*SHOW, **ask(f"{name}@sha256:{digest}"))).strip().endswith(f"/{name}")
    assert runc.run("true", **ask(f"{name}@sha256:{digest[:-4]}0000")).returncode == 65


@pytest.mark.parametrize("request_, status, reason", [
    ("MCP=x", 64, "TYPE=N"), ("GPU=1", 69, "no boards of type GPU"), ("MCP=1:NONE", 69, "NONE"),
    ('MCP="\n\x1b[2J', 64, "TYPE=N"),
])
def test_error_reaches_the_engines_log(runc, node, request_, status, reason):
    bundle, log = runc.bundle(request=request_), node.dir / "log"
    before = (bundle / "config.json").read_bytes()
    done = runc.call("--log", log, "--log-format", "json", "create", "-b", bundle, "a")
    entry = json.loads(log.read_text())
    assert done.returncode == status and entry["level"] == "error"
    assert reason in entry["msg"] and entry["msg"] == done.stderr.strip()
    assert entry["msg"].isprintable()
    runc.call(f"--log={log}", "create", "-b", bundle, "a")
    assert ' level=error msg="fpgalease: ' in log.read_text().splitlines()[1]
    assert (bundle / "config.json").read_bytes() == before


def test_unknown_fields_owner_and_mode_are_kept(runc):
    config = runc.bundle("true", request="MCP=1") / "config.json"
    unknown = ('{"huge":123456789012345678901234567890,"low":-9223372036854775809,'
               '"most":18446744073709551615,"exact":0.10000000000000000001,"none":null}')
    config.write_text(config.read_text().replace('"linux": {', f'"linux": {{"future":{unknown},'))
    os.chown(config, 12, 34)
    config.chmod(0o640)
    runc.ok("run", "-b", config.parent, "a")
    assert unknown in config.read_text() and "fpga-120-0" in config.read_text()
    st = config.stat()
    assert (st.st_uid, st.st_gid, st.st_mode & 0o777) == (12, 34, 0o640)


@pytest.mark.parametrize("text, reason", [
    ('{"process": ', "not usable JSON"), ('{"Hooks": {}}', 'write "hooks"'),
    (" " * (17 << 20), "larger than 16 MiB"), (None, "cannot open"),
], ids=["cut", "case", "large", "missing"])
def test_bad_spec_is_refused(runc, node, text, reason):
    if text:
        (node.dir / "config.json").write_text(text)
    done = runc.call("create", "-b", node.dir, "a")
    assert done.returncode == 64 and reason in done.stderr and "config.json" in done.stderr


def test_spec_that_cannot_be_replaced_holds_nothing(runc, node):
    bundle = runc.bundle(request="MCP=1")
    (bundle / "config.json.fpgalease").mkdir()
    done = runc.call("create", "-b", bundle, "a")
    assert done.returncode == 74 and "writable" in done.stderr
    assert not node.leases()


def test_cruns_own_option_for_the_spec(runc, node, require):
    require("crun")
    runc.program = "/usr/bin/crun"
    runc.configure()
    bundle = runc.bundle("probe", request="MCP=1", rules=[ALLOW_ALL])
    (bundle / "config.json").rename(node.dir / "other.json")
    said = runc.ok("run", f"--bun={bundle}", "-fother.json", "a", cwd=node.dir)
    assert said.split() == ["120:0"]


def test_descriptors_pass_through(runtime, node):
    (node.dir / "extra").write_text("third\n")
    bundle = runtime.bundle("sh", "-c", "cat; cat <&3; echo error >&2", request="MCP=1")
    done = call("sh", "-c", f'exec "$@" 3<{node.dir}/extra', "sh",
                *runtime.argv("run", "--preserve-fds", 1, "-b", bundle, "a"), input="first\n")
    assert (done.stdout, done.stderr) == ("first\nthird\n", "error\n")


def test_activated_socket_passes_through(runc):
    bundle = runc.bundle("sh", "-c", "echo $LISTEN_FDS >&3")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        output(call("sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0', "sh",
                    *runc.argv("run", "-b", bundle, "a"), stdin=theirs))
        assert ours.recv(10) == b"1\n"


@pytest.mark.parametrize("words", [["--version"], ["list"], ["state", "nobody"],
                                   ["create", "--help"], ["create"]], ids=" ".join)
def test_other_calls_are_the_runtimes(runtime, words):
    ours, theirs = runtime.call(*words), call(runtime.program, "--root", runtime.root, *words)
    assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)


def test_disabled_node_refuses_requests_and_touches_nothing_else(runc, node):
    runc.configure(enabled="false")
    done = runc.run("true", request="MCP=1")
    assert done.returncode == 69 and "disabled" in done.stderr
    for request in (None, "MCP=0"):
        bundle = runc.bundle("probe", rules=[ALLOW_ALL], request=request)
        before = (bundle / "config.json").read_bytes()
        assert runc.ok("run", "-b", bundle, "a").split() == BOARDS
        assert (bundle / "config.json").read_bytes() == before
    runc.ok("delete", "--force", "a")
    assert not node.state.exists()


def test_without_configuration_nothing_starts_but_all_can_end(runtime, node):
    runtime.start("a", request="MCP=2")
    node.config.unlink()
    done = runtime.run("true")
    assert done.returncode == 78 and "node-resource.ini" in done.stderr
    assert runtime.state("a")["status"] == "running"
    runtime.ok("delete", "--force", "a")
    runtime.configure()
    output(runtime.run("true", request="MCP=2"))


def test_configuration_named_by_the_environment_reaches_the_hook(runc, node):
    node.config.rename(node.dir / "other.ini")
    said = runc.ok("run", "-b", runc.bundle("probe", request="MCP=1"), "a", cwd=node.dir,
                   env={"FPGALEASE_CONFIG": "other.ini"})
    assert said.split() == ["120:0"]


@pytest.mark.parametrize("how", ["name", "copy", "script"])
def test_wrapper_that_names_itself_stops(runc, node, how):
    runc.program = "fpgalease-runtime" if how == "name" else node.dir / "again"
    if how == "copy":
        shutil.copy(WRAPPER, runc.program)
    if how == "script":
        runc.program.write_text(f'#!/bin/sh\nexec {WRAPPER} "$@"\n')
        runc.program.chmod(0o755)
    runc.configure()
    done = runc.call("list")
    assert done.returncode == 78 and "leads back" in done.stderr
    assert runc.run("true", request="MCP=1").returncode != 0
    assert not node.leases()


def test_wrapper_installed_as_runc_finds_the_real_one(runc, node):
    node.configure()
    (node.dir / "runc").symlink_to(WRAPPER)
    done = call(node.dir / "runc", "--version", env={"PATH": f"{node.dir}:/usr/bin"})
    assert output(done).startswith("runc version")


def test_missing_or_replaceable_runtime_is_refused(runc, node):
    runc.program = node.dir / "runtime"
    runc.configure()
    assert "cannot find" in runc.call("list").stderr
    runc.program.write_text("#!/bin/sh\n")
    runc.program.chmod(0o777)
    assert runc.call("list").returncode == 78


def test_rootless_container_is_refused(runc):
    done = runc.call("run", "-b", runc.bundle("true"), "a", user=65534)
    assert done.returncode == 70 and "as root" in done.stderr


@pytest.mark.parametrize("verb", ["run", "delete"])
def test_rootless_podmans_user_namespace_gets_the_same_refusal(runc, verb):
    argv = runc.argv(verb, *(["-b", runc.bundle("true")] if verb == "run" else []), "a")
    done = call("unshare", "--map-root-user", *argv, user=65534)
    if done.stderr.startswith("unshare:"):
        pytest.skip("this host gives users no user namespaces")
    assert done.returncode == 70 and "as root" in done.stderr


@pytest.mark.parametrize("words, state", [
    ([], "{}"), (["poststart", "x"], "{}"), (["fence", "/r"], ""), (["fence", "/r"], "{}"),
    (["fence", "/r"], '{"id": "a", "bundle": "/b"}'),
])
def test_hook_with_bad_input_fails(node, words, state):
    assert call(WRAPPER, "hook", *words, input=state).returncode == 64


def test_hook_never_fences_the_runtimes_own_cgroup(node):
    cgroup = node.cgroup("shared")
    tenant = node.tenant(cgroup)
    done = call(WRAPPER, "hook", "fence", "/r",
                input=json.dumps({"id": "a", "bundle": "/b", "pid": tenant.pid}),
                preexec_fn=lambda: (cgroup / "cgroup.procs").write_text("0"))
    assert done.returncode == 70 and "no cgroup of its own" in done.stderr
    assert tenant.can_open(node.device("120:0"))


def test_a_container_chooses_by_label_and_has_the_console_under_every_path(runc, node):
    link = node.dir / "dev/serial/by-id/usb-board"
    link.parent.mkdir(parents=True)
    node.device("123:7").rename(node.dir / "dev/ttyUSB7")
    link.symlink_to("../../ttyUSB7")
    runc.configure(oci=f"[board.122:1]\nlabels = pmod=eth, camera\nconsole = {link}")
    script = f"echo $FPGALEASE_BOARDS; cat $FPGALEASE_CONSOLE {link.resolve()} 2>&1 || true"
    said = output(runc.run("sh", "-c", script, request="DCP=1",
                           annotations={"fpgalease.where": "pmod=eth, camera"}))
    assert said.startswith("122:1\n") and said.count("No such device or address") == 2
