"""Files under an image's name that are not the image: others' documents, parts, damaged copies."""

import json
import shutil
import subprocess

import pytest
from supply.images import bits, sha256, sums
from supply.web import answer, serve
from support.node import wait_until

GEMM = bits(1)
POINTER = (f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256(GEMM)}\n"
           f"size {len(GEMM)}\n").encode()
PAGE = "<!DOCTYPE html>\n<html><body>Sign in</body></html>\n"
NO_IMAGES = {
    "lfs": (POINTER, "Git LFS"),
    "lfs-crlf": (b"\xef\xbb\xbf" + POINTER.replace(b"\n", b"\r\n"), "Git LFS"),
    "annex": (b"/annex/objects/SHA256E-s200000--" + sha256(GEMM).encode() + b".bin\n", "git-annex"),
    "page": (PAGE.encode(), "web page"),
    "page-bom": (PAGE.encode("utf-8-sig"), "web page"),
    "page-utf16": (PAGE.encode("utf-16"), "web page"),
    "page-late": (b"\r\n" * 9000 + PAGE.encode(), "web page"),
    "xml": (b'<?xml version="1.0"?><Error><Code>NoSuchKey</Code></Error>', "web page"),
    "json": (b'{\n  "message": "Not Found"\n}', "JSON"),
    "blank": (b"\n", "blank"),
}


@pytest.mark.parametrize("kind", NO_IMAGES)
def test_what_is_plainly_no_image_is_refused_until_the_image_is_there(site, publish, kind):
    content, words = NO_IMAGES[kind]
    publish(content)
    assert words in site.refuses("bad-image")
    publish(GEMM)
    assert site.load() == GEMM


@pytest.mark.parametrize("listed", [POINTER, GEMM], ids=["pointer", "image"])
def test_a_pointer_is_named_whatever_the_sums_say(site, publish, listed):
    publish(POINTER)
    publish(sums({"GEMM.bin": listed}), "SHA256SUMS")
    assert "Git LFS" in site.refuses("bad-image")


def test_a_pointer_is_neither_added_nor_a_users_image_and_doctor_finds_it(site):
    node = site.configure(more="user_images = true\n").node
    pointer = node.dir / "GEMM.bin"
    pointer.write_bytes(POINTER)
    assert "Git LFS" in site.refuses("bad-image", None, "--image", pointer)
    assert "Git LFS" in node.fails("bad-image", "ip", "add", pointer)["message"]
    assert "Git LFS" in node.fails("bad-image", "ip", "inspect", pointer)["message"]
    shutil.copy(pointer, node.repository)
    assert "Git LFS" in site.complaints()


@pytest.mark.parametrize("content", [b"<h" + GEMM, b'{"' + GEMM, b"! SVF\nSIR 6 TDI (09);\n"],
                         ids=["<", "{", "text"])
def test_an_image_may_begin_with_anything(site, publish, content):
    publish(content)
    assert site.load() == content


def test_an_image_may_be_labelled_a_page(site, web):
    web.scripts["GEMM.bin"] = [answer(200, GEMM, Content_Type="text/html")]
    assert site.configure(web.url).load() == GEMM


@pytest.mark.parametrize("extension, kind", [("json", "json"), ("xcf", "xml")])
def test_a_type_may_take_documents(site, extension, kind):
    site.node.add_ip("GEMM", content=NO_IMAGES[kind][0], extension=extension)
    assert site.configure(more=f"extension = {extension}\n").load() == NO_IMAGES[kind][0]


def test_a_front_page_for_every_address_is_called_a_page(site, web):
    def front_page(handler):
        (serve() if handler.name in web.files else answer(200, PAGE.encode()))(handler)

    web.default = front_page
    assert "web page" in site.configure(web.url).refuses("bad-image")
    assert "web page" in site.complaints()


def test_sums_at_the_top_bind_the_directories_that_they_list(site, publish):
    publish(sums({"GEMM.bin": GEMM}), "SHA256SUMS")
    for name, content in (("MCP/GEMM.bin", bits(2)), ("DCP/GEMM.bin", bits(3)),
                          ("MCP/FFT.bin", bits(4))):
        publish(content, name)
    assert site.load() == bits(2)
    publish(b"", "SHA256SUMS")
    assert "holds no digest" in site.refuses("bad-image")
    publish(sums({"./MCP/GEMM.bin": bits(5), "dcp\\GEMM.bin": bits(3)}), "SHA256SUMS")
    assert "wrong checksum" in site.refuses("bad-image")
    assert "does not list MCP/FFT.bin" in site.refuses("bad-image", "FFT")
    assert site.load(kind="DCP") == bits(3)
    publish(sums({"GEMM.bin": bits(2)}), "MCP/SHA256SUMS")
    assert site.load() == bits(2)


