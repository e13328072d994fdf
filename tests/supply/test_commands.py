"""ip add, rm, list, prefetch and prune."""

import os
import subprocess

import pytest
from supply.images import bits, sha256, sums
from support.paths import SANITIZED

GEMM = bits(1)


@pytest.fixture
def built(site):
    path = site.node.dir / "GEMM.bin"
    path.write_bytes(GEMM)
    return path


def assert_sums_hold(directory):
    subprocess.run(["sha256sum", "--strict", "--quiet", "-c", "SHA256SUMS"], cwd=directory,
                   check=True)


def test_add_names_the_ip_after_the_file_or_as_told(site, built):
    node = site.configure().node
    assert node.ok("ip", "add", built) == {
        "ip": "GEMM", "path": f"{node.repository}/GEMM.bin", "sha256": sha256(GEMM),
        "size": len(GEMM),
    }
    built.write_bytes(bits(2))
    added = node.ok("ip", "add", built, "--ip", "FFT", "--type", "dcp")
    assert added["path"] == f"{node.repository}/DCP/FFT.bin"
    assert [site.load(), site.load("FFT", kind="DCP")] == [GEMM, bits(2)]
    assert sorted(os.listdir(node.repository)) == ["DCP", "GEMM.bin"]


def test_add_replaces_only_when_forced(site, built):
    node = site.configure().node
    node.ok("ip", "add", built)
    node.ok("ip", "add", built)
    built.write_bytes(bits(2))
    assert "--force" in node.fails("refused", "ip", "add", built)["message"]
    assert site.load() == GEMM
    node.ok("ip", "add", built, "--force")
    assert site.load() == bits(2)


def test_add_refuses_what_could_not_be_loaded(site, built, web):
    node = site.configure().node
    node.fails("usage", "ip", "add", built, "--ip", "../GEMM")
    node.fails("unavailable", "ip", "add", built, "--type", "XYZ")
    node.fails("unavailable", "ip", "add", built.with_name("gone.bin"))
    node.fails("bad-image", "ip", "add", "/dev/zero", "--ip", "GEMM")
    site.configure(max_image_size=1000).node.fails("bad-image", "ip", "add", built)
    site.configure(web.url).node.fails("unavailable", "ip", "add", built)
    assert os.listdir(node.repository) == []


@pytest.mark.parametrize("name, ip", [("GEMM.xclbin", "GEMM"), ("robin", "robin"),
                                      ("a.b.BIN", "a.b")])
def test_add_cuts_a_name_only_at_a_dot(site, built, name, ip):
    assert site.configure().node.ok("ip", "add", built.rename(built.with_name(name)))["ip"] == ip


def test_add_is_refused_where_the_types_directory_comes_first(site, built):
    node = site.configure().node
    node.ok("ip", "add", built, "--type", "MCP")
    built.write_bytes(bits(2))
    error = node.fails("refused", "ip", "add", built, "--force")
    assert f"{node.repository}/MCP/GEMM.bin" in error["message"]
    assert os.listdir(node.repository) == ["MCP"]
    node.ok("ip", "add", built, "--type", "DCP")


def test_add_is_refused_where_another_extension_comes_first(site, built):
    node = site.configure(more="extension = bit, bin\n").node
    node.add_ip("GEMM", extension="bit")
    assert "GEMM.bit" in node.fails("refused", "ip", "add", built)["message"]
    node.ok("ip", "add", built, "--type", "MCP")
    assert site.load() == GEMM


def test_add_is_refused_where_an_earlier_server_has_the_ip_or_may(site, built, web):
    node = site.configure(web.url, site.node.repository).node
    assert web.url in node.fails("refused", "ip", "add", built, "--type", "MCP")["message"]
    node.ok("ip", "add", built, "--ip", "FFT")
    web.stop()
    node.fails("io", "ip", "add", built, "--ip", "LZO")
    assert os.listdir(node.repository) == ["FFT.bin"]


@pytest.mark.parametrize("before", [None, b"old", GEMM], ids=["new", "replaced", "same"])
@pytest.mark.parametrize("mode, group, copied", [(0o600, 0, 0o600), (0o640, 0, 0o640),
                                                 (0o640, 4321, 0o600), (0o664, 4321, 0o644)])
