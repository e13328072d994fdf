"""The operations that the sweeps disturb. Each scene's prepare() gives the command's arguments, and
its recover() does whatever an executor might do after the command.
"""

import json
import shutil

from faults.world import World, error_of, seeded
from supply.web import Web
from support.rig import settle


class Start:
    """A pre-start that scrubs and programs B."""

    def __init__(self, node, row):
        self.world, self.row = World(node).occupied(), row
        self.world.serve_next()

    def prepare(self):
        self.container = self.world.container(self.row)
        return self.container.pre_start

    def recover(self, done, random):
        world, container = self.world, self.container
        if done.returncode == 0:
            container.started(json.loads(done.stdout))
        sequel = random.choice(["repeat", "complete", "rival", "bootstrap", "look"])
        if sequel == "repeat":
            container.start()
        if sequel == "complete":
            container.complete()
        if sequel == "bootstrap":
            world.node.ok("bootstrap")
        if sequel == "rival":
            self.try_rival()
        lease = world.check().get(container.name)
        if done.returncode and not done.died and sequel == "look":
            # Memory can also run out while the result of a whole lease is printed.
            assert not lease or (lease["state"] == "running" and "memory" in done.stderr)
        # A cgroup that is made for the executor awaits it until start_timeout.
        if self.row == "neither" or random.random() < 0.5:
            container.end()
        else:
            container.vanish()

    def try_rival(self):
        rival = self.world.container("pid", "Y")
        done = self.world.node.run("--json", *rival.pre_start)
        if done.returncode == 0:
            rival.started(json.loads(done.stdout))
        else:
            assert error_of(done)["code"] == "busy"
        self.world.check()
        rival.end()


class Tools(Start):
    """The same where a site's own tool reads back and programs."""

    def __init__(self, node, row):
        self.world, self.row = World(node, plugin="command").occupied(), row
        self.world.serve_next()


class Join(Start):
    """The second call of an OCI hook: the lease runs, and gains the executor's cgroup."""

    def prepare(self):
        arguments = super().prepare()
        self.world.node.ok("reserve", "--container", self.container.name, "--request", "MCP=1:X")
        self.world.node.ok("pre-start", "--container", self.container.name, "--fence", "later")
        return arguments

    def recover(self, done, random):
        if done.returncode == 0 or random.random() < 0.3:
            self.container.start()
        else:
            self.container.complete()
        self.world.check()
        self.container.end()


class Complete:
    """A post-complete that finds the container's process still there, and scrubs."""

    def __init__(self, node, row):
        self.world, self.row = World(node, keys="scrub = always").occupied(), row

    def prepare(self):
        self.container = self.world.container(self.row).start()
        self.container.board = None
        return self.container.post_complete

    def recover(self, done, random):
        container = self.container
        if done.returncode == 0 or random.random() < 0.5:
            state = container.complete()
            if self.row == "cgroup":
                assert (state, self.world.opens(container.tenant)) == ("releasing", [])
            else:
                assert state == "released" and container.tenant.process.wait(60) == -9
        # One that has just been killed cannot be asked what it opens.
        if self.row != "cgroup":
            container.tenant.end()
        self.world.check()
        container.vanish()


class Bootstrap:
    """It has a dead lease to reclaim and a new board to close, or has to rebuild the store."""

    def __init__(self, node, store):
        self.world, self.store = World(node).occupied(), store

    def prepare(self):
        node = self.world.node
        self.world.container().start().vanish()
        if self.store == "lost":
            for path in node.state.glob("store.db*"):
                path.unlink()
        else:
            number = f"121:{next(self.world.serial)}"
            text = node.config.read_text()
            node.config.write_text(text.replace(self.world.numbers["B"], number))
            self.world.numbers["B"] = number
        return ["bootstrap"]

    def recover(self, done, random):
        if done.returncode == 0:
            self.world.check_fences()
        self.world.serve_next()
        self.world.check()


class LoadAhead:
    """A bootstrap, whose background process loads B afresh, since its plugin has no scrub."""

    def __init__(self, node):
        self.world = World(node, keys="load_ahead = true", plugin="command").occupied()
        self.world.serve_next()

    def prepare(self):
        node = self.world.node
        settle(node)
        text = node.config.read_text()
        node.config.write_text(text.replace("load_ahead = true", ""))
        self.world.container("pid", "Y").start().end()
        node.config.write_text(text)
        return ["bootstrap"]

    def recover(self, done, random):
        self.world.check()
        if random.random() < 0.5:
            self.world.node.ok("bootstrap")


class Download(Start):
    def __init__(self, node, _):
        self.web = Web()
        self.web.files["X.bin"] = seeded("image").randbytes(60_000)
        self.world = World(node, ip_repository=f"{node.repository}, {self.web.url}")
        self.row = "pid"
        (node.repository / "X.bin").unlink()
        self.world.occupied()

    def prepare(self):
        shutil.rmtree(self.world.node.state / "cache")
        return super().prepare()

    def recover(self, done, random):
        self.container.start()
        self.world.check()
        images = [path.read_bytes() for path in self.world.node.state.glob("cache/*/images/*")]
        assert [image for image in images if image != b"Z bits"] == [self.web.files["X.bin"]]
        self.container.end()
