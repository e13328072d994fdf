"""The command plugin, through the command, with a tool that records how it was called."""

import os
import stat
from pathlib import Path

import pytest

TOOL = r"""#!/bin/sh
cd "${0%/*}"
printf '%s\0' "$@" >"$1.arguments"
if [ -e "$1.fails" ]; then echo "the cable is unplugged" >&2; exit 3; fi
case $1 in
program) [ -e lies ] || echo "$2" >carried ;;
loaded) [ ! -e carried ] || cat carried ;;
esac
"""


class Site:
    def __init__(self, node):
        self.node = node
        self.tool = node.dir / "tool"
        self.tool.write_text(TOOL)
        self.tool.chmod(0o755)
        node.add_ip("GEMM")

    def configure(self, **keys):
        keys = {"allowed": "120:0", "program": "TOOL program {ip}", **keys}
        lines = "".join(f"{key} = {value}\n" for key, value in keys.items() if value is not None)
        lines = lines.replace("TOOL", str(self.tool))
        self.node.configure("[type.LAB]\nplugin = command\n" + lines)

    def cycle(self, *request):
        lease = self.node.start("c", *(request or ["--request", "LAB=1:GEMM"])).lease
        self.node.ok("post-complete", "--container", "c")
        return lease["boards"][0]

    def refusal(self, code):
        return self.node.fails(code, "pre-start", "--container", "c", "--request", "LAB=1:GEMM")[
            "message"]

    def arguments(self, step="program"):
        return (self.node.dir / f"{step}.arguments").read_text().split("\0")[1:-1]


@pytest.fixture
def site(node):
    return Site(node)


def test_each_placeholder_is_filled(node, site):
    first, second = node.device("120:0"), node.device("121:0")
    site.configure(allowed=f"{first}+{second}",
                   program="TOOL program {ip} --to={device} {board}/{ip} {image}")
    board = site.cycle()
    *words, image = site.arguments()
    assert words == ["GEMM", f"--to={first}", f"{board['id']}/GEMM"]
    assert image.endswith(".bin") and Path(image).read_text() == "GEMM bits"


@pytest.mark.parametrize("written, words", [
    ("a \t b", ["a", "b"]),
    (r"""'a b' "c d" e\ f g'h i'j""", ["a b", "c d", "e f", "gh ij"]),
    ("'' \"\" x", ["", "", "x"]),
    (r"""'{ip} "' "{ip} \" \\ \n" '\n'""", ['GEMM "', r'GEMM " \ \n', r"\n"]),
    (r"""\{ip} '\{name}' {{ip}}""", ["{ip}", "{name}", "{GEMM}"]),
    ("'{print $1}' ${HOME} $HOME * ~ {} `id`", ["{print $1}", "${HOME}", "$HOME", "*", "~", "{}",
                                                "`id`"]),
    (r"'|' \> a>b 1 2", ["|", ">", "a>b", "1", "2"]),
])
def test_words_are_split_as_written(site, written, words):
    site.configure(program=f"TOOL program {written}")
    site.cycle()
    assert site.arguments() == words


def test_a_value_is_neither_split_nor_read_again(node, site):
    odd = node.dir / "a b 'c {ip} $(d)"
    odd.mkdir()
    site.configure(program="TOOL program {device} {ip}")
    node.config.write_text(node.config.read_text().replace(str(node.state), f'"{odd}"'))
    site.cycle()
    device, ip = site.arguments()
    assert device.startswith(str(odd)) and ip == "GEMM"


def test_a_board_given_by_number_has_a_real_node(site):
    site.configure(program="TOOL program {device}")
    for _ in range(2):
        site.cycle()
        found = os.stat(*site.arguments())
        assert stat.S_ISCHR(found.st_mode) and found.st_rdev == os.makedev(120, 0)


def test_the_kernels_node_is_preferred(site):
    site.configure(allowed="1:7", program="TOOL program {device}")
    site.cycle()
    assert site.arguments() == ["/dev/full"]


