"""Which repository serves an IP, and when it is asked again."""

import functools
import os
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler

import pytest
from supply.images import bits, sums
from supply.web import Server, answer, serve
from support.paths import SANITIZED

GEMM = bits(1)


def libraries_opened(site):
    trace = site.node.dir / "trace"
    request = site.request()
    subprocess.run(["strace", "-f", "-e", "trace=openat", "-o", trace, *site.node.argv(*request)],
                   check=True, capture_output=True)
    site.node.ok("post-complete", *request[1:3])
    return {name for name in ("libcurl", "libcrypto") if name in trace.read_text()}


@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer does not run under strace")
@pytest.mark.parametrize("holder", ["server", "directory"])
def test_a_cached_image_loads_no_library_and_asks_no_server(site, web, holder):
    if holder == "directory":
        site.node.add_ip("GEMM", content=web.files.pop("GEMM.bin"))
    site.configure(web.url, site.node.repository, cache_ttl=3600)
    assert libraries_opened(site) == {"libcurl", "libcrypto"}
    web.log.clear()
    assert libraries_opened(site) == set()
    assert not web.log


def test_the_type_directory_comes_first_in_any_usual_case(site, web):
    web.files.update({"ip/a+b.bin": bits(2), "ip/mcp/a+b.bin": bits(3)})
    site.configure(f"{web.url}/ip/")
    assert site.load("a+b") == bits(3)
    assert site.load("a+b", kind="DCP") == bits(2)


def test_repositories_are_searched_in_order(site, web, make_web):
    second = make_web()
    second.files.update({"GEMM.bin": bits(2), "FFT.bin": bits(3), "LZO.bin": bits(4)})
    site.node.add_ip("GEMM", "FFT", content=b"local")
    site.configure(web.url, site.node.repository, second.url)
    assert [site.load(ip) for ip in ("GEMM", "FFT", "LZO")] == [GEMM, b"local", bits(4)]


def test_an_ip_is_found_as_soon_as_it_is_published(site, web):
    site.configure(web.url, site.node.repository)
    assert web.url in site.refuses("unavailable", "FFT")
    assert not list(site.cache.glob("records/*"))
    site.node.add_ip("FFT", content=b"local")
    assert site.load("FFT") == b"local"
    (site.node.repository / "FFT.bin").unlink()
    web.files["FFT.bin"] = bits(2)
    assert site.load("FFT") == bits(2)


def test_a_download_is_believed_for_cache_ttl(site, web):
    site.configure(web.url, cache_ttl=3600).load()
    web.files["GEMM.bin"] = bits(2)
    assert site.load() == GEMM
    assert site.configure(web.url, cache_ttl=0).load() == bits(2)


@pytest.mark.parametrize("with_sums", [False, True])
def test_a_check_downloads_nothing_and_notices_removal(site, web, with_sums):
    if with_sums:
        web.files["SHA256SUMS"] = sums({"GEMM.bin": GEMM})
    site.configure(web.url, cache_ttl=0).load()
    assert site.load() == GEMM
    assert [bool(it.headers["If-None-Match"]) for it in web.requests("GEMM.bin")] == [False, True]
    del web.files["GEMM.bin"]
    site.refuses("unavailable")


def test_a_server_with_only_dates_is_checked_by_date(site):
    statuses = []

    class Files(SimpleHTTPRequestHandler):
        def log_request(self, code="-", size="-"):
            if self.path == "/GEMM.bin":
                statuses.append(code)

    server = Server(("127.0.0.1", 0), functools.partial(Files, directory=site.node.repository))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        site.configure(f"http://127.0.0.1:{server.server_port}", cache_ttl=0)
        site.node.add_ip("GEMM", content=GEMM)
        os.utime(site.node.repository / "GEMM.bin", (1e9, 1e9))
        assert [site.load(), site.load()] == [GEMM, GEMM]
        assert statuses == [200, 304]
        # Versions that follow one another within a second have the same date.
        for seed in (2, 3, 4):
            site.node.add_ip("GEMM", content=bits(seed))
            assert site.load() == bits(seed)
    finally:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("outage", ["refusing", "failing", "silent"])
def test_a_download_serves_while_its_repository_is_down(site, web, hold, outage):
    site.node.add_ip("GEMM", content=b"from a later repository")
    site.configure(web.url, site.node.repository).load()
    site.configure(web.url, site.node.repository, cache_ttl=0, ip_stall_timeout=1)
    if outage == "refusing":
        web.stop()
    web.default = answer(503) if outage == "failing" else lambda handler: hold.wait(120)
    done = site.node.run(*site.request("GEMM", "--reprogram"))
    assert done.returncode == 0
    assert "using the cached copy of GEMM" in done.stderr
    assert (site.node.dir / "board-120:0").read_bytes() == GEMM


def test_a_repository_that_is_down_is_passed_over_but_not_called_empty(site, web):
    web.default = answer(503, Retry_After=3600)
    site.node.add_ip("FFT", content=b"local")
    site.configure(web.url, site.node.repository)
    assert site.load("FFT") == b"local"
    assert "503" in site.refuses("io")
    web.default = serve()
    assert site.load() == GEMM


def test_a_copy_known_to_be_old_does_not_stand_in(site, web):
    site.configure(web.url, cache_ttl=0).load()
    web.files["SHA256SUMS"] = sums({"GEMM.bin": bits(2)})
    web.scripts["GEMM.bin"] = [answer(503, Retry_After=3600)]
    site.refuses("io")
    web.default = answer(503, Retry_After=3600)
    site.refuses("io")
