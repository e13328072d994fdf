"""init: what it prints must load, and lease a board."""

import configparser
import os
import re
import shutil
import socket
import subprocess

import pytest
from support.node import Node
from support.paths import CGROUPS, PROGRAMS, SOURCE, VIEW
from support.users import HELPER, as_user
from vendors.xrt.alveo import SHELL, Alveos

SAMPLE = (SOURCE / "etc/node-resource.ini").read_bytes()
OLD_SAMPLE = (SOURCE / "tests/core/samples/node-resource-0.1.1.ini").read_bytes()


class Plugins:
    """A plugin_dir with copies of listed_plugin.c."""

    def __init__(self, node):
        self.node, self.dir = node, node.dir / "plugins"
        self.dir.mkdir()
        node.configure("", plugin_dir=self.dir)

    def add(self, name, *boards, tool=None):
        shutil.copy(PROGRAMS / "listed.so", self.dir / f"{name}.so")
        (self.dir / f"{name}.boards").write_text("".join(f"{board}\0" for board in boards))
        if tool:
            (self.dir / f"{name}.tool").write_text(tool)


@pytest.fixture
def plugins(node):
    return Plugins(node)


def adopt(node):
    """Saves what init prints, and gives it with the boards of each type."""
    text = node.ok("init")["config"]
    node.config.write_text(text)
    types = {}
    for board in node.ok("bootstrap")["boards"]:
        types.setdefault(board["type"], []).append(board["id"])
    return text, types


def sections(text):
    parser = configparser.ConfigParser()
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def switch_on(text):
    return re.sub(r"^;(?!scrub_ip|ip_repository|guard)", "", text, flags=re.M)


def test_it_needs_no_file_and_writes_none(node):
    done = node.run("init")
    assert (done.returncode, done.stderr) == (0, "")
    assert sections(done.stdout) == {"fpga": {"enabled": "true"}}
    assert "failed" not in done.stdout
    assert [path.name for path in node.dir.iterdir()] == ["repository"]


def test_a_broken_file_is_ignored(node):
    node.config.write_text("[fpga]\nenabeld = true\n")
    done = node.run("init")
    assert done.returncode == 0 and "enabeld" in done.stderr
    assert sections(done.stdout) == {"fpga": {"enabled": "true"}}


def test_the_sim_example_works(node):
    node.configure("").add_ip("X")
    node.config.write_text(switch_on(node.ok("init")["config"]))
    assert node.ok("doctor")["healthy"]
    tenant = node.start("c0", "--request", "SIM=1:X")
    assert tenant.can_open(tenant.lease["boards"][0]["devices"][0]["path"])
    assert node.ok("doctor")["healthy"]


def test_the_command_template_works_once_filled_in(node):
    text = re.sub(r"(?m)^#(?! )", "", node.configure("").ok("init")["config"])
    tools = {"load": 'cp "$2" "$1.ip"', "which": 'cat "$1.ip" || true', "wipe": 'rm -f "$1.ip"'}
    for name, script in tools.items():
        (node.dir / f"lab-{name}").write_text(f"#!/bin/sh\n{script}\n")
        (node.dir / f"lab-{name}").chmod(0o755)
    for minor in range(2):
        text = text.replace(f"/dev/lab{minor}", str(node.device(f"120:{minor}")))
    node.config.write_text(text.replace("/usr/local/bin", str(node.dir)))
    node.add_ip("GEMM", content=b"GEMM")
    assert node.ok("doctor")["healthy"]
    tenant = node.start("c0", "--request", "LAB=1:GEMM")
    assert [tenant.can_open(node.device(f"120:{minor}")) for minor in range(2)] == [True, False]


@pytest.fixture
def unconfigured(scratch):
    """No teardown runs on this one, since the file that init writes has the default state_dir."""
    node = Node(scratch)
    node.config = scratch / "etc/fpgalease/node-resource.ini"
    yield node
    node.cgroups.rmdir()