def test_the_documented_shell_line_works(node, site):
    copy = node.dir / "copy"
    site.configure(program=f"""/bin/sh -c 'cat "$1" > "$2"' sh {{image}} {copy}""")
    site.cycle()
    assert copy.read_text() == "GEMM bits"


@pytest.mark.parametrize("key, value, says", [
    ("program", None, "needs this key"),
    ("program", "TOOL {imgae}", "{imgae} is not a placeholder"),
    ("program", "TOOL {IP}", "{IP} is not a placeholder"),
    ("program", "TOOL 'a", "never closed"),
    ("program", "{image} x", "one fixed tool"),
    ("program", "'' x", "empty"),
    ("program", "TOOL {image} && TOOL reset", "no shell"),
    ("program", "TOOL {image} 2>&1", "no shell"),
    ("loaded", "TOOL {ip}", "only `program`"),
    ("scrub", "TOOL {image}", "only `program`"),
    ("extension", "../bit", "not a file's extension"),
])
def test_a_bad_setting_is_explained(node, site, key, value, says):
    site.configure(**{key: value})
    message = node.fails("config", "bootstrap")["message"]
    assert key in message and says in message and str(node.config) in message


def test_a_board_is_skipped_only_if_it_can_be_read_back(site):
    site.configure()
    assert [site.cycle()["reprogrammed"] for _ in range(2)] == [True, True]
    site.configure(loaded="TOOL loaded {board}", scrub="never")
    site.cycle()
    assert not site.cycle()["reprogrammed"]
    assert site.arguments("loaded") == ["120:0"]


@pytest.mark.parametrize("printed, ip", [
    (b"GEMM", "GEMM"), (b"GEMM\r\n", "GEMM"), (b"\n \tGEMM \n\n", "GEMM"),
    (b"\xef\xbb\xbfGEMM\r\n", "GEMM"), (b"", None), (b"\r\n", None),
])
def test_what_loaded_prints_is_trimmed(node, site, printed, ip):
    site.configure(loaded="TOOL loaded")
    (node.dir / "carried").write_bytes(printed)
    assert node.ok("bootstrap")["boards"][0]["ip"] == ip


@pytest.mark.parametrize("printed, says", [
    ("LZO\n", "LZO"), ("", "GEMM"), ("Loader 1.0\nGEMM\n", "more than an IP id"),
    ("G" * 256, "more than an IP id"),
], ids=["another", "none", "banner", "long"])
def test_success_is_not_taken_on_trust(node, site, printed, says):
    site.configure(loaded="TOOL loaded")
    (node.dir / "lies").touch()
    (node.dir / "carried").write_text(printed)
    assert says in site.refusal("vendor")


def test_a_failing_tool_is_quoted(node, site):
    site.configure()
    (node.dir / "program.fails").touch()
    assert "the cable is unplugged" in site.refusal("vendor")
    assert node.boards()["120:0"]["state"] == "free"


def test_a_failed_scrub_quarantines(node, site):
    site.configure(scrub="TOOL scrub {board}\nscrub = always")
    site.cycle()
    assert node.boards()["120:0"]["state"] == "free"
    (node.dir / "scrub.fails").touch()
    node.run("run", "--request", "LAB=1", "--", "true")
    assert site.arguments("scrub") == ["120:0"]
    assert node.boards()["120:0"]["state"] == "quarantined"


def test_failed_health_quarantines(node, site):
    site.configure(health="TOOL health {board}")
    assert node.ok("bootstrap")["boards"][0]["state"] == "free"
    (node.dir / "health.fails").touch()
    (board,) = node.ok("bootstrap")["boards"]
    assert board["state"] == "quarantined" and "the cable is unplugged" in board["reason"]


@pytest.mark.parametrize("extension", ["rbf", ".rbf", "bit, rbf"])
def test_extension_picks_the_file(node, site, extension):
    site.configure(program="TOOL program {image}", extension=extension)
    node.add_ip("GEMM", content=b"raw", extension="rbf")
    site.cycle()
    assert Path(*site.arguments()).read_bytes() == b"raw"