@pytest.mark.parametrize("name, line", [
    ("MCP/GEMM.bin.sha256", "{}\n"), ("MCP/GEMM.bin.sha256", "{} *build/top.bin\r\n"),
    ("MCP/GEMM.bin.sha256sum", "SHA256 (GEMM.bin) = {}\n"), ("MCP/sha256sums", "{}  GEMM.bin\n"),
    ("MCP/SHA256SUMS.txt", "{}  GEMM.bin\n"), ("MCP/sha256sums.txt", "{}  GEMM.bin\n"),
    ("sha256sum.txt", "{}  MCP/GEMM.bin\n"),
])
def test_sums_under_another_name_bind(site, publish, name, line):
    publish(GEMM[:-1], "MCP/GEMM.bin")
    publish(line.format(sha256(GEMM)).encode(), name)
    assert name in site.refuses("bad-image")
    publish(GEMM, "MCP/GEMM.bin")
    assert site.load() == GEMM
    publish(line.format(sha256(bits(2))).encode(), name)
    site.refuses("bad-image")


def test_other_sums_show_a_change_that_the_server_does_not(site, web):
    web.default = serve(etags='"same date and size"')
    site.configure(web.url)
    for content in (GEMM, bits(2)):
        web.files.update({"GEMM.bin": content, "GEMM.bin.sha256": sha256(content).encode()})
        assert site.load() == content


def test_add_is_refused_where_sums_that_it_does_not_keep_would_refuse_the_image(site):
    node = site.configure().node
    (node.dir / "GEMM.bin").write_bytes(GEMM)
    (node.repository / "SHA256SUMS").write_bytes(sums({"MCP/GEMM.bin": bits(2)}))
    add = ("ip", "add", node.dir / "GEMM.bin", "--type", "MCP")
    assert f"{node.repository}/SHA256SUMS" in node.fails("bad-image", *add)["message"]
    assert not list(node.repository.glob("MCP/*"))
    (node.repository / "SHA256SUMS").write_bytes(sums({"MCP/GEMM.bin": GEMM}))
    node.ok(*add)
    assert site.load() == GEMM and not site.complaints()


def test_doctor_finds_images_that_other_sums_refuse(site):
    site.node.add_ip("GEMM", content=GEMM)
    site.configure().load()
    (site.node.repository / "GEMM.bin.sha256").write_text(sha256(b"an earlier build"))
    assert "GEMM.bin.sha256" in site.complaints()
    (site.node.repository / "GEMM.bin.sha256").rename(site.node.repository / "sha256sums.txt")
    assert "does not list GEMM.bin" in site.complaints()


def test_a_request_waits_for_a_copy_that_is_under_way(site):
    with open(site.node.repository / "GEMM.bin", "wb", buffering=0) as copy:
        copy.write(GEMM[:50_000])
        request = site.configure().spawn()
        wait_until(lambda: site.work_files() or request.poll() is not None)
        copy.write(GEMM[50_000:])
    assert site.on_board(json.loads(request.communicate(timeout=60)[0])) == GEMM


def test_a_copy_that_has_stalled_is_neither_loaded_nor_added(site):
    node = site.configure(ip_stall_timeout=1, more="user_images = true\n").node
    path = node.repository / "GEMM.bin"
    with open(path, "wb", buffering=0) as copy:
        copy.write(GEMM[:50_000])
        assert "being written" in site.refuses("io")
        assert "being written" in site.refuses("io", None, "--image", path, "--user", "nobody")
        assert "being written" in node.fails("io", "ip", "add", path, "--ip", "FFT")["message"]


def test_a_copy_by_another_machine_is_waited_for(site):
    """A writer beneath a FUSE mount is as unseen as one on another client of a file server."""
    share = site.node.dir / "share"
    share.mkdir()
    if subprocess.run(["bindfs", "-o", "attr_timeout=0", site.node.repository, share]).returncode:
        pytest.skip("FUSE cannot be mounted here")
    try:
        with open(site.node.repository / "GEMM.bin", "wb", buffering=0) as copy:
            copy.write(GEMM[:50_000])
            request = site.configure(share, ip_stall_timeout=3).spawn()
            with pytest.raises(subprocess.TimeoutExpired):
                request.wait(0.5)
            copy.write(GEMM[50_000:])
        assert site.on_board(json.loads(request.communicate(timeout=60)[0])) == GEMM
    finally:
        subprocess.run(["umount", "-l", share], check=True)


def test_a_file_system_image_with_fixed_dates_is_read_afresh(site):
    share, packed = site.node.dir / "share", site.node.dir / "packed"
    share.mkdir()
    site.configure(share)
    for content in (GEMM, bits(2)):
        site.node.add_ip("GEMM", content=content)
        packed.unlink(missing_ok=True)
        subprocess.run(["mksquashfs", site.node.repository, packed, "-all-time", "0", "-quiet",
                        "-no-progress"], check=True)
        if subprocess.run(["mount", "-o", "loop,ro", packed, share]).returncode:
            pytest.skip("this kernel cannot mount squashfs from a loop device")
        try:
            assert site.load() == content
        finally:
            subprocess.run(["umount", share], check=True)
