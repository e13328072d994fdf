"""oci:// against docker-registry, filled by oras. Only the token realm is the tests' own."""

import base64
import gzip
import json
import ssl
import subprocess
import time
import urllib.request
from urllib.parse import parse_qs, urlsplit

import pytest
from supply.images import bits, pinned, sha256
from supply.web import answer, free_port, listens, make_certificate, openssl
from support.node import wait_until
from support.paths import CACHE

REGISTRY, ORAS = CACHE / "registry/usr/bin/docker-registry", CACHE / "oras/bin/oras"
GEMM, NAME = bits(1), "fpga/u250"
SECRET = "not-for-strangers"
PASSWORD = f"user = node\npassword = {SECRET}\n"
BASIC = "Basic " + base64.b64encode(f"node:{SECRET}".encode()).decode()
MANIFEST, BLOB = f"v2/{NAME}/manifests/GEMM", f"v2/{NAME}/blobs/sha256:{sha256(GEMM)}"


class Registry:
    def __init__(self, directory):
        self.dir, self.process = directory, None
        self.storage = directory / "storage"
        self.host = f"127.0.0.1:{free_port()}"
        self.url = f"oci+http://{self.host}/{NAME}"

    def start(self, http=None, **settings):
        self.stop()
        (self.dir / "config.yml").write_text(json.dumps({
            "version": "0.1", "storage": {"filesystem": {"rootdirectory": str(self.storage)}},
            "http": {"addr": self.host, **(http or {})}, **settings}))
        self.process = subprocess.Popen([REGISTRY, "serve", self.dir / "config.yml"],
                                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: listens(int(self.host.split(":")[1])), "docker-registry", 60)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def oras(self, *arguments):
        subprocess.run([ORAS, *arguments, "--plain-http"], cwd=self.dir, env={"HOME": self.dir},
                       check=True, capture_output=True)

    def push(self, tag, files, *what):
        for name, content in files.items():
            (self.dir / name).parent.mkdir(exist_ok=True)
            (self.dir / name).write_bytes(content)
        self.oras("push", f"{self.host}/{NAME}:{tag}", *(what or files))

    def stored(self, content):
        return next(self.storage.glob(f"**/blobs/sha256/*/{sha256(content)}/data"))


@pytest.fixture
def registry(site):
    """It has GEMM, and is the site's only repository."""
    if not (REGISTRY.exists() and ORAS.exists()):
        pytest.skip("docker-registry or oras is missing; tests/supply/prepare gets them")
    (site.node.dir / "registry").mkdir()
    registry = Registry(site.node.dir / "registry")
    try:
        registry.start()
        registry.push("GEMM", {"build/top.bin": GEMM})
        site.configure(registry.url)
        yield registry
    finally:
        registry.stop()


def encode(part):
    part = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(part).decode().rstrip("=")


def demand_tokens(registry, realm, authorization, http=None):
    """Restarts the registry so that it takes only tokens that `realm` has signed."""
    key, certificate = registry.dir / "realm.key", registry.dir / "realm.crt"
    openssl("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=realm", "-keyout", key,
            "-out", certificate)
    chain = [base64.b64encode(ssl.PEM_cert_to_DER_cert(certificate.read_text())).decode()]

    def issue(handler):
        if handler.headers["Authorization"] != authorization:
            return handler.answer(401)
        query, now = parse_qs(urlsplit(handler.path).query), int(time.time())
        kind, name, actions = query["scope"][0].split(":")
        text = encode({"typ": "JWT", "alg": "RS256", "x5c": chain}) + "." + encode({
            "iss": "realm", "aud": query["service"][0], "nbf": now - 60, "exp": now + 600,
            "access": [{"type": kind, "name": name, "actions": actions.split(",")}]})
        signature = subprocess.run(["openssl", "dgst", "-sha256", "-sign", key], check=True,
                                   input=text.encode(), capture_output=True).stdout
        handler.answer(200, json.dumps({"token": f"{text}.{encode(signature)}"}).encode())

    realm.default = issue
    registry.start(http, auth={"token": {"realm": f"{realm.url}/token", "service": "a, b&c",
                                         "issuer": "realm", "rootcertbundle": str(certificate)}})


def listed(site):
    return {it["ip"]: (it["sha256"], it["size"], it["cached"])
            for it in site.node.ok("ip", "list")["images"]}


