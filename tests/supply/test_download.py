"""Downloads from servers that are slow, broken or wrong."""

import gzip
import signal
import subprocess
import uuid

import pytest
from supply.images import bits, sums
from supply.web import answer, chunked, serve, unframed
from support.node import wait_until

GEMM = bits(1)
BOOT_ID = "/proc/sys/kernel/random/boot_id"


def ranges(web):
    return [request.headers["Range"] for request in web.requests("GEMM.bin")]


def kill_a_download(site, web, hold):
    """Leaves 30,000 bytes of it, and returns their file."""
    web.scripts["GEMM.bin"] = [serve(cut=30_000, hold=hold)]
    victim = site.configure(web.url, boards=2).spawn()
    wait_until(lambda: site.downloaded_so_far() == 30_000)
    victim.kill()
    victim.wait()
    return next(site.cache.glob("work/*.download"))


def test_a_cut_download_is_resumed(site, web):
    """It is cut more often than a request is retried, but gets further each time."""
    web.scripts["GEMM.bin"] = [serve(cut=30_000)] * 5
    assert site.configure(web.url).load() == GEMM
    assert ranges(web) == [None] + [f"bytes={30_000 * n}-" for n in range(1, 6)]


@pytest.mark.parametrize("server", [{"ranges": False}, {"etags": False}], ids=str)
def test_what_cannot_be_resumed_starts_again(site, web, server):
    web.default = serve(**server)
    web.scripts["GEMM.bin"] = [serve(cut=30_000, **server)]
    assert site.configure(web.url).load() == GEMM


@pytest.mark.parametrize("if_range", [True, False])
@pytest.mark.parametrize("size", [200_000, 10_000])
def test_two_versions_are_never_joined(site, web, if_range, size):
    def cut_and_replace(handler):
        serve(cut=30_000)(handler)
        web.files["GEMM.bin"] = bits(2, size)

    web.default = serve(if_range=if_range)
    web.scripts["GEMM.bin"] = [cut_and_replace]
    assert site.configure(web.url).load() == bits(2, size)


@pytest.mark.parametrize("first", ["GEMM.bin", "v1"])
def test_the_files_behind_two_redirects_are_never_joined(site, web, first):
    web.files.update({"v1": GEMM, "v2": bits(2)})
    web.default = serve(etags='"same date and size"')
    web.scripts["GEMM.bin"] = [answer(302, Location="v1")] * (first == "v1")
    web.scripts.setdefault(first, []).append(serve(cut=30_000, etags='"same date and size"'))
    web.scripts["GEMM.bin"] += [answer(302, Location="v2")] * 3
    assert site.configure(web.url).load() == bits(2)


def test_a_part_from_before_a_reboot_is_not_continued(site, web, hold):
    """A power cut may have left anything in it."""
    kill_a_download(site, web, hold).write_bytes(bytes(30_000))
    boot_id = site.node.dir / "boot_id"
    boot_id.write_text(f"{uuid.uuid4()}\n")
    subprocess.run(["mount", "--bind", boot_id, BOOT_ID], check=True)
    try:
        assert site.load() == GEMM
    finally:
        subprocess.run(["umount", BOOT_ID], check=True)


def test_a_download_that_is_always_cut_never_reaches_a_board(site, web):
    web.default = serve(cut=30_000, ranges=False)
    assert f"cannot fetch {web.url}/GEMM.bin" in site.configure(web.url).refuses("io")
    assert len(ranges(web)) == 4
    assert not site.cached()
    web.default = serve()
    assert site.load() == GEMM


def test_a_cut_download_with_a_wrong_digest_forces_a_fresh_copy(site, web):
    """Only the digest shows the fault: first in bytes that are resumed, then in a silent cut."""
    def cut_and_garble(handler):
        handler.begin(200, Content_Length=len(GEMM))
        handler.wfile.write(bytes(30_000))
        handler.close_connection = True

    web.files["SHA256SUMS"] = sums({"GEMM.bin": GEMM})
    web.scripts["GEMM.bin"] = [cut_and_garble, serve(), unframed(GEMM[:30_000])]
    assert "wrong checksum" in site.configure(web.url).refuses("bad-image")
    assert ranges(web) == [None, "bytes=30000-", None] and not site.cached()
    assert site.load() == GEMM
    assert ranges(web)[3:] == [None] and site.cached() == {GEMM}


