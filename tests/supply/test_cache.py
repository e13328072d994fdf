"""The cache: its size, its disk, and what happens to it behind our back."""

import os
import shutil
import subprocess
import time

import pytest
from supply.images import DAY, bits, pinned, sha256, sums
from supply.web import answer, chunked, serve
from support.node import wait_until
from support.paths import SANITIZED, SOURCE

GEMM = bits(1)
MB = 1 << 20


@pytest.fixture
def small_disk(site):
    site.node.state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m,mode=755", "tmpfs", site.node.state],
                   check=True)
    yield
    site.node.run("teardown", "--force")
    subprocess.run(["umount", "-l", site.node.state], check=True)


@pytest.mark.parametrize("source", ["server", "directory"])
@pytest.mark.parametrize("listed", [False, True], ids=["no-sums", "sums"])
def test_an_altered_cached_image_never_reaches_a_board(site, web, source, listed):
    site.node.add_ip("GEMM", content=GEMM)
    if listed:
        web.files["SHA256SUMS"] = sums({"GEMM.bin": GEMM})
        (site.node.repository / "SHA256SUMS").write_bytes(web.files["SHA256SUMS"])
    site.configure(web.url if source == "server" else site.node.repository).load()
    image, = site.cache.glob("images/*")
    before = image.stat()
    image.write_bytes(bits(2))
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert site.load("GEMM", "--reprogram") == GEMM
    assert site.cached() == {GEMM}
    if source == "server":
        _, fresh = web.requests("GEMM.bin")
        assert not fresh.headers["Range"] and not fresh.headers["If-None-Match"]


def test_a_wrong_image_is_refused_until_it_is_put_right(site):
    site.node.add_ip("GEMM", content=GEMM[:-1])
    (site.node.repository / "SHA256SUMS").write_bytes(sums({"GEMM.bin": GEMM}))
    message = site.configure().refuses("bad-image")
    assert sha256(GEMM) in message and sha256(GEMM[:-1]) in message
    assert not site.cached()
    site.node.add_ip("GEMM", content=GEMM)
    assert site.load() == GEMM


def test_a_file_replaced_under_its_name_is_programmed(site):
    site.configure(more="assume_unchanged = true\n")
    for seed in (1, 2):
        site.node.add_ip("GEMM", content=bits(seed))
        assert site.load() == bits(seed)


def test_a_cache_restored_from_a_backup_serves_without_its_server(site, web):
    site.configure(web.url).load()
    web.stop()
    site.cache.rename(site.cache.with_name("old"))
    shutil.copytree(site.cache.with_name("old"), site.cache)
    assert site.load("GEMM", "--reprogram") == GEMM


def test_a_cache_of_format_1_still_serves(site, make_web, set_clock):
    """The files in cache-v1 were written by the first release. Never regenerate them."""
    shutil.copytree(SOURCE / "tests/supply/cache-v1", site.cache)
    web = make_web(port=8471)
    web.default = answer(503, Retry_After=3600)
    site.configure(web.url)
    written = 1798200183 - int(time.time())
    set_clock(written + 3600)
    assert site.load() == b"abc"
    set_clock(written + 2 * DAY)
    site.refuses("io")
    assert site.load(pinned(b"abc")) == b"abc"
    web.default, web.files["GEMM.bin"] = serve(), b"abc"
    assert not site.node.ok("ip", "prefetch", "GEMM", "--type", "MCP")["images"][0]["fetched"]


@pytest.mark.parametrize("area", ["images", "seals", "records"])
@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 9)],
                         ids=["lost", "cut"])
def test_damage_costs_at_most_a_download(site, web, area, harm):
    site.configure(web.url).load()
    for path in site.cache.glob(f"{area}/*"):
        harm(path)
    assert site.load("GEMM", "--reprogram") == GEMM
    assert site.cached() == {GEMM}


def test_the_least_recently_used_image_goes(site, web):
    web.files.update({"FFT.bin": bits(2), "LZO.bin": bits(3)})
    site.configure(web.url, cache_size=450_000)
    for ip in ("GEMM", "FFT", "GEMM", "LZO"):
        site.load(ip)
    assert site.cached() == {GEMM, bits(3)}
    assert site.node.ok("metrics")["cache"] == {"images": 2, "bytes": 400_000, "limit": 450_000}


def test_an_image_being_programmed_is_not_evicted(site, web):
    gate = site.node.dir / "board-120:0"
    os.mkfifo(gate)
    web.files["FFT.bin"] = bits(2)
    request = site.configure(web.url, cache_size=1000).spawn()
    wait_until(lambda: [it["state"] for it in site.node.leases().values()] == ["programming"])
    assert site.load("FFT", kind="DCP") == bits(2)
    assert site.node.ok("ip", "prune", "--all") == {"removed": 1, "bytes": 200_000}
    assert site.cached() == {GEMM}
    assert gate.read_bytes() == GEMM
    assert request.wait(60) == 0


