"""IP@sha256:HEX: that very image, from a repository or from the cache."""

import pytest
from supply.images import DAY, bits, pinned, sha256
from supply.web import answer

OLD, NEW = bits(1), bits(2)


@pytest.mark.parametrize("digits", [12, 64])
def test_a_pin_takes_that_image_or_none(site, publish, digits):
    assert sha256(NEW)[:digits] in site.refuses("bad-image", pinned(NEW, digits))
    site.refuses("bad-image", pinned(OLD, digits, "FFT"))
    assert site.load(pinned(OLD, digits)) == OLD


@pytest.mark.parametrize("digits", [12, 64])
def test_a_pin_rolls_back_to_what_the_cache_still_has(site, publish, digits):
    site.load()
    publish(NEW)
    assert [site.load(), site.load(pinned(OLD, digits)), site.load()] == [NEW, OLD, NEW]
    publish(None)
    assert site.load(pinned(OLD, digits)) == OLD
    site.node.ok("ip", "prune", "--all")
    site.refuses("bad-image", pinned(OLD, digits))


def test_a_pin_reaches_no_image_of_another_ip_type_or_user(site, publish):
    own = site.node.dir / "GEMM.bin"
    own.write_bytes(bits(3))
    publish(bits(4), "FFT.bin")
    publish(bits(5), "DCP/GEMM.bin")
    loaded = [site.load(None, "--image", own), site.load("FFT"), site.load(kind="DCP")]
    assert loaded == [bits(3), bits(4), bits(5)]
    for content in loaded:
        site.refuses("bad-image", pinned(content))


@pytest.mark.parametrize("digits", [12, 64])
def test_a_pinned_image_outlasts_any_outage(site, web, set_clock, digits):
    site.configure(web.url).load()
    web.default = answer(503, Retry_After=3600)
    set_clock(30 * DAY)
    site.refuses("io")
    site.refuses("io", pinned(NEW, digits))
    assert site.load(pinned(OLD, digits)) == OLD


def test_any_repository_may_have_the_pinned_image(site, web, make_web):
    down = make_web()
    down.default = answer(503, Retry_After=3600)
    site.node.add_ip("GEMM", content=NEW)
    assert site.configure(down.url, web.url, site.node.repository).load(pinned(NEW)) == NEW


def test_digits_that_fit_two_images_are_refused(site, publish):
    one, other = b"build 9800684c8376", b"build aa6106597170"
    assert sha256(one)[:12] == sha256(other)[:12]
    publish(one)
    site.load()
    publish(other)
    assert "more digits" in site.refuses("bad-image", pinned(one, 12))
    assert [site.load(pinned(other, 20)), site.load(pinned(one, 20))] == [other, one]
    publish(None)
    assert "more digits" in site.refuses("bad-image", pinned(one, 12))


def test_prefetch_takes_a_pin(site, publish):
    publish(NEW, "DCP/GEMM.bin")
    name = f"GEMM@sha256:{sha256(NEW)[:12].upper()}"
    image, = site.node.ok("ip", "prefetch", name, "--load")["images"]
    assert (image["ip"], image["type"], image["sha256"]) == ("GEMM", "DCP", sha256(NEW))
    assert (site.node.dir / f"board-{image['board']}").read_bytes() == NEW
    site.node.fails("bad-image", "ip", "prefetch", pinned(bits(3)))
    for digest in ("", "sha256:", "sha256:" + "a" * 11, "sha256:" + "a" * 65, "md5:" + "a" * 32,
                   "sha256:" + "a" * 12 + "g"):
        site.node.fails("usage", "ip", "prefetch", f"GEMM@{digest}")
