"""The file is edited at each step of a call, which then goes on under the new file alone."""

import pytest
from faults.pausing import Stops
from faults.scenes import Bootstrap, Complete, Join, Start
from faults.world import World, error_of, seeded

# By the code with which they refuse a request for X that names no user.
BANS = {
    "refused": [("[type.MCP]", "[type.MCP]\nallow_users = two"),
                ("[type.MCP]", "[type.MCP]\nallow_images = Y, Z")],
    "unavailable": [("enabled = true", "enabled = false")],
}


class Editor:
    """Each edit moves the guard from one cgroup to another, and may add a ban."""

    def __init__(self, world):
        self.world, self.node = world, world.node
        self.cgroups = [self.node.cgroup(name) for name in ("guard-1", "guard-2")]
        self.logins = [self.node.tenant(cgroup) for cgroup in self.cgroups]
        self.replace("[fpga]", f"[fpga]\nguard = {self.cgroups[0]}")

    def replace(self, old, new):
        draft = self.node.dir / "draft.ini"
        draft.write_text(self.node.config.read_text().replace(old, new))
        draft.rename(self.node.config)

    def move_guard(self):
        self.replace(*map(str, self.cgroups))
        self.cgroups.reverse()
        self.logins.reverse()

    def check_guard(self):
        assert [self.world.opens(login) for login in self.logins] == [[], ["A", "B"]]


def sweep(scene, random, most, bans):
    world, node, stops = scene.world, scene.world.node, Stops()
    editor = Editor(world)
    stops.rehearse(scene, random)
    steps, hits = stops.sample(random, most), 0
    for step in steps:
        code = random.choice([None, *bans])
        ban = code and random.choice(bans[code])
        announced = code != "unavailable" and random.random() < 0.5
        print(step, ban, announced)
        with stops.stopped_at(node, scene.prepare(), step) as call:
            # A transaction counts as one instant: `status` lets one that is under way finish.
            lease = node.leases().get(scene.container.name) if bans else None
            carried = world.carried("B")
            editor.move_guard()
            if ban:
                editor.replace(*ban)
            if announced:
                node.ok("bootstrap")
                editor.check_guard()
        hits += call.hit
        state = lease and lease["state"]
        if ban and state != "running":
            assert error_of(call.done)["code"] == code
            assert state == "programming" or world.carried("B") == carried
        else:
            assert call.done.returncode == 0, call.done
        if announced or (bans and not ban and state != "running"):
            editor.check_guard()
        if ban:
            editor.replace(*reversed(ban))
        scene.recover(call.done, random)
        world.serve_next()
        editor.check_guard()
    editor.replace(f"guard = {editor.cgroups[0]}", "")
    world.check_nothing_is_left()
    assert hits >= len(steps) / 2
    return hits


def test_a_call_does_not_apply_an_edit_that_has_been_undone(node):
    world = World(node).occupied()
    editor = Editor(world)
    node.ok("bootstrap")
    editor.move_guard()
    with Stops().stopped_at(node, ["bootstrap"], ("clone", 1)) as call:
        editor.move_guard()
        node.ok("bootstrap")
    assert call.hit and call.done.returncode == 0
    editor.check_guard()


@pytest.mark.parametrize("make, variant, bans", [
    (Start, "pid", BANS), (Start, "cgroup", BANS), (Join, "cgroup", {}), (Complete, "pid", {}),
    (Bootstrap, "changed", {})], ids=lambda value: "" if isinstance(value, dict) else None)
def test_an_edit_at_each_step(node, make, variant, bans, tally):
    scene = make(node, variant)
    tally["edits"] += sweep(scene, seeded("edit", make.__name__, variant), 16 if bans else 8, bans)
