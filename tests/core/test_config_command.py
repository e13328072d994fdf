"""The command, given node-resource.ini as people save it and get it wrong."""

import pytest

TYPE = "[type.MCP]\nplugin = sim\n"


def test_a_file_from_notepad_fences_every_board(node):
    node.configure("[ Type.MCP ] ; Größe\nPlugin: “sim”\n  allowed = 120:0\u00a0121:1, # both")
    node.config.write_bytes(node.config.read_text().replace("\n", "\r\n").encode("utf-16"))
    tenant = node.start("c0", "--request", "mcp=1")
    [board] = tenant.lease["boards"]
    assert board["type"] == "MCP"
    assert [n for n in ("120:0", "121:1") if tenant.can_open(node.device(n))] == [board["id"]]


@pytest.mark.parametrize("line, key, hint", [
    ("allowed = 120:0;121:1", "allowed", "commas"),
    ("allowed = 120:0, 120:00", "allowed", "twice"),
    ("alow_users = alice", "alow_users", "allow_users"),
    ("programms = 5", "programms", "program_ms"),
])
def test_a_mistake_is_exit_78_with_file_line_and_key(node, line, key, hint):
    node.configure(TYPE + line)
    number = len(node.config.read_text().splitlines())
    done = node.run("bootstrap")
    assert done.returncode == 78
    assert f"{node.config}:{number}: {key}: " in done.stderr and hint in done.stderr


def test_a_type_can_have_both_a_scrub_policy_and_a_scrub_command(node):
    node.configure("[type.Site]\nplugin = command\nallowed = 120:0\nprogram = true\n"
                   f'scrub = always\nscrub = touch "{node.dir}/was scrubbed"\n')
    node.start("c0", "--request", "Site=1")
    node.ok("post-complete", "--container", "c0")
    assert (node.dir / "was scrubbed").exists()
