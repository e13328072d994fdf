"""Boards with a fake vendor tool or plugin, which a test can observe, stall or make fail."""

import os

from support.node import wait_until
from support.paths import PROGRAMS
from support.processes import proc_text

TOOL = """#!/bin/sh
# tool VERB BOARD [IP IMAGE [SHA256]]
cd "$(dirname "$0")" || exit 9
echo "$1 $2 $3" >>log
while [ -e "hold-$1-$2" ] || [ -e "hold-$1" ]; do
    echo $$ >"pid-$2"
    sleep 0.01
done
if [ -e "fail-$1-$2" ] || [ -e "fail-$1" ] || grep -qs broken "${4:-/dev/null}"; then
    [ "$1" = program ] && : >"ip-$2"
    echo "the $1 went wrong" >&2
    exit 3
fi
case $1 in
program) [ -e "lie-$2" ] || { echo "$3${5:+ $5}" >"ip-$2" && cp "$4" "image-$2"; } ;;
loaded) cat "ip-$2" 2>/dev/null ;;
scrub) [ -e "unload-$2" ] && : >"ip-$2" ;;
esac
exit 0
"""


class Rig:
    """Boards A, B, … of type MCP on the `command` plugin, with the nodes 120:0, 120:1, …

    A file named hold-VERB[-BOARD] stalls the tool, fail-VERB[-BOARD] fails it, lie-BOARD makes it
    succeed without programming, and unload-BOARD makes a scrub remove the design. With `digests`
    the tool is told each image's digest, and reads it back.
    """

    def __init__(self, node, boards="AB", keys="", verbs=("loaded", "scrub", "health"),
                 digests=False, **fpga):
        self.node = node
        self.dir = node.dir / "rig"
        self.dir.mkdir(exist_ok=True)
        tool = self.dir / "tool"
        tool.write_text(TOOL)
        tool.chmod(0o755)
        self.numbers = {board: f"120:{minor}" for minor, board in enumerate(boards)}
        allowed = ", ".join(f"{board}+{number}" for board, number in self.numbers.items())
        node.configure(
            f"[type.MCP]\nplugin = command\nallowed = {allowed}\n{keys}\n"
            f"program = {tool} program {{board}} {{ip}} {{image}}{' {sha256}' * digests}\n"
            + "".join(f"{verb} = {tool} {verb} {{board}}\n" for verb in verbs), **fpga
        )
        if not (node.repository / "X.bin").exists():
            node.add_ip("X", "Y", "Z")

    def set(self, name, text=""):
        (self.dir / name).write_text(text)

    def clear(self, name):
        (self.dir / name).unlink()

    def calls(self, verb):
        """What the tool has been asked, as "BOARD" or "BOARD IP"."""
        log = self.dir / "log"
        lines = log.read_text().splitlines() if log.exists() else []
        return [line[len(verb):].strip() for line in lines if line.startswith(verb)]

    def held_tool(self, board):
        """The pid of the tool that is stalled on the board."""
        path = self.dir / f"pid-{board}"
        return int(wait_until(lambda: path.exists() and path.read_text(), "the tool to start"))

    def cycle(self, *arguments):
        """Leases and releases, and gives the lease's first board."""
        lease = self.node.ok("pre-start", "--container", "cycle", *arguments)
        self.node.ok("post-complete", "--container", "cycle")
        return lease["boards"][0]

    def opens(self, tenant):
        return "".join(board for board, number in self.numbers.items()
                       if tenant.can_open(self.node.device(number)))


class Unruly:
    """Boards of type MCP that tests/plugins/unruly.c discovers."""

    def __init__(self, node, boards, keys="", plugin="unruly", **fpga):
        self.dir = node.dir / "orders"
        self.dir.mkdir(exist_ok=True)
        self.plug(boards)
        self.section = f"plugin = {PROGRAMS}/{plugin}.so\norders = {self.dir}\n"
        node.configure(f"[type.MCP]\n{self.section}{keys}\n", **fpga).add_ip("X", "Y")

    def plug(self, boards):
        """Sets which boards the plugin finds, given as {id: minor}."""
        self.set("boards", "".join(f"{board} {minor}\n" for board, minor in boards.items()))

    def set(self, name, text):
        (self.dir / "draft").write_text(text)
        (self.dir / "draft").rename(self.dir / name)


def minors_open_to(node, tenant, minors):
    return [minor for minor in minors if tenant.can_open(node.device(f"120:{minor}"))]


def background(node):
    """The pids of the processes that load ahead on this node, and of their workers."""
    return [int(pid) for pid in filter(str.isdigit, os.listdir("/proc"))
            if f"\0{node.config}\0load-ahead\0" in proc_text(pid, "cmdline")]


def settle(node):
    """Waits until nothing is being loaded ahead, and gives each board's IP."""
    wait_until(lambda: not background(node), "loading ahead to end")
    return {name: board["ip"] for name, board in node.boards().items()}


def states(node):
    return {board: fields["state"] for board, fields in node.boards().items()}


def assert_untouched(node):
    """Asserts that no lease is left, and no cgroup but the executor's own and cgroup_parent."""
    assert node.leases() == {}
    assert all(board["container"] is None for board in node.boards().values())
    assert [path for path in node.cgroups.glob("*/*") if path.is_dir()] == []
