"""Images that are stored as ID.EXT.gz."""

import gzip
from pathlib import Path

import pytest
from supply.images import bits, pinned, sha256, sums
from supply.web import answer

GEMM = bits(1, 600_000)
PACKED = gzip.compress(GEMM)
BAD = {
    "cut": (PACKED[:-5000], "cut short"),
    "no trailer": (PACKED[:-1], "cut short"),
    "garbage": (PACKED + b"garbage", "follow its end"),
    "one zero": (PACKED + b"\0", "follow its end"),
    "damaged": (PACKED[:9000] + bytes([PACKED[9000] ^ 1]) + PACKED[9001:], "no whole gzip"),
    "not gzipped": (GEMM, "no whole gzip"),
    "twice": (gzip.compress(PACKED), "twice"),
    "nothing": (gzip.compress(b""), "empty"),
    "page": (gzip.compress(b"<html>Sign in</html>"), "web page"),
    "too large": (gzip.compress(bytes(5_000_000)), "max_image_size"),
}


@pytest.fixture
def put(publish):
    publish(None)
    return lambda content, name="GEMM.bin.gz": publish(content, name)


def listed(site):
    return [(it["ip"], it["sha256"], it["size"], it["cached"])
            for it in site.node.ok("ip", "list")["images"]]


def test_the_board_gets_the_unpacked_image_and_each_new_one(site, put):
    put(PACKED)
    assert [site.load(), site.load()] == [GEMM] * 2
    put(gzip.compress(bits(2)) + gzip.compress(bits(3)))
    assert site.load() == bits(2) + bits(3)
    put(bits(4), "GEMM.bin")
    assert site.load() == bits(4)
    assert site.cached() == {GEMM, bits(2) + bits(3), bits(4)} and not site.work_files()


@pytest.mark.parametrize("name", ["SHA256SUMS", "GEMM.bin.gz.sha256"])
def test_sums_are_of_the_file_and_pins_of_the_image(site, put, name):
    put(PACKED)
    put(sums({"GEMM.bin.gz": GEMM}), name)
    assert "wrong checksum" in site.refuses("bad-image")
    put(sums({"GEMM.bin.gz": PACKED}), name)
    site.refuses("bad-image", pinned(PACKED))
    assert [site.load(pinned(GEMM, 12)), site.load()] == [GEMM] * 2
    assert not site.node.ok("ip", "prefetch", "GEMM", "--type", "MCP")["images"][0]["fetched"]
    assert not site.complaints()


def test_the_list_shows_no_digest_that_is_not_a_pin(site, put):
    put(PACKED)
    put(sums({"GEMM.bin.gz": PACKED}), "SHA256SUMS")
    assert listed(site) == [("GEMM", None, None, False)]
    site.load()
    assert listed(site) == [("GEMM", sha256(GEMM), len(GEMM), True)]


def test_a_server_may_label_the_file_as_encoded(site, web):
    web.files = {}
    web.scripts["GEMM.bin.gz"] = [answer(200, PACKED, Content_Encoding="gzip")]
    assert site.configure(web.url).load() == GEMM


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_file_is_refused_everywhere(site, web, kind):
    content, words = BAD[kind]
    path = site.node.dir / "GEMM.bin.gz"
    path.write_bytes(content)
    web.files = {"GEMM.bin.gz": content}
    site.configure(site.node.repository, max_image_size="1M", more="user_images = true\n")
    for command in ("add", "inspect"):
        assert words in site.node.fails("bad-image", "ip", command, path)["message"]
    assert not list(site.node.repository.iterdir())
    assert not list(Path("/tmp").glob("fpgalease-??????/GEMM.bin"))
    assert words in site.refuses("bad-image", None, "--image", path)
    assert words in site.configure(web.url, max_image_size="1M").refuses("bad-image")
    assert not site.cached()


def test_add_stores_the_file_as_it_is(site):
    node = site.configure(more="user_images = true\n").node
    path = node.dir / "GEMM.bin.gz"
    path.write_bytes(PACKED)
    assert site.load(None, "--image", path) == GEMM
    (node.repository / "SHA256SUMS").touch()
    assert node.ok("ip", "add", path) == {"ip": "GEMM", "path": f"{node.repository}/GEMM.bin.gz",
                                          "sha256": sha256(GEMM), "size": len(GEMM)}
    assert (node.repository / "SHA256SUMS").read_bytes() == sums({"GEMM.bin.gz": PACKED})
    assert site.load() == GEMM

    path.with_suffix("").write_bytes(bits(2))
    node.fails("refused", "ip", "add", path.with_suffix(""))
    node.ok("ip", "add", path.with_suffix(""), "--force")
    assert site.load() == bits(2)
    assert "found first" in node.fails("refused", "ip", "add", path, "--force")["message"]


def test_inspect_reads_what_is_inside(site):
    node = site.configure().node
    text = b"TRST OFF;\nENDIR IDLE;\nSTATE RESET;\nSIR 6 TDI (09);\nSDR 32 TDI (00000000);\n"
    (node.dir / "top.svf").write_bytes(text)
    (node.dir / "top.svf.gz").write_bytes(gzip.compress(text))
    inside = node.ok("ip", "inspect", node.dir / "top.svf.gz")
    assert inside == node.ok("ip", "inspect", node.dir / "top.svf")
    assert inside["sha256"] == sha256(text)
    assert not list(Path("/tmp").glob("fpgalease-??????/top.svf"))
