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


@pytest.mark.parametrize("written", ["{}", '"{}"', "“{}”"])
def test_an_apostrophe_in_a_path_is_used_as_written(node, written):
    node.repository = node.repository.rename(node.dir / "lab’s-images")
    node.configure(ip_repository=written.format(node.repository)).add_ip("GEMM")
    assert node.start("c0", "--request", "MCP=1:GEMM").lease["boards"][0]["ip"] == "GEMM"


def test_windows_1252_is_read_in_comments_and_never_guessed_in_a_path(node):
    text = node.configure().config.read_text() + "; Größe\n"
    node.config.write_bytes(text.encode("cp1252"))
    node.ok("bootstrap")
    node.config.write_bytes(text.replace("/repository", "/été").encode("cp1252"))
    assert ":4: ip_repository: " in node.fails("config", "bootstrap")["message"]


@pytest.mark.parametrize("proxy", ["http://me:hunter2@localhost:1", "me:hunter2@localhost:1"])
def test_a_password_is_refused_only_where_every_user_can_read_it(node, proxy):
    node.configure(ip_proxy=proxy)
    assert "ip_credentials" in node.fails("config", "status")["message"]
    for mode in (0o644, 0o600):
        node.config.chmod(mode)
        for command in ("status", "doctor", "init"):
            done = node.run(command)
            assert "hunter2" not in done.stdout + done.stderr
    node.ok("bootstrap")


def test_a_type_can_have_both_a_scrub_policy_and_a_scrub_command(node):
    node.configure("[type.Site]\nplugin = command\nallowed = 120:0\nprogram = true\n"
                   f'scrub = always\nscrub = touch "{node.dir}/was scrubbed"\n')
    node.start("c0", "--request", "Site=1")
    node.ok("post-complete", "--container", "c0")
    assert (node.dir / "was scrubbed").exists()