def test_the_tag_is_followed_and_a_pin_rolls_back(site, registry):
    assert [site.load(pinned(GEMM, 12)), site.load(kind="DCP")] == [GEMM] * 2
    registry.stored(GEMM).unlink()
    assert site.load() == GEMM
    registry.push("GEMM", {"GEMM.bin.gz": gzip.compress(bits(2))})
    assert [site.load(), site.load(pinned(GEMM))] == [bits(2), GEMM]
    assert site.load(kind="DCP") == bits(2)
    site.refuses("bad-image", pinned(bits(3)))
    assert site.node.ok("ip", "prune")["removed"] == 1 and site.cached() == {bits(2)}


def test_what_the_registry_lacks_comes_from_the_next_repository(site, registry):
    registry.push("OTHER", {"OTHER.xclbin": bits(3)})
    site.configure(registry.url + "/", site.node.repository)
    for ip in ("FFT", "a+b", "x" * 129, "OTHER"):
        site.refuses("unavailable", ip)
        (site.node.repository / f"{ip}.bin").write_bytes(bits(2))
        assert site.load(ip) == bits(2)
    message = site.node.fails("refused", "ip", "add", registry.dir / "build/top.bin", "--ip",
                              "GEMM")["message"]
    assert f"{registry.url}:GEMM" in message


def test_only_one_whole_file_is_an_image(site, registry):
    registry.push("TWO", {"a.bin": bits(2), "b.bin": bits(3)})
    registry.push("DIRECTORY", {}, "build")
    registry.push("NOTHING", {})
    registry.push("PAGE", {"a.bin": b"<html>Sign in</html>"})
    for ip, words in (("TWO", "2 layers"), ("DIRECTORY", "directory"), ("NOTHING", "file name"),
                      ("PAGE", "web page")):
        assert words in site.refuses("bad-image", ip)
    registry.stored(GEMM).write_bytes(bits(2))
    assert "wrong checksum" in site.refuses("bad-image")
    site.configure(registry.url, max_image_size=1000)
    assert "max_image_size" in site.refuses("bad-image")


def test_a_cached_image_serves_in_an_outage_unless_it_was_replaced(site, registry):
    site.load()
    registry.stop()
    assert site.load() == GEMM and listed(site) == {"GEMM": (sha256(GEMM), len(GEMM), True)}
    assert "cannot fetch" in site.complaints()
    registry.start()
    registry.push("GEMM", {"GEMM.bin": bits(2)})
    registry.stored(bits(2)).unlink()
    assert "lacks the layer" in site.refuses("io")
    registry.stop()
    site.refuses("io")


def test_list_and_doctor(site, registry):
    registry.push("FFT", {"FFT.bin.gz": gzip.compress(bits(2))})
    registry.push("TWO", {"a.bin": bits(2), "b.bin": bits(3)})
    registry.push("NOTES", {"notes.txt": b"text"})
    assert listed(site) == {"GEMM": (sha256(GEMM), len(GEMM), False), "FFT": (None, None, False)}
    site.load("FFT")
    assert listed(site)["FFT"] == (sha256(bits(2)), len(bits(2)), True)
    assert not site.complaints()
    assert "has no repository" in site.configure(registry.url + "x").complaints()


def test_trusted_keys_refuse_a_registry_even_from_the_cache(site, registry):
    site.load()
    site.configure(registry.url, ip_trusted_keys=make_certificate(registry.dir))
    assert "a registry has none" in site.refuses("bad-image")
    assert "a registry has none" in site.refuses("bad-image", pinned(GEMM))
    assert "a registry has none" in site.complaints()


def test_an_anonymous_token(site, registry, web):
    demand_tokens(registry, web, None)
    assert site.load() == GEMM and len(web.log) == 1
    assert list(listed(site)) == ["GEMM"] and not site.complaints()


@pytest.mark.parametrize("section", ["", "[oci://{host}/fpga]", "[oci://{host}]",
                                     "[https://{host}]"])
def test_a_password_buys_a_token_over_tls(site, registry, make_web, section):
    pem = make_certificate(registry.dir)
    demand_tokens(registry, make_web(pem), BASIC,
                  {"tls": {"certificate": str(pem), "key": str(pem)}})

    def configure(text):
        site.configure(f"oci://{registry.host}/{NAME}", ip_ca_file=pem,
                       ip_credentials=site.credentials(text.format(host=registry.host)))

    configure(f"{section}\n{PASSWORD.replace(SECRET, SECRET + '2')}")
    message = site.refuses("io")
    assert "check ip_credentials" in message and SECRET not in message
    configure(f"[oci://{{host}}/other]\n{PASSWORD}")
    site.refuses("io")
    configure(f"{section}\n{PASSWORD}")
    assert site.load() == GEMM


