"""ip_trusted_keys, with signatures that openssl makes."""

import base64

import pytest
from supply.images import bits, pinned, sums
from supply.web import openssl

GEMM = bits(1)
ED25519 = ("-algorithm", "ed25519")
P256 = ("-algorithm", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
RSA = ("-algorithm", "rsa", "-pkeyopt", "rsa_keygen_bits:2048")


class Key:
    def __init__(self, directory, name, algorithm=ED25519):
        self.private, self.public = directory / f"{name}.key", directory / f"{name}.pub"
        openssl("genpkey", *algorithm, "-out", self.private)
        openssl("pkey", "-in", self.private, "-pubout", "-out", self.public)

    def sign(self, path, *dgst):
        signature = path.with_suffix(".sig")
        if dgst:
            openssl("dgst", *dgst, "-sign", self.private, "-out", signature, path)
        else:
            openssl("pkeyutl", "-sign", "-rawin", "-inkey", self.private, "-in", path,
                    "-out", signature)
        return signature


@pytest.fixture
def listing(site):
    site.node.add_ip("GEMM", content=GEMM)
    path = site.node.repository / "SHA256SUMS"
    path.write_bytes(sums({"GEMM.bin": GEMM}))
    return path


@pytest.fixture
def key(scratch):
    return Key(scratch, "site")


@pytest.mark.parametrize("algorithm, dgst", [
    (ED25519, ()), (P256, ()), (P256, ("-sha256",)), (P256, ("-sha384",)), (RSA, ()),
    (RSA, ("-sha512",)), (RSA, ("-sha256", "-sigopt", "rsa_padding_mode:pss")),
], ids=lambda words: "".join(words[:2]))
def test_signed_sums_bind(site, scratch, listing, algorithm, dgst):
    key = Key(scratch, "site", algorithm)
    key.sign(listing, *dgst)
    assert site.configure(ip_trusted_keys=key.public).load() == GEMM
    site.node.add_ip("GEMM", content=bits(2))
    assert "wrong checksum" in site.refuses("bad-image")
    listing.write_bytes(sums({"GEMM.bin": bits(2)}))
    assert "none of ip_trusted_keys" in site.refuses("bad-image")


@pytest.mark.parametrize("form", ["bundle", "der", "certificate", "crlf", "base64"])
def test_keys_and_signatures_in_other_forms(site, scratch, listing, key, form):
    signature = key.sign(listing)
    if form == "bundle":
        key.public.write_text(Key(scratch, "old").public.read_text() + key.public.read_text())
    elif form == "der":
        openssl("pkey", "-in", key.private, "-pubout", "-outform", "der", "-out", key.public)
    elif form == "certificate":
        openssl("req", "-x509", "-key", key.private, "-subj", "/CN=site", "-out", key.public)
    elif form == "crlf":
        key.public.write_bytes(b"\xef\xbb\xbf" + key.public.read_bytes().replace(b"\n", b"\r\n"))
    else:
        signature.write_bytes(base64.encodebytes(signature.read_bytes()))
    assert site.configure(ip_trusted_keys=key.public).load() == GEMM


def test_a_cached_image_needs_a_signature_too(site, scratch, listing, key):
    site.configure().load()
    site.configure(ip_trusted_keys=key.public)
    assert "SHA256SUMS.sig is missing" in site.refuses("bad-image")
    Key(scratch, "stranger").sign(listing)
    assert "none of ip_trusted_keys" in site.refuses("bad-image")
    key.sign(listing).write_bytes(b"")
    site.refuses("bad-image")
    key.sign(listing)
    assert site.load() == GEMM
    listing.unlink()
    assert "SHA256SUMS is missing" in site.refuses("bad-image")


def test_a_download_is_trusted_as_long_as_its_key(site, scratch, web, listing, key):
    new = Key(scratch, "new")
    web.files["SHA256SUMS"] = listing.read_bytes()
    site.configure(web.url).load()
    site.configure(web.url, ip_trusted_keys=key.public).refuses("bad-image")
    web.files["SHA256SUMS.sig"] = key.sign(listing).read_bytes()
    assert site.load() == GEMM
    web.log.clear()
    site.configure(web.url, ip_trusted_keys=f"{new.public}, {key.public}", cache_ttl=3600)
    assert site.load() == GEMM
    assert not web.log
    key.public.write_bytes(new.public.read_bytes())
    assert "none of ip_trusted_keys" in site.refuses("bad-image")


def test_a_roll_back_needs_a_key_that_is_still_trusted(site, scratch, listing, key):
    def publish(content, signer):
        site.node.add_ip("GEMM", content=content)
        listing.write_bytes(sums({"GEMM.bin": content}))
        signer.sign(listing)
        assert site.load() == content

    new = Key(scratch, "new")
    site.configure().load()
    site.configure(ip_trusted_keys=f"{key.public}, {new.public}")
    publish(bits(2), key)
    publish(bits(3), new)
    site.refuses("bad-image", pinned(GEMM))
    assert site.load(pinned(bits(2))) == bits(2)
    site.configure(ip_trusted_keys=new.public).refuses("bad-image", pinned(bits(2)))


def test_unfit_keys_are_named(site, scratch, listing, key):
    key.sign(listing)
    assert "no public key" in site.configure(ip_trusted_keys=key.private).refuses("config")
    key.public.chmod(0o666)
    assert "not trusted" in site.configure(ip_trusted_keys=key.public).refuses("config")
    weak = Key(scratch, "weak", ("-algorithm", "rsa", "-pkeyopt", "rsa_keygen_bits:1024"))
    weak.sign(listing)
    assert "weak key" in site.configure(ip_trusted_keys=weak.public).refuses("config")


def test_a_users_own_image_needs_a_signature_too(site, listing, key):
    site.configure(ip_trusted_keys=key.public, more="user_images = true\n")
    own = (None, "--image", listing.with_name("GEMM.bin"), "--user", "nobody")
    assert "no signature" in site.refuses("bad-image", *own)
    key.sign(listing)
    assert site.load(*own) == GEMM


def test_adding_to_a_signed_repository_asks_for_a_signature(site, scratch, key):
    (scratch / "FFT.bin").write_bytes(bits(2))
    done = site.configure(ip_trusted_keys=key.public).node.run("ip", "add", scratch / "FFT.bin")
    assert done.returncode == 0 and "sign it now" in done.stderr
    key.sign(site.node.repository / "SHA256SUMS")
    assert site.load("FFT") == bits(2)
