"""One fault at each step of each operation in turn, and then whatever an executor might do next."""

import pytest
from faults.injection import INJECTORS
from faults.scenes import Bootstrap, Complete, Download, Join, LoadAhead, Start, Tools
from faults.world import ROWS, error_of, seeded
from support.rig import settle

SCENES = [*((Start, row) for row in ROWS), (Tools, "pid"), (Join, "cgroup"), (Complete, "pid"),
          (Complete, "cgroup"), (Bootstrap, "changed"), (Bootstrap, "lost"), (Download, "http")]


@pytest.mark.parametrize("kind", INJECTORS)
@pytest.mark.parametrize("make, variant", SCENES)
def test_a_fault_at_each_step(node, make, variant, kind, tally):
    scene, injector = make(node, variant), INJECTORS[kind]()
    random = seeded(make.__name__, variant, kind)
    hits = 0
    injector.rehearse(scene, random)
    faults = injector.faults(random)
    for fault in faults:
        done = injector.strike(node, scene.prepare(), fault)
        print(fault, done.returncode, done.stderr)
        hits += done.hit
        if done.returncode and not done.died and done.stdout:
            error_of(done)
        elif done.returncode and not done.died:  # no memory was left to print JSON with
            assert done.returncode in (70, 74) and "memory" in done.stderr, done
        scene.recover(done, random)
        scene.world.serve_next()
    scene.world.check_nothing_is_left()
    # Counts differ a little between runs, as when the store's log is due to be emptied.
    assert hits >= len(faults) / 2
    tally[kind] += hits
    tally.update({f"crashes in {name}": count
                  for name, count in getattr(injector, "crashes", {}).items()})


def test_a_kill_at_each_step_of_loading_ahead(node, tally):
    """To the injector, the background process is one of the command's workers."""
    scene, injector = LoadAhead(node), INJECTORS["kill-worker"]()
    random = seeded("load ahead")
    injector.rehearse(scene, random)
    injector.survey(node, scene.prepare())
    last = [event for event in node.ok("history")["events"] if event["event"] == "program"][-1]
    assert last["container"] == "(load-ahead)"
    for fault in injector.faults(random):
        done = injector.strike(node, scene.prepare(), fault)
        print(fault, done.returncode, done.stderr)
        tally["kills while loading ahead"] += done.hit
        scene.recover(done, random)
        scene.world.serve_next()
    settle(node)
    node.config.write_text(node.config.read_text().replace("load_ahead = true", ""))
    scene.world.check_nothing_is_left()


def test_a_start_that_cannot_describe_its_lease_can_be_repeated(node):
    """Of the last allocations at the busiest places, some come after the commit."""
    scene, injector = Start(node, "cgroup"), INJECTORS["fail-allocation"]()
    injector.rehearse(scene, seeded("describe"))
    busiest = sorted(injector.counts.items(), key=lambda place: -place[1])[:30]
    kept = 0
    for fault in busiest:
        done = injector.strike(node, scene.prepare(), fault)
        kept += bool(done.returncode) and scene.container.name in node.leases()
        scene.container.start().end()
    assert kept
