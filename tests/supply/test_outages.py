"""What stands in for a repository that is away, and for how long."""

import shutil
import subprocess

import pytest
from supply.images import DAY, bits, sums
from supply.web import answer, serve

GEMM = bits(1)
DOWN = answer(503, Retry_After=3600)


@pytest.mark.parametrize("outage", ["refusing", "failing", "silent"])
def test_a_download_serves_while_its_repository_is_down(site, web, hold, outage):
    site.node.add_ip("GEMM", content=b"from a later repository")
    site.configure(web.url, site.node.repository, ip_stall_timeout=1).load()
    if outage == "refusing":
        web.stop()
    web.default = answer(503) if outage == "failing" else lambda handler: hold.wait(120)
    done = site.node.run(*site.request("GEMM", "--reprogram"))
    assert done.returncode == 0
    assert "using the cached copy of GEMM" in done.stderr
    assert (site.node.dir / "board-120:0").read_bytes() == GEMM


@pytest.mark.parametrize("cache_ttl", [None, 3 * 3600])
def test_it_serves_for_a_day_after_the_last_answer(site, web, set_clock, cache_ttl):
    site.configure(web.url, cache_ttl=cache_ttl).load()
    set_clock(10 * DAY)
    site.load()
    web.default = DOWN
    for hours in (12, 23):
        set_clock(10 * DAY + hours * 3600)
        assert site.load() == GEMM
    set_clock(11 * DAY + 3600)
    assert "503" in site.refuses("io")
    web.default = serve()
    assert site.load() == GEMM


def test_a_clock_set_back_makes_no_answer_new(site, web, set_clock):
    site.configure(web.url, cache_ttl=3600).load()
    web.files["GEMM.bin"] = bits(2)
    set_clock(-DAY)
    assert site.load() == bits(2)
    set_clock(-30 * DAY)
    web.default = DOWN
    site.refuses("io")


@pytest.mark.parametrize("news", ["other sums", "unlisted", "gone"])
def test_a_copy_known_to_be_old_does_not_stand_in(site, web, news):
    web.files["MCP/GEMM.bin"] = GEMM
    site.configure(web.url).load()
    if news == "gone":
        del web.files["MCP/GEMM.bin"]
        web.scripts["GEMM.bin"] = [DOWN]
    else:
        web.files["MCP/SHA256SUMS"] = sums({"FFT.bin" if news == "unlisted" else "GEMM.bin": b"2"})
        web.scripts["MCP/GEMM.bin"] = [DOWN]
    site.refuses("io")
    web.default = DOWN
    site.refuses("io")


@pytest.fixture(params=["down", "missing", "unmounted"])
def first(request, site, web):
    """A repository that has GEMM and comes before the node's; and a way to take it away."""
    if request.param == "down":
        def away():
            web.default = DOWN
            request.getfixturevalue("set_clock")(2 * DAY)

        site.configure(web.url, site.node.repository)
        yield away
        return
    share = site.node.dir / "share"
    share.mkdir()
    if request.param == "unmounted":
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", share], check=True)
    (share / "GEMM.bin").write_bytes(GEMM)
    site.configure(share, site.node.repository)
    yield lambda: (shutil.rmtree(share) if request.param == "missing"
                   else subprocess.run(["umount", share], check=True))
    subprocess.run(["umount", "-q", share])


def test_a_later_repository_stands_in_only_with_the_same_image(site, first):
    assert site.load() == GEMM
    first()
    site.node.add_ip("GEMM", content=bits(2))
    site.refuses("io")
    site.node.add_ip("GEMM", content=GEMM)
    assert site.load() == GEMM


def test_nothing_stands_in_for_an_image_that_was_never_seen(site, first):
    first()
    site.node.add_ip("GEMM", content=bits(2))
    site.refuses("io")


@pytest.mark.parametrize("first", ["missing", "unmounted"], indirect=True)
def test_nothing_is_added_to_a_share_that_is_away(site, first):
    site.load()
    first()
    site.node.add_ip("FFT")
    site.node.fails("io", "ip", "add", site.node.repository / "FFT.bin")
    assert not list(site.node.dir.glob("share/*"))


def test_a_mirror_stands_in_after_the_image_has_left_the_cache(site, web):
    web.files["FFT.bin"] = bits(2)
    site.node.add_ip("GEMM", content=GEMM)
    site.configure(web.url, site.node.repository, cache_size=300_000).load()
    site.load("FFT")
    assert site.cached() == {bits(2)}
    web.default = DOWN
    assert site.load() == GEMM


def test_a_directory_is_empty_on_purpose_once_it_holds_any_file(site, web):
    site.configure(site.node.repository, web.url)
    assert ".keep" in site.refuses("io")
    assert ".keep" in site.complaints()
    (site.node.repository / ".keep").touch()
    assert site.load() == GEMM
    assert not site.complaints()


def test_a_types_directory_that_leads_nowhere_is_not_passed_over(site):
    site.node.add_ip("GEMM")
    (site.node.repository / "mcp").symlink_to("/run/not-mounted/mcp")
    assert "mcp" in site.configure().refuses("io")
    assert site.load(kind="DCP") == b"GEMM bits"