def test_a_stalled_download_is_given_up_and_resumed(site, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=30_000, hold=hold)]
    assert site.configure(web.url, ip_stall_timeout=1).load() == GEMM
    assert ranges(web)[-1] == "bytes=30000-"


def test_retry_after_is_honoured(site, web):
    web.scripts["GEMM.bin"] = [answer(429, Retry_After=2), answer(502)]
    assert site.configure(web.url).load() == GEMM
    first, second, third = (request.time for request in web.requests("GEMM.bin"))
    assert second - first >= 2
    assert third - second >= 0.5


def test_a_long_retry_after_is_not_waited_for(site, web):
    web.default = answer(503, Retry_After=3600)
    assert "3600 s" in site.configure(web.url).refuses("io")
    assert len(web.log) == 1


def test_a_killed_download_is_resumed_by_the_next_request(site, web, hold):
    kill_a_download(site, web, hold)
    assert not site.cached()
    assert site.load() == GEMM
    assert ranges(web) == [None, "bytes=30000-"]
    assert not site.work_files()


def test_a_damaged_beginning_is_fetched_again(site, web, hold):
    web.files["SHA256SUMS"] = sums({"GEMM.bin": GEMM})
    kill_a_download(site, web, hold).write_bytes(bytes(30_000))
    assert site.load() == GEMM
    assert ranges(web) == [None, "bytes=30000-", None]


def test_an_interrupted_download_leaves_nothing(site, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=30_000, hold=hold)]
    request = site.configure(web.url, ip_stall_timeout=600).spawn()
    wait_until(site.downloaded_so_far)
    request.send_signal(signal.SIGINT)
    assert request.wait(60) != 0
    assert not site.work_files()
    assert {board["state"] for board in site.node.boards().values()} == {"free"}


@pytest.mark.parametrize("behaviour, words", [
    (unframed(GEMM[:1000]), "without a length"),
    (answer(200, gzip.compress(GEMM), Content_Encoding="gzip"), "compressed"),
    (answer(200, GEMM[:999], Content_Encoding="compress"), "compressed"),
    (answer(200, b"Please sign in", Content_Type="text/html; charset=utf-8"), "web page"),
    (answer(200), "is empty"),
    (answer(200, bytes(300_001)), "max_image_size"),
    (chunked(bytes(300_001)), "max_image_size"),
], ids=["unframed", "compressed", "compressed-otherwise", "page", "empty", "oversized",
        "oversized-unannounced"])
def test_what_is_not_the_image_is_refused(site, web, behaviour, words):
    web.scripts["GEMM.bin"] = [behaviour]
    assert words in site.configure(web.url, max_image_size=300_000).refuses("bad-image")
    assert not site.cached()


def test_a_download_needs_no_length_if_its_end_is_certain(site, web):
    web.scripts["GEMM.bin"] = [chunked(GEMM), unframed(bits(2)[:1000]), unframed(bits(2))]
    assert site.configure(web.url, cache_ttl=0).load() == GEMM
    web.files["SHA256SUMS"] = sums({"GEMM.bin": bits(2)})
    assert "wrong checksum" in site.refuses("bad-image")
    assert site.load() == bits(2)


def test_sums_that_cannot_be_fetched_are_not_taken_as_absent(site, web):
    web.scripts["SHA256SUMS"] = [answer(403)]
    assert "SHA256SUMS: the server answered 403" in site.configure(web.url).refuses("io")


def test_an_unlisted_image_is_refused_without_downloading_it(site, web):
    web.files["SHA256SUMS"] = sums({"FFT.bin": GEMM})
    assert "does not list GEMM.bin" in site.configure(web.url).refuses("bad-image")
    assert ranges(web) == ["bytes=0-0"]
    site.refuses("unavailable", "LZO")


def test_a_version_published_meanwhile_is_no_error(site, web):
    web.files["SHA256SUMS"] = sums({"GEMM.bin": GEMM})
    web.scripts["SHA256SUMS"] = [answer(200, sums({"GEMM.bin": bits(2)}))]
    assert site.configure(web.url).load() == GEMM
    assert len(ranges(web)) == 1
