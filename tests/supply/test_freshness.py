"""Which repository serves an IP, and when it is asked again."""

import subprocess

import pytest
from supply.images import bits, sums
from supply.web import answer, serve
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


def test_an_unchanged_image_is_asked_for_but_not_loaded_again(node, web):
    node.configure(ip_repository=web.url)
    loads = []
    for job in "abc":
        lease = node.ok("pre-start", "--container", job, "--request", "MCP=1:GEMM")
        loads.append(lease["boards"][0]["reprogrammed"])
        node.ok("post-complete", "--container", job)
    assert loads == [True, False, False]
    assert [not it.headers["If-None-Match"] for it in web.requests("GEMM.bin")] == loads


@pytest.mark.parametrize("headers", [{}, {"ETag": 'W/"1"'}, {"Last_Modified": "soon"}], ids=str)
def test_what_names_no_version_is_downloaded_every_time(site, web, headers):
    def behave(handler):
        if handler.headers["If-None-Match"] or handler.headers["If-Modified-Since"]:
            return handler.begin(304)
        handler.answer(200, content, **headers)

    web.scripts["GEMM.bin"] = [behave] * 4
    site.configure(web.url)
    for content in (GEMM, bits(2)):
        assert site.load() == content


def test_a_server_that_refuses_head_is_still_checked_by_date(site, web):
    def dated(content, day):
        return answer(200, content, Last_Modified=f"Mon, {day} Jan 2024 00:00:00 GMT")

    web.scripts["GEMM.bin"] = [dated(GEMM, 15)] * 2 + [dated(bits(2), "08")] * 2
    site.configure(web.url)
    assert [site.load() for _ in range(3)] == [GEMM, GEMM, bits(2)]


def test_an_image_that_changes_under_its_sums_is_noticed(site, publish):
    publish(sums({"GEMM.bin": GEMM}), "SHA256SUMS")
    site.load()
    publish(bits(2))
    assert "wrong checksum" in site.refuses("bad-image")


def test_a_signature_in_a_redirect_makes_no_other_file_of_it(site, web):
    web.files["blob"] = GEMM
    web.scripts["GEMM.bin"] = [answer(307, Location=f"blob?v=1&X-Amz-Signature={n}") for n in "ab"]
    site.configure(web.url)
    assert [site.load(), site.load()] == [GEMM, GEMM]
    assert [bool(it.headers["If-None-Match"]) for it in web.requests("blob")] == [False, True]


@pytest.mark.parametrize("gives_way", ["no-cache", "?", None])
def test_a_cache_on_the_way_does_not_answer_for_the_server(site, web, gives_way):
    def cache(handler):
        if gives_way and gives_way in handler.path + handler.headers["Cache-Control"]:
            return serve()(handler)
        handler.answer(*((200, bits(2)) if handler.name == "GEMM.bin" else (404,)), Age=600)

    web.default = cache
    site.configure(web.url)
    if gives_way:
        assert site.load() == GEMM
        return
    assert "a cache on the way" in site.refuses("io") and "cache_ttl" in site.complaints()
    assert site.configure(web.url, cache_ttl=900).load() == bits(2)
    assert site.node.ok("ip", "prefetch", "GEMM")["images"]
