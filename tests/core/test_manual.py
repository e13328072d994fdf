"""The manual: its links lead somewhere, and its first lease works as it is printed."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.paths import SOURCE

PAGES = [SOURCE / "README.md", SOURCE / "CHANGELOG.md", *sorted((SOURCE / "docs").rglob("*.md"))]


def prose(page):
    """The page without its fenced code blocks."""
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """The anchors that GitHub makes for the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link of the page, as the file that it names and its anchor or ""."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_relative_link_resolves():
    found = [(page, path, anchor) for page in PAGES for path, anchor in links(page)]
    assert len(found) > 100
    assert [f"{page.relative_to(SOURCE)}: {path}#{anchor}" for page, path, anchor in found
            if not path.exists() or (anchor and anchor not in anchors(path))] == []


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) - {path for path, _ in links(readme)} == set()


def comparable(output):
    """The words of each line, without what differs between runs: loop numbers and ages."""
    masked = re.sub(r"(?m)(?<=/dev/loop)\d+|\d+s$", "N", output)
    return [line.split() for line in masked.strip().splitlines()]


@pytest.mark.skipif(not os.access("/dev/loop-control", os.W_OK),
                    reason="this host offers no loop devices")
def test_the_first_lease_prints_what_the_page_shows():
    page = (SOURCE / "docs/first-lease.md").read_text()
    steps = re.findall(r"(?ms)^```sh\n(.*?)^```\n\n```text\n(.*?)^```", page)
    assert len(steps) == page.count("```sh") > 0

    script = "echo NEXT-STEP\n".join(commands for commands, _ in steps)
    done = subprocess.run(["bash", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, timeout=120, env={**os.environ, "LC_ALL": "C"})
    assert [comparable(output) for output in done.stdout.split("NEXT-STEP\n")] == [
        comparable(shown) for _, shown in steps]
    assert not Path("/run/first-lease").exists()
