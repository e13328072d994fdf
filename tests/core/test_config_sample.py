"""The sample file and the manual agree with what the library reads."""

import os
import re
import subprocess

import pytest
from support.paths import BUILD_DIR, PROGRAMS, SOURCE

SAMPLE = SOURCE / "etc/node-resource.ini"
KEYS = set(re.findall(r'\{ "(\w+)", value_', (SOURCE / "src/config/keys.c").read_text()))


def read(scratch, text):
    """Every value that the library finds in `text`, by key."""
    (scratch / "file.ini").write_text(text)
    done = subprocess.run([PROGRAMS / "config-dump", scratch / "file.ini"], capture_output=True,
                          text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return dict(line.split("=", 1) for line in done.stdout.splitlines() if line)


def test_the_sample_as_installed_changes_nothing(scratch):
    assert read(scratch, SAMPLE.read_text()) == read(scratch, "")


def test_the_sample_loads_with_every_key_enabled(scratch):
    text = re.sub(r"(?m)^;", "", SAMPLE.read_text())
    assert set(re.findall(r"(?m)^(\w+) =", text)) == KEYS | {"initial_ip"}
    values = read(scratch, text)
    assert set(values) == KEYS | {"type", "initial_ip"}
    assert values["allowed"] == "<c 244:0><c 245:1>"


def test_the_sample_shows_defaults_except_in_examples(scratch):
    text = re.sub(r"(?m)^# Examples?:.*\n(#.*\n)*(;.*\n)+", "", SAMPLE.read_text())
    text = re.sub(r"(?m)^;", "", text).replace("plugin = sim", "[type.MCP]\nplugin = sim")
    assert "probe_timeout" in text
    assert read(scratch, text) == read(scratch, "[type.MCP]\nplugin = sim")


@pytest.mark.parametrize("page, mark", [("docs/configuration.md", "`"),
                                        ("man/node-resource.ini.5.scd", "*")])
def test_the_manual_has_every_key(page, mark):
    text = (SOURCE / page).read_text()
    assert len(KEYS) > 30
    assert not {key for key in KEYS if f"{mark}{key}{mark}" not in text}


@pytest.mark.parametrize("page", ["configuration.md", "admission.md"])
def test_the_manuals_examples_load(scratch, page):
    [example] = re.findall(r"(?s)```ini\n(.*?)```", (SOURCE / "docs" / page).read_text())
    assert read(scratch, example)["type"] == "<MCP>"


def test_installing_adds_the_sample_but_keeps_an_operators_file(scratch):
    [staged] = (BUILD_DIR / "stage").glob("**/etc/fpgalease/node-resource.ini")
    assert staged.stat().st_mode & 0o777 == 0o644

    def install():
        subprocess.run([SOURCE / "etc/install-sample", SAMPLE, "/etc/fpgalease"], check=True,
                       env={**os.environ, "DESTDIR": scratch}, umask=0o077)

    installed = scratch / "etc/fpgalease/node-resource.ini"
    install()
    assert installed.read_text() == SAMPLE.read_text()
    assert installed.parent.stat().st_mode & 0o777 == 0o755
    installed.write_text("ours")
    install()
    assert installed.read_text() == "ours"