def test_a_tls_registry_may_not_name_a_plain_realm(site, registry, web):
    pem = make_certificate(registry.dir)
    demand_tokens(registry, web, BASIC, {"tls": {"certificate": str(pem), "key": str(pem)}})
    site.configure(f"oci://{registry.host}/{NAME}", ip_ca_file=pem,
                   ip_credentials=site.credentials(PASSWORD))
    assert "no plain https" in site.refuses("io") and not web.log


def test_the_store_that_a_layer_redirects_to_gets_no_secret(site, registry, make_web):
    realm, store = make_web(), make_web()
    demand_tokens(registry, realm, BASIC)
    settings = json.loads((registry.dir / "config.yml").read_text())
    registry.start(auth=settings["auth"], middleware={
        "storage": [{"name": "redirect", "options": {"baseurl": store.url}}]})
    path = str(registry.stored(GEMM).relative_to(registry.storage))
    store.files[path] = GEMM
    store.scripts[path] = [answer(401, WWW_Authenticate=f'Bearer realm="{store.url}/token"')]
    site.configure(registry.url, ip_credentials=site.credentials(PASSWORD))
    site.refuses("io")
    assert site.load() == GEMM
    assert [(it.path, it.headers["Authorization"]) for it in store.log] == [(path, None)] * 2


@pytest.fixture
def mock(site, registry, web):
    """Serves the registry's manifest and layer, for answers that the real one never gives."""
    web.files[BLOB] = GEMM
    with urllib.request.urlopen(urllib.request.Request(
            f"http://{registry.host}/{MANIFEST}",
            headers={"Accept": "application/vnd.oci.image.manifest.v1+json"})) as reply:
        web.files[MANIFEST] = reply.read()
    web.repository = f"oci+http://127.0.0.1:{web.port}/{NAME}"
    web.challenge = answer(401, WWW_Authenticate=f'Basic realm="x", bearer realm="{web.url}/token"')
    site.configure(web.repository)
    return web


def test_a_token_that_expires_is_renewed(site, mock):
    mock.scripts = {MANIFEST: [mock.challenge], BLOB: [mock.challenge],
                    "token": [answer(200, b'{"token":"1"}'), answer(200, b'{"access_token":"2"}')]}
    assert site.load() == GEMM
    assert [it.headers["Authorization"] for it in mock.requests(BLOB)] == ["Bearer 1", "Bearer 2"]


def test_a_realm_that_gives_no_token_is_no_missing_image(site, mock):
    for token in (None, b"{}", b'{"token":"a\\r\\nX: y"}'):
        mock.scripts[MANIFEST], mock.files["token"] = [mock.challenge], token
        assert "gives no token" in site.refuses("io")


def test_a_plain_realm_gets_a_secret_that_passes_a_proxy_only_if_named(site, mock, make_web):
    """The mock is the proxy, under an address that is not known to be loopback."""
    named = f"[{mock.repository}]\n{PASSWORD}"
    realm = make_web().url
    mock.files["token"] = b'{"token":"1"}'
    mock.scripts[MANIFEST] = [answer(401, WWW_Authenticate=f'Bearer realm="{realm}/token"')] * 2
    proxy = f"http://[::ffff:127.0.0.1]:{mock.port}"
    site.configure(mock.repository, ip_proxy=proxy, ip_credentials=site.credentials(named))
    assert "unencrypted" in site.refuses("config") and not mock.requests("token")
    site.credentials(f"{named}[{realm}]\n{PASSWORD}")
    assert site.load() == GEMM and mock.requests("token")[0].headers["Authorization"] == BASIC


def test_tags_come_in_pages_and_an_index_is_refused(site, mock):
    mock.files[MANIFEST + "2"] = mock.files[MANIFEST]
    mock.files[MANIFEST + "3"] = b'{"manifests":[]}'
    mock.scripts[f"v2/{NAME}/tags/list"] = [
        answer(200, json.dumps({"tags": tags}).encode())
        for tags in (["GEMM"], ["GEMM2", "GEMM3"], None)]
    assert list(listed(site)) == ["GEMM", "GEMM2"]
    assert "an index" in site.refuses("bad-image", "GEMM3")


@pytest.mark.parametrize("rest", ["", "/", "/Fpga", "/fpga:v1", "/a/../b", "/a//b"])
def test_a_registry_needs_a_name_and_no_tag(site, rest):
    site.configure(f"oci://127.0.0.1:1{rest}")
    assert "oci://HOST/NAME" in site.node.fails("config", "ip", "list")["message"]
