"""--image: a job's own file."""

import os

import pytest
from supply.images import bits, sha256

OWN = bits(7)


@pytest.fixture
def own(site):
    site.configure(more="user_images = true\nassume_unchanged = true\n")
    path = site.node.dir / "home/GEMM.bin"
    path.parent.mkdir()
    path.write_bytes(OWN)
    return path


def bring(path, user="nobody"):
    return (None, "--image", path, "--user", user)


def test_it_never_poses_as_the_repositorys(site, own):
    site.node.add_ip("GEMM", content=bits(1))
    assert site.load(*bring(own)) == OWN
    assert site.node.boards()["120:0"]["ip"] == f"user:{sha256(OWN)[:12]}"
    assert site.load("GEMM", "--user", "nobody") == bits(1)
    (site.node.repository / "GEMM.bin").unlink()
    site.load(*bring(own))
    site.refuses("unavailable", "GEMM")


def test_the_type_must_allow_it(site, own):
    assert "user_images" in site.configure().refuses("refused", *bring(own))


@pytest.mark.parametrize("closed", ["file", "directory", "link"])
def test_it_is_read_with_the_users_rights_even_when_cached(site, own, closed):
    assert site.load(*bring(own)) == OWN
    (own.parent if closed == "directory" else own).chmod(0o700)
    if closed == "link":
        (site.node.dir / "link.bin").symlink_to(own)
        own = site.node.dir / "link.bin"
    assert "user nobody cannot read" in site.refuses("refused", *bring(own))
    assert site.load(*bring(own, "root"), "--reprogram") == OWN


def test_an_edited_file_is_loaded_anew(site, own):
    site.load(*bring(own))
    own.write_bytes(bits(8))
    assert site.load(*bring(own)) == bits(8)


def test_what_is_no_file_is_refused_at_once(site, own):
    os.mkfifo(own.with_name("fifo.bin"))
    for path in (own.with_name("fifo.bin"), "/dev/zero", own.parent, "/proc/self/status"):
        assert "not a regular file" in site.refuses("bad-image", *bring(path))
    assert "cannot find" in site.refuses("unavailable", *bring(own.with_name("gone.bin")))
    os.truncate(own, 1 << 40)
    assert "max_image_size" in site.refuses("bad-image", *bring(own))