@pytest.mark.parametrize("source", ["server", "unannounced", "directory"])
def test_a_full_disk_is_an_error_that_leaves_the_node_working(site, web, small_disk, source):
    huge = bytes(17 * MB)
    if source == "directory":
        site.node.add_ip("HUGE", content=huge)
    else:
        web.files["HUGE.bin"] = huge
        web.scripts["HUGE.bin"] = [chunked(huge) if source == "unannounced" else serve()]
    site.configure(web.url, site.node.repository).load()
    assert "no space left" in site.refuses("io", "HUGE")
    assert source == "unannounced" or site.cached() == {GEMM}
    assert site.load() == GEMM


def test_two_downloads_that_each_fit_alone_do_not_fill_the_disk(site, web, hold, small_disk):
    web.files.update({"ONE.bin": bits(2, 9 * MB), "TWO.bin": bits(3, 9 * MB)})
    web.scripts["ONE.bin"] = [serve(cut=50_000, hold=hold)]
    first = site.configure(web.url, boards=2, ip_stall_timeout=600).spawn("ONE")
    wait_until(site.downloaded_so_far)
    assert "no space left" in site.node.fails("io", *site.request("TWO"))["message"]
    assert site.load() == GEMM
    hold.set()
    assert first.wait(60) == 0
    disk = shutil.disk_usage(site.node.state)
    assert disk.free >= disk.total // 20 and web.files["ONE.bin"] in site.cached()


def test_old_images_make_way_on_a_small_disk(site, web, small_disk):
    site.configure(web.url)
    for seed in range(4):
        web.files[f"IP{seed}.bin"] = bits(seed, 6 * MB)
        assert site.load(f"IP{seed}") == web.files[f"IP{seed}.bin"]


def test_only_root_reads_the_cache(site, web):
    site.configure(web.url).load()
    nobody = {"user": 65534, "group": 65534, "extra_groups": []}
    readable = subprocess.run(["find", site.cache, "-type", "f", "-readable"], capture_output=True,
                              cwd="/", **nobody)
    assert readable.stdout == b""
    assert site.node.ok("metrics", **nobody)["cache"]["bytes"] == len(GEMM)


@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer does not run under strace")
@pytest.mark.parametrize("call", ["flock", "ftruncate", "fsync", "rename", "unlink", "utimensat"])
def test_a_kill_at_any_step_leaves_the_cache_sound(site, web, call):
    site.configure(web.url, cache_size=300_000)
    web.files["FFT.bin"] = bits(2)
    calls = f"/^{call}(at2?)?$"
    for count in range(1, 100):
        site.node.ok("ip", "prefetch", "FFT", "--type", "MCP")
        done = subprocess.run(
            ["strace", "-f", "-o", "/dev/null", "-e", f"inject={calls}:signal=KILL:when={count}",
             *site.node.argv("ip", "prefetch", "GEMM", "--type", "MCP")], capture_output=True)
        site.cached()
        assert site.load() == GEMM
        site.node.ok("ip", "prune", "--all")
        assert [path for path in site.cache.rglob("*") if path.is_file()] == []
        if done.returncode == 0:
            break
    assert done.returncode == 0 and count > 1


def test_a_reflink_takes_no_space_and_is_still_a_copy(site):
    backing, disk = site.node.dir / "xfs", site.node.dir / "disk"
    disk.mkdir()
    backing.touch()
    os.truncate(backing, 320 * MB)
    subprocess.run(["mkfs.xfs", "-q", backing], check=True)
    if subprocess.run(["mount", "-o", "loop", backing, disk]).returncode:
        pytest.skip("this kernel cannot mount XFS from a loop device")
    try:
        image = bits(1, 8 * MB)
        site.configure(disk, state_dir=disk / "state").node.ok("bootstrap")
        (disk / "GEMM.bin").write_bytes(image)
        subprocess.run(["sync", disk / "GEMM.bin"], check=True)
        free = shutil.disk_usage(disk).free
        assert site.load() == image
        assert free - shutil.disk_usage(disk).free < 4 * MB
        with open(disk / "GEMM.bin", "r+b") as source:
            source.write(b"edited")
        assert next(disk.glob("state/cache/v1/images/*")).read_bytes() == image
    finally:
        site.node.run("teardown", "--force")
        subprocess.run(["umount", "-l", disk], check=True)
