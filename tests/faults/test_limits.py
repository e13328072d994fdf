"""Oversized input is refused within a cap on memory and processor time, and costs nothing else."""

import os
import resource
import sqlite3
import subprocess
from contextlib import closing

import pytest
from faults.world import World
from supply.images import sums
from supply.web import Web, openssl
from support.paths import PREFIX
from support.rig import Rig, assert_untouched

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30
REQUEST = ["pre-start", "--container", "big", "--request", "MCP=1:X"]


def cap(memory=64 * MB):
    resource.setrlimit(resource.RLIMIT_DATA, (memory,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


def refusal(node, code, *arguments):
    message = node.fails(code, *arguments, preexec_fn=cap)["message"]
    assert "memory" not in message and len(message) < 2000
    return message


def many(pattern, count):
    return "".join(pattern.format(number) for number in range(count))


@pytest.mark.parametrize("text, limit", [
    (None, "1 MiB"),
    (many("[type.T{}]\nplugin = sim\n", 30_000), "64"),
    ("[type.T]\nplugin = sim\n" + many("k{} = v\n", 60_000), "64"),
    ("[type.T]\nplugin = sim\nallowed = " + many("123:{} ", 80_000), "1024"),
], ids=["bytes", "types", "keys", "boards"])
def test_configuration(node, text, limit):
    world = World(node).occupied()
    sound = node.config.read_text()
    if text:
        node.config.write_text(sound + text)
    else:
        os.truncate(node.config, 4 * GB)
    assert limit in refusal(node, "config", *REQUEST).replace(",", "").split(".ini", 1)[1]
    node.config.write_text(sound)
    world.check()


@pytest.mark.parametrize("code, arguments", [
    ("usage", ["--request", "MCP=1"] * 20_000),
    ("usage", ["--request", "MCP=1," * 20_000]),
    ("usage", ["--request", "MCP=" + "9" * 100]),
    ("unavailable", ["--request", "MCP=1000"]),
    ("usage", ["--ip", "X" * 100_000]),
    ("usage", ["--user", "u" * 100_000]),
    ("usage", ["--cgroup", "/a" * 50_000]),
], ids=["flags", "parts", "digits", "boards", "ip", "user", "cgroup"])
def test_requests(node, code, arguments):
    world = World(node)
    refusal(node, code, "pre-start", "--container", "big", *arguments)
    assert_untouched(node)
    world.serve_next()


def test_sums_in_a_directory(node):
    World(node)
    (node.repository / "SHA256SUMS").touch()
    os.truncate(node.repository / "SHA256SUMS", 4 * GB)
    assert "SHA256SUMS" in refusal(node, "bad-image", *REQUEST)
    assert_untouched(node)


def endless(handler):
    handler.begin(200, Connection="close")
    while True:
        handler.wfile.write(b"0" * 64 + b"  other.bin\n" * 4096)


def test_sums_that_a_server_never_ends(node):
    web = Web()
    web.files["X.bin"] = b"bits"
    web.scripts["SHA256SUMS"] = [endless] * 20
    World(node, ip_repository=web.url)
    assert "SHA256SUMS" in refusal(node, "bad-image", *REQUEST)
    assert_untouched(node)
    web.stop()


@pytest.mark.parametrize("verb, script", [
    ("program", "head -c 200000000 /dev/zero | tr '\\0' e >&2; exit 1"),
    ("program", "exec yes"),
    ("loaded", "head -c 200000000 /dev/zero | tr '\\0' X"),
], ids=["errors", "endless", "identity"])
def test_vendor_output(node, verb, script):
    rig = Rig(node, "A", keys="program_timeout = 2" * ("yes" in script))
    rig.set("tool", f'#!/bin/sh\n[ "$1" = {verb} ] || exit 0\n{script}\n')
    refusal(node, "vendor", *REQUEST)
    assert_untouched(node)
    assert Rig(node, "A").cycle("--request", "MCP=1:X")["ip"] == "X"


@pytest.mark.parametrize("limit, make, words", [
    (4096, lambda count: ["--json"] * (count - 6), "more than 4096 arguments"),
    (2048, lambda count: ["--request=MCP=0"] * (count - 1), "2048 flags"),
    (16384, lambda count: ["--request", "MCP=1".ljust(count - len("request"))], "16384 bytes"),
    (1024, lambda count: ["--request", ",".join(["MCP=0"] * count)], "more than 1024 parts"),
], ids=["words", "flags", "bytes", "parts"])
def test_a_request_is_refused_just_past_each_limit(node, limit, make, words):
    """The counts allow for the words and the flag that every call here has."""
    World(node)
    command = ["pre-start", "--container", "big"]
    assert words in refusal(node, "usage", *command, *make(limit + 1))
    assert_untouched(node)
    assert words not in node.run("--json", *command, *make(limit), preexec_fn=cap).stderr


def test_cgroups_of_one_lease(node):
    world = World(node)
    tenant = node.tenant(node.cgroup("job0"))
    node.ok(*REQUEST, "--cgroup", node.cgroup("job0"))
    # A call for each would take most of a minute.
    with closing(sqlite3.connect(node.state / "store.db")) as store, store:
        for number in range(1, 1023):
            path = node.cgroup(f"job{number}")
            store.execute("INSERT INTO cgroups SELECT lease, ?, ?, view, origin, position + ? "
                          "FROM cgroups WHERE path LIKE '%/job0'",
                          (str(path), path.stat().st_ino, number))
    node.ok(*REQUEST, "--cgroup", node.cgroup("last"), preexec_fn=cap)
    one_more = [*REQUEST, "--cgroup", node.cgroup("more")]
    assert "1024 cgroups" in refusal(node, "refused", *one_more)
    assert world.opens(tenant) == node.leases()["big"]["boards"] == ["A"]
    node.cgroup("job1").rmdir()
    node.ok(*one_more, preexec_fn=cap)


def test_credentials(node):
    web, path = Web(), node.dir / "credentials"
    web.files["X.bin"] = b"bits"
    World(node, ip_repository=web.url, ip_credentials=path)
    path.touch(0o600)
    for text, words in [
        ("token = t\n".ljust(256 * KB + 1, "\n"), "256 KiB"),
        (many("[http://h{}.test]\ntoken = t\n", 1025), "1024 sections"),
        ("token = " + "t" * 16385, "16384 bytes"),
    ]:
        path.write_text(text)
        assert words in refusal(node, "config", *REQUEST)
    os.truncate(path, 4 * GB)
    assert "256 KiB" in refusal(node, "config", *REQUEST)
    assert not web.log
    path.write_text("token = t\n".ljust(256 * KB, "\n"))
    node.ok(*REQUEST)
    web.stop()


@pytest.mark.parametrize("name, limit, code, words", [
    ("key.pub", 256 * KB, "config", "key.pub is larger than 256 KiB"),
    ("repository/SHA256SUMS.sig", 16 * KB, "bad-image", "SHA256SUMS.sig is too large"),
], ids=["key", "signature"])
def test_keys_and_signatures(node, name, limit, code, words):
    key, listing, path = node.dir / "key", node.repository / "SHA256SUMS", node.dir / name
    World(node, ip_trusted_keys=f"{key}.pub")
    listing.write_bytes(sums({"X.bin": b"X bits"}))
    openssl("genpkey", "-algorithm", "ed25519", "-out", key)
    openssl("pkey", "-in", key, "-pubout", "-out", f"{key}.pub")
    openssl("pkeyutl", "-sign", "-rawin", "-inkey", key, "-in", listing, "-out", f"{key}.sig")
    openssl("base64", "-in", f"{key}.sig", "-out", f"{listing}.sig")
    full = path.read_text().ljust(limit, "\n")
    for size in (limit + 1, 4 * GB):
        os.truncate(path, size)
        assert words in refusal(node, code, *REQUEST)
    assert_untouched(node)
    path.write_text(full)
    node.ok(*REQUEST, preexec_fn=cap)


def test_a_signature_that_a_server_never_ends(node):
    web = Web()
    web.files.update({"X.bin": b"bits", "SHA256SUMS": sums({"X.bin": b"bits"})})
    web.scripts["SHA256SUMS.sig"] = [endless] * 20
    (node.dir / "key.pub").touch()
    World(node, ip_repository=web.url, ip_trusted_keys=node.dir / "key.pub")
    assert "SHA256SUMS.sig is larger than 16384" in refusal(node, "bad-image", *REQUEST)
    assert_untouched(node)
    web.stop()


DOCUMENTS = {"spec": "config.json", "state": "the container's state"}


def oci_world(node):
    """The wrapper goes around a runtime that does nothing."""
    return World(node, keys="[oci]\nruntime = /bin/true")


def offer(node, use, value, memory=64 * MB):
    """Gives the wrapper a document with `value` in it, or for None one of 4 GB."""
    path = node.dir / "config.json"
    path.write_text(f'{{"big":{value},"pid":1,"id":"big","bundle":"/","process":{{}},'
                    '"annotations":{"fpgalease.request":"MCP=1:X"}}')
    if value is None:
        os.truncate(path, 4 * GB)
    words = {"spec": ["--root", node.dir / "root", "run", "--bundle", node.dir, "big"],
             "state": ["hook", "poststop", "A"]}[use]
    with open(path) as state:
        return subprocess.run(
            [PREFIX / "bin/fpgalease-runtime", *words], env={"FPGALEASE_CONFIG": node.config},
            stdin=state, preexec_fn=lambda: cap(memory), capture_output=True, text=True,
            timeout=120)


@pytest.mark.parametrize("use", DOCUMENTS)
@pytest.mark.parametrize("make, reason", [
    (lambda: None, "larger than 16 MiB"),
    (lambda: "[" + "{}," * (5 * MB) + "0]", "more than 250000 values"),
    (lambda: "[" * 1000, "too deep"),
], ids=["bytes", "values", "levels"])
def test_oci_input(node, use, make, reason):
    world = oci_world(node)
    done = offer(node, use, make())
    assert done.returncode == 64 and DOCUMENTS[use] in done.stderr and reason in done.stderr
    assert_untouched(node)
    world.serve_next()


@pytest.mark.parametrize("use", DOCUMENTS)
@pytest.mark.parametrize("make", [
    lambda: '"' + "x" * (16 * MB - 200) + '"',
    lambda: "9" * (16 * MB - 200),
    lambda: "{" + many('"{:060}":0,', 249_000) + '"":0}',
    lambda: "[" + "{}," * 124_000 + "0]",
    lambda: "[" + ('{"":' * 100 + "0" + "}" * 100 + ",") * 2_470 + "0]",
], ids=["string", "number", "keys", "objects", "nested"])
def test_the_costliest_oci_input_within_the_limits(node, use, make):
    """It is kept whole, or refused for want of memory. The documented 320 MiB are enough."""
    oci_world(node)
    value = make()
    for memory in (24, 44, 64, 320):
        done = offer(node, use, value, memory * MB)
        if done.returncode:
            assert (done.returncode, memory < 320) == (70, True), done.stderr
            assert f"{DOCUMENTS[use]} may take" in done.stderr
        whole = value in (node.dir / "config.json").read_text()
        assert whole
        assert_untouched(node)