def test_add_lets_nobody_read_who_could_not(site, built, before, mode, group, copied):
    node = site.configure().node
    if before:
        node.add_ip("GEMM", content=before)
    os.chown(built, 0, group)
    built.chmod(mode)
    assert os.stat(node.ok("ip", "add", built, "--force")["path"]).st_mode & 0o7777 == copied
    assert site.load() == GEMM


def test_add_gives_a_private_file_to_no_other_owner(site, built):
    os.chown(site.node.repository, 4321, 4321)
    built.chmod(0o600)
    assert os.stat(site.configure().node.ok("ip", "add", built)["path"]).st_uid == 0


def test_simultaneous_adds_keep_the_sums_right(site):
    node = site.configure().node
    node.add_ip("IP0", content=b"old")
    listing = node.repository / "SHA256SUMS"
    listing.write_text("# release 4\r\n" + sums({"IP0.bin": b"old"}).decode(), "utf-16")
    for number in range(6):
        (node.dir / f"IP{number}.bin").write_bytes(bits(number))
    adds = [node.spawn("ip", "add", node.dir / f"IP{n}.bin", "--force") for n in range(6)]
    assert [add.wait(120) for add in adds] == [0] * 6
    assert_sums_hold(node.repository)
    assert listing.read_text().startswith("# release 4\n")
    assert len(listing.read_text().splitlines()) == len(os.listdir(node.repository)) == 7


@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer does not run under strace")
@pytest.mark.parametrize("renames, loaded", [(1, b"old"), (2, b"old"), (3, GEMM)],
                         ids=["before", "between", "after"])
def test_a_killed_add_leaves_the_ip_loadable(site, built, renames, loaded):
    node = site.configure().node
    node.add_ip("GEMM", content=b"old")
    (node.repository / "SHA256SUMS").write_bytes(sums({"GEMM.bin": b"old"}))
    add = ("ip", "add", built, "--force")
    killed = subprocess.run(["strace", "-f", "-o", "/dev/null", "-e",
                             f"inject=/^renameat2?$:signal=KILL:when={renames}", *node.argv(*add)])
    assert killed.returncode != 0
    assert site.load() == loaded
    node.ok(*add)
    assert (node.repository / "SHA256SUMS").read_bytes() == sums({"GEMM.bin": GEMM})
    assert sorted(os.listdir(node.repository)) == ["GEMM.bin", "SHA256SUMS"]


def test_list_shows_directories_servers_and_the_cache(site, web):
    node = site.configure(site.node.repository, web.url).node
    node.add_ip("LZO", "ZIP", content=b"abc")
    (node.repository / "notes.txt").write_text("no image")
    web.files["dcp/SHA256SUMS"] = sums({"FFT.bin": bits(2)})
    site.load("GEMM"), site.load("GEMM", kind="DCP"), site.load("LZO")
    rows = [
        ("FFT", "DCP", f"{web.url}/dcp/FFT.bin", None, sha256(bits(2)), False),
        ("GEMM", None, f"{web.url}/GEMM.bin", len(GEMM), sha256(GEMM), True),
        ("LZO", None, f"{node.repository}/LZO.bin", 3, sha256(b"abc"), True),
        ("ZIP", None, f"{node.repository}/ZIP.bin", 3, None, False),
    ]
    images = [dict(zip(("ip", "type", "source", "size", "sha256", "cached"), row)) for row in rows]
    assert node.ok("ip", "list")["images"] == images
    assert node.ok("ip", "list", "--type", "mcp")["images"] == images[1:]
    web.stop()
    assert node.ok("ip", "list")["images"] == images[1:]
    done = node.run("ip", "list")
    assert "ZIP" in done.stdout and "the list is incomplete" in done.stderr


def test_prefetch_fills_the_cache_and_asks_afresh(site, web):
    node = site.configure(web.url, cache_ttl=3600).node
    prefetch = ("ip", "prefetch", "GEMM", "--type", "MCP")
    assert [node.ok(*prefetch)["images"][0]["fetched"] for _ in range(2)] == [True, False]
    web.files["GEMM.bin"] = bits(2)
    assert node.ok(*prefetch)["images"][0]["sha256"] == sha256(bits(2))
    assert not list(node.dir.glob("board-*"))
    web.log.clear()
    assert site.load() == bits(2)
    assert not web.log