@pytest.mark.parametrize("present", [None, SAMPLE, OLD_SAMPLE], ids=["none", "sample", "0.1.1"])
def test_write_replaces_nothing_or_the_sample(unconfigured, present):
    node = unconfigured
    if present:
        node.config.parent.mkdir(parents=True)
        node.config.write_bytes(present)
    result = node.ok("init", "--write", umask=0o077)
    assert result["path"] == str(node.config) and node.config.read_text() == result["config"]
    assert sections(result["config"])["fpga"]["enabled"] == "true"
    assert [path.stat().st_mode & 0o777 for path in (node.config, node.config.parent)] == [
        0o644, 0o755]
    assert list(node.config.parent.iterdir()) == [node.config]
    node.fails("refused", "init", "--write")


@pytest.mark.parametrize("text", [
    SAMPLE + b"# ours\n", SAMPLE.replace(b"enabled = false", b"enabled = true "), SAMPLE + b"\0x",
    OLD_SAMPLE.replace(b";guard", b"guard"), b"[fpga]\nenabeld = true\n", b"",
], ids=range(6))
def test_write_keeps_an_edited_file(unconfigured, text):
    node = unconfigured
    node.config.parent.mkdir(parents=True)
    node.config.write_bytes(text)
    assert "edited" in node.fails("refused", "init", "--write")["message"]
    assert node.config.read_bytes() == text


def test_write_follows_no_link_and_uses_no_place_that_others_can_change(unconfigured):
    node = unconfigured
    node.config.parent.mkdir(parents=True)
    node.config.symlink_to(node.dir / "managed.ini")
    node.fails("refused", "init", "--write")
    node.config.unlink()
    node.config.parent.chmod(0o777)
    assert "not trusted" in node.fails("config", "init", "--write")["message"]
    assert os.listdir(node.config.parent) == [] and not (node.dir / "managed.ini").exists()


def test_write_on_a_full_disk_keeps_the_sample(unconfigured):
    node = unconfigured
    node.config.parent.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k,mode=755", "tmpfs", node.config.parent],
                   check=True)
    try:
        node.config.write_bytes(OLD_SAMPLE)
        node.fails("io", "init", "--write")
        assert [path.read_bytes() for path in node.config.parent.iterdir()] == [OLD_SAMPLE]
    finally:
        subprocess.run(["umount", node.config.parent], check=True)


def test_write_needs_root_also_through_the_helper(shared_node):
    node = shared_node
    node.config.write_bytes(SAMPLE)
    assert "sudo" in node.fails("refused", "init", "--write", **as_user("executor"))["message"]
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, theirs:
        subprocess.run([HELPER, "init", "write=true"], stdin=theirs, **as_user("executor"))
        assert b" privilege " in ours.recv(4096)
    assert node.config.read_bytes() == SAMPLE
    node.configure("")


def test_alveo_cards_are_found_and_leased(node):
    tree = Alveos(node.dir)
    tree.gpu("0000:01:00.0", 128)
    tree.card("0000:3b:00", 0)
    tree.card("0000:d8:00", 1)
    subprocess.run(["mount", "--bind", tree.sys / "bus", "/sys/bus"], check=True)
    try:
        text, types = adopt(node.configure(""))
        assert types == {SHELL: ["0000:3b:00.1", "0000:d8:00.1"]}
        assert sections(text)[f"type.{SHELL}"] == {"plugin": "xrt", "allowed": "auto"}
        assert "# Whoever holds an XRT board" in text and ";scrub_ip" in text and "DRAM" in text
        assert "type.SIM" not in text
        tenant = node.start("c0", "--request", f"{SHELL}=1")
        assert tree.open_to(tenant) == {"dri/renderD128", "dri/renderD129", "xfpga/dma.qdma.u0.0"}
    finally:
        subprocess.run(["umount", "/sys/bus"], check=True)


def test_each_plugin_and_model_is_a_type(node, plugins):
    plugins.add("one", "a 0 Big Card", "b 1 Small", "c 2 Big Card")
    plugins.add("two", "d 3 small", "e 4 ")
    node.add_ip("X")
    _, types = adopt(node)
    assert types == {"Big-Card": ["a", "c"], "Small": ["b"], "small-2": ["d"], "two": ["e"]}
    tenant = node.start("c0", "--request", "Small=1:X")
    assert [n for n in range(5) if tenant.can_open(node.device(f"120:{n}"))] == [1]


