"""Oversized input is refused within a cap on memory and processor time, and costs nothing else."""

import os
import resource

import pytest
from faults.world import World
from supply.web import Web
from support.rig import Rig, assert_untouched

GB = 1 << 30
REQUEST = ["pre-start", "--container", "big", "--request", "MCP=1:X"]


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (64 << 20,) * 2)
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


def test_sums_that_a_server_never_ends(node):
    def endless(handler):
        handler.begin(200, Connection="close")
        while True:
            handler.wfile.write(b"0" * 64 + b"  other.bin\n" * 4096)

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