def test_prefetch_load_programs_an_idle_board_ahead_of_demand(node, web):
    node.configure(ip_repository=web.url)
    busy = node.start("busy", "--request", "MCP=1").lease["boards"][0]["id"]
    image, = node.ok("ip", "prefetch", "GEMM", "--type", "MCP", "--load")["images"]
    assert image["board"] not in (None, busy)
    assert node.boards()[busy]["ip"] == "LZO"
    board, = node.start("job", "--request", "MCP=1:GEMM").lease["boards"]
    assert (board["id"], board["reprogrammed"]) == (image["board"], False)


def test_prune_drops_what_no_ip_leads_to(site, web):
    node = site.configure(site.node.repository, web.url, cache_ttl=0).node
    node.add_ip("LZO", "ZIP", "GONE")
    for ip in ("GEMM", "LZO", "ZIP", "GONE"):
        site.load(ip)
    web.files["GEMM.bin"] = bits(2)
    site.load()
    node.add_ip("ZIP", content=b"newer")
    (node.repository / "GONE.bin").unlink()
    assert node.ok("ip", "prune") == {"removed": 3, "bytes": len(GEMM + b"ZIP bitsGONE bits")}
    assert site.cached() == {bits(2), b"LZO bits"}
    assert node.ok("ip", "prune", "--all")["removed"] == 2
    assert sorted(os.listdir(node.repository)) == ["LZO.bin", "ZIP.bin"]


def test_rm_takes_every_file_of_the_ip_and_its_sums_while_a_lease_runs_on(site):
    node = site.configure(boards=2).node
    files = {"GEMM.bin": GEMM, "GEMM.bin.gz": b"old", "GEMM2.bin": bits(2)}
    for name, content in {**files, "SHA256SUMS": sums(files), "GEMM.bin.sha256": b"-"}.items():
        (node.repository / name).write_bytes(content)
    lease = node.ok(*site.request())
    assert node.ok("ip", "rm", "GEMM") == {
        "ip": "GEMM", "paths": [f"{node.repository}/GEMM.bin", f"{node.repository}/GEMM.bin.gz"]}
    assert sorted(os.listdir(node.repository)) == ["GEMM2.bin", "SHA256SUMS"]
    assert_sums_hold(node.repository)
    assert node.boards()[lease["boards"][0]["id"]]["state"] != "free"
    node.fails("unavailable", *site.request())
    node.fails("unavailable", "ip", "rm", "GEMM")
    assert site.load("GEMM2") == bits(2)


def test_rm_keeps_to_the_directory_that_is_named(site, built):
    node = site.configure().node
    node.ok("ip", "add", built)
    assert "leave out --type" in node.fails("unavailable", "ip", "rm", "GEMM", "--type",
                                            "MCP")["message"]
    node.ok("ip", "add", built, "--type", "MCP")
    done = node.run("ip", "rm", "GEMM")
    assert done.stdout == f"Removed {node.repository}/GEMM.bin.\n" and "MCP/GEMM" in done.stderr
    assert "--type" in node.fails("unavailable", "ip", "rm", "GEMM")["message"]
    for ip in ("MCP/GEMM", "../GEMM", f"GEMM@sha256:{sha256(GEMM)}"):
        node.fails("usage", "ip", "rm", ip)
    node.ok("ip", "rm", "GEMM", "--type", "mcp")
    assert os.listdir(node.repository / "MCP") == []


def test_rm_finishes_what_a_killed_one_left_and_asks_for_a_signature(site):
    node = site.configure().node
    (node.repository / "SHA256SUMS").write_bytes(sums({"GEMM.bin": GEMM}))
    (node.repository / "SHA256SUMS.sig").touch()
    assert "sign it now" in node.run("ip", "rm", "GEMM").stderr
    assert (node.repository / "SHA256SUMS").read_bytes() == b""


def test_rm_of_the_last_image_leaves_later_repositories_usable(site, built, web):
    node = site.configure(site.node.repository, web.url).node
    built.write_bytes(bits(2))
    node.ok("ip", "add", built)
    node.ok("ip", "rm", "GEMM")
    assert site.load() == GEMM
    assert "on a server" in node.fails("unavailable", "ip", "rm", "GEMM")["message"]