@pytest.mark.parametrize("lame, able", [("one", "two"), ("two", "one")])
def test_a_card_seen_twice_goes_to_the_plugin_that_has_its_tools(node, plugins, lame, able):
    plugins.add(lame, "alias 0 L", "own 1 L", tool="no-such-tool")
    plugins.add(able, "card 0 A", tool="sh")
    text, types = adopt(node)
    assert types == {"A": ["card"], "L": ["own"]}
    assert f"{lame} could drive it instead" in text and "no-such-tool" in text


def test_equal_plugins_offer_a_card_once(node, plugins):
    plugins.add("one", "card 0 M")
    plugins.add("two", "card 0 M")
    assert list(sections(adopt(node)[0])) == ["fpga", "type.M"]


@pytest.mark.parametrize("model", [
    "M\nuser_images = true", "M]\r[type.evil]", "M\u2028user_images = true", "M\x85count = 0",
    "M \\", "; ]]", "é" * 60, "x " * 63,
])
def test_text_from_hardware_adds_no_key(node, plugins, model):
    plugins.add("one", f"a 0 {model}")
    text, types = adopt(node)
    assert text.isascii() and list(types.values()) == [["a"]]
    assert list(sections(text).values())[1:] == [{"plugin": "one", "allowed": "auto"}]


def test_ids_that_allowed_would_misread(node, plugins):
    ids = ["a+b", "auto", "12", "121:7", "/dev/null", "plain"]
    plugins.add("one", *(f"{id} {minor} M" for minor, id in enumerate(ids)), "other 9 N")
    assert adopt(node)[1] == {"M": ids, "N": ["other"]}


def test_a_plugin_that_fails_is_named_and_stops_no_other(node, plugins):
    plugins.add("good", "a 0 M")
    plugins.add("bad")
    (plugins.dir / "bad.boards").unlink()
    (plugins.dir / "junk.so").write_text("no library")
    text, types = adopt(node)
    assert types == {"M": ["a"]}
    assert "plugin bad failed" in text and "plugin junk failed" in text


def test_boards_may_be_opened_only_while_none_is_leased(node, plugins):
    def was_idle():
        mark = plugins.dir / "one.idle"
        mark.unlink(missing_ok=True)
        node.ok("init")
        return mark.exists()

    plugins.add("one", "a 0 M")
    assert was_idle() and not node.state.exists()
    adopt(node)
    node.start("c0", "--request", "M=1")
    assert not was_idle()
    node.ok("post-complete", "--container", "c0")
    assert was_idle()


def test_it_works_without_root(shared_node):
    Plugins(shared_node).add("one", "a 0 M")
    text = shared_node.ok("init", **as_user("outsider"))["config"]
    assert "type.M" in sections(text) and "as root" in text


def test_the_present_places_are_kept(node):
    repository = node.dir / "my images; #1"
    node.configure("", ip_repository=f'"{repository}", {node.repository}')
    assert sections(node.ok("init")["config"])["fpga"] == {
        "enabled": "true", "state_dir": str(node.state), "cgroup_parent": f"{node.dir.name}/leases",
        "ip_repository": f'"{repository}", {node.repository}'}


def test_the_suggested_guard_exists_and_works(node, plugins):
    plugins.add("one", "a 0 M")
    assert ";guard = auto\n" in node.ok("init")["config"]
    jobs = CGROUPS / "slurm"
    jobs.mkdir()
    try:
        text = node.ok("init")["config"]
        assert ";guard = auto, slurm\n" in text
        assert ("On cgroup v1" in text) == (VIEW == "v1")
        node.configure("", plugin_dir=plugins.dir, cgroup_parent="slurm/leases")
        assert (";guard = auto, slurm" in node.ok("init")["config"]) == (VIEW == "v2")
        node.config.write_text(text.replace(";guard", "guard"))
        node.ok("bootstrap")
        job = node.tenant(jobs)
        assert not job.can_open(node.device("120:0"))
        job.end()
    finally:
        jobs.rmdir()


@pytest.mark.parametrize("guard", ["none", "auto, a, b", "a"])
def test_the_present_guard_is_kept(node, guard):
    assert sections(node.configure("", guard=guard).ok("init")["config"])["fpga"]["guard"] == guard
