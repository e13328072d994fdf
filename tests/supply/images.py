"""A node whose boards show which bytes they were programmed with."""

import hashlib
import itertools
import json
import random

# The command plugin's tool copies the image to a file, which stands for the board.
TYPE = """
[type.{name}]
plugin = command
allowed = {allowed}
program = /bin/cp {{image}} {directory}/board-{{board}}
"""
DAY = 24 * 3600


def bits(seed, size=200_000):
    return random.Random(seed).randbytes(size)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def sums(files):
    return "".join(f"{sha256(content)}  {name}\n" for name, content in files.items()).encode()


def pinned(content, digits=64, ip="GEMM"):
    return f"{ip}@sha256:{sha256(content)[:digits]}"


class Site:
    def __init__(self, node):
        self.node = node
        self.cache = node.state / "cache/v1"
        self.names = (f"c{number}" for number in itertools.count())

    def configure(self, *repositories, boards=1, more="", **fpga):
        """Types MCP and DCP, each with `boards` boards and the keys in `more`."""
        types = "".join(
            TYPE.format(name=name, directory=self.node.dir,
                        allowed=", ".join(f"{major}:{minor}" for minor in range(boards))) + more
            for name, major in (("MCP", 120), ("DCP", 121))
        )
        places = ", ".join(map(str, repositories or [self.node.repository]))
        self.node.configure(types, ip_repository=places, **fpga)
        return self

    def request(self, ip="GEMM", *more, kind="MCP"):
        return ("pre-start", "--container", next(self.names), "--request",
                f"{kind}=1:{ip}" if ip else f"{kind}=1", *more)

    def on_board(self, lease):
        return (self.node.dir / f"board-{lease['boards'][0]['id']}").read_bytes()

    def load(self, *arguments, **options):
        """The bytes that a job which asks for the IP finds on its board."""
        lease = self.node.ok(*self.request(*arguments, **options))
        self.node.ok("post-complete", "--container", lease["container"])
        return self.on_board(lease)

    def refuses(self, code, *arguments, **options):
        """The message of a request that must fail, touch no board and leave nothing."""
        for board in self.node.dir.glob("board-*"):
            board.unlink()
        error = self.node.fails(code, *self.request(*arguments, **options))
        assert not list(self.node.dir.glob("board-*"))
        assert {board["state"] for board in self.node.boards().values()} == {"free"}
        assert not self.work_files()
        self.cached()
        return error["message"]

    def spawn(self, *arguments, **options):
        return self.node.spawn("--json", *self.request(*arguments, **options))

    def complaints(self):
        """What doctor finds wrong with the repositories, and what it advises."""
        findings = json.loads(self.node.run("--json", "doctor").stdout)["findings"]
        return "\n".join(f"{it['message']}; {it['remedy']}" for it in findings
                         if it["check"] == "repositories" and it["level"] != "ok")

    def cached(self):
        """The contents of the cache, each checked against its name."""
        found = {path.stem: path.read_bytes() for path in self.cache.glob("images/*")}
        assert all(name == sha256(content) for name, content in found.items())
        return set(found.values())

    def work_files(self):
        return list(self.cache.glob("work/*"))

    def downloaded_so_far(self):
        try:
            return sum(path.stat().st_size for path in self.cache.glob("work/*.download"))
        except FileNotFoundError:  # the file of a name that the server lacks has just gone
            return 0

    def credentials(self, text):
        path = self.node.dir / "credentials"
        path.write_text(text)
        path.chmod(0o600)
        return path
