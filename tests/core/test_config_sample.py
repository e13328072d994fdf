"""The sample file and the manual agree with what the library reads."""

import ctypes
import json
import os
import re
import subprocess

import pytest
from support.manual import generated
from support.paths import BUILD_DIR, PREFIX, PROGRAMS, SANITIZED, SOURCE

SAMPLE = SOURCE / "etc/node-resource.ini"
KEYS = set(re.findall(r'\{ "(\w+)", value_', (SOURCE / "src/config/table.c").read_text()))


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
    assert set(values) == KEYS | {"type", "board", "initial_ip"}
    assert values["allowed"] == "<c 244:0><c 245:1>"


def test_the_sample_shows_defaults_except_in_examples(scratch):
    text = re.sub(r"(?m)^# Examples?:.*\n(#.*\n)*(;.*\n)+", "", SAMPLE.read_text())
    text = re.sub(r"(?m)^;", "", text).replace("plugin = sim", "[type.MCP]\nplugin = sim")
    assert "probe_timeout" in text
    assert read(scratch, text) == read(scratch, "[type.MCP]\nplugin = sim")


def test_the_man_page_has_every_key():
    text = generated("node-resource.ini.5.scd").replace("\\_", "_")
    assert len(KEYS) > 30
    assert set(re.findall(r"(?m)^\*(\w+)\* \(", text)) == KEYS


def test_the_defaults_in_the_reference_are_those_in_force(scratch):
    text = ""
    for line in (SOURCE / "docs/configuration.md").read_text().splitlines():
        if line.startswith("## ["):
            text += line[3:] + "\n"
        elif (row := re.match(r"\| `(\w+)` \| `([^`/]+)` \|", line)):
            text += f"{row[1]} = {row[2]}\n"
    assert "cache_size = 20G" in text
    ending = "plugin = sim\n[board.ID]\n"
    assert read(scratch, text.replace("[board.ID]\n", ending)) == read(scratch,
                                                                       "[type.NAME]\n" + ending)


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


@pytest.mark.skipif(SANITIZED, reason="Python cannot load a library that is built with ASan")
@pytest.mark.parametrize("guard, shown", [(None, ["auto"]), ("auto, a", ["a", "auto"]),
                                          ("a", ["a"]), ("none", [])])
def test_settings_gives_what_hooks_need_and_no_more(node, guard, shown):
    node.configure("[type.A]\nplugin = sim\nuser_images = true\n", guard=guard, ip_proxy="h:1")
    library = ctypes.CDLL(PREFIX / "lib/libfpgalease.so")
    library.fpgalease_new.restype = ctypes.c_void_p
    library.fpgalease_result_json.restype = ctypes.c_char_p
    handle, result = ctypes.c_void_p(library.fpgalease_new(bytes(node.config))), ctypes.c_void_p()
    assert library.fpgalease_command(handle, b"settings", None, ctypes.byref(result)) == 0
    assert json.loads(library.fpgalease_result_json(result)) == {
        "config": str(node.config), "enabled": True, "state_dir": str(node.state), "guard": shown,
        "oci": {"runtime": None, "allow_env": True},
        "types": [{"name": "A", "plugin": "sim", "tenant_programs": False, "user_images": True}],
    }
    library.fpgalease_result_free(result)
    library.fpgalease_free(handle)
