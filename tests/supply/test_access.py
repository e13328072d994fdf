"""TLS, proxies, redirects and the secrets that go with them."""

import base64
import os
import subprocess

import pytest
from supply.images import bits
from supply.web import answer, free_port, guarded, listens, make_certificate
from support.node import wait_until

GEMM = bits(1)
SECRET = "s3cr3t-Zq9"
BASIC = "Basic " + base64.b64encode(f"node:{SECRET}".encode()).decode()
KINDS = {
    "token": f"token = {SECRET}\n",
    "password": f"user = node\npassword = {SECRET}\n",
    "s3": f"access_key = node\nsecret_key = {SECRET}\nsession_token = {SECRET}\n",
}


@pytest.fixture
def certificate(scratch):
    return make_certificate(scratch)


@pytest.fixture
def secure(make_web, certificate):
    web = make_web(certificate)
    web.files["GEMM.bin"] = GEMM
    return web


@pytest.fixture
def proxy(site):
    port, settings = free_port(), site.node.dir / "tinyproxy.conf"
    settings.write_text(f"Listen 127.0.0.1\nPort {port}\nBasicAuth node {SECRET}\nTimeout 120\n"
                        f'LogFile "{site.node.dir}/proxy.log"\n')
    site.node.processes.append(subprocess.Popen(["tinyproxy", "-d", "-c", settings]))
    wait_until(lambda: listens(port), "tinyproxy")
    return f"http://127.0.0.1:{port}"


def test_https_needs_the_sites_ca(site, secure, certificate):
    assert "ip_ca_file" in site.configure(secure.url).refuses("io")
    assert site.configure(secure.url, ip_ca_file=certificate).load() == GEMM


def test_a_certificate_for_another_name_is_refused(site, secure, certificate):
    site.configure(f"https://localhost:{secure.port}", ip_ca_file=certificate).refuses("io")
    assert not secure.log


@pytest.mark.parametrize("kind, header", [("token", f"Bearer {SECRET}"), ("password", BASIC)])
def test_a_secret_opens_the_repository_and_is_kept_nowhere(site, secure, certificate, kind, header):
    secure.default = guarded(header)
    assert "ip_credentials" in site.configure(secure.url, ip_ca_file=certificate).refuses("io")
    site.configure(secure.url, ip_ca_file=certificate, ip_credentials=site.credentials(KINDS[kind]))
    secure.scripts["GEMM.bin"] = [answer(500, header.encode())]
    done = site.node.run("--json", *site.request())
    assert done.returncode == 0
    said = done.stdout + done.stderr + site.node.run("history").stdout
    stored = b"".join(path.read_bytes() for path in site.node.state.rglob("*") if path.is_file())
    for secret in (SECRET, header.split()[1]):
        assert secret not in said and secret.encode() not in stored


def test_a_secret_goes_only_to_its_own_repository(site, web, make_web):
    other = make_web()
    web.default = guarded(f"Bearer {SECRET}")
    site.configure(other.url, web.url, ip_credentials=site.credentials(KINDS["token"]))
    assert "several servers" in site.refuses("config")
    site.credentials(f"[{web.url}]\n{KINDS['token']}")
    assert site.load() == GEMM
    assert other.log and not any(request.headers["Authorization"] for request in other.log)


@pytest.fixture
def far(make_web):
    """A server on an address of the sandbox's own network that is no loopback address."""
    subprocess.run(["ip", "address", "add", "192.0.2.7/32", "dev", "lo"], check=True)
    web = make_web(host="192.0.2.7")
    web.files["ip/GEMM.bin"] = GEMM
    yield web
    subprocess.run(["ip", "address", "del", "192.0.2.7/32", "dev", "lo"], check=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("heading", ["", "[default]\n"])
def test_a_secret_crosses_the_network_in_the_clear_only_if_named_so(site, far, kind, heading):
    site.configure(f"{far.url}/ip", ip_credentials=site.credentials(heading + KINDS[kind]))
    assert f"[{far.url}/ip]" in site.refuses("config")
    assert f"[{far.url}/ip]" in site.complaints() and not far.log
    site.credentials(f"{heading}token = other\n[{far.url}/ip]\n{KINDS[kind]}")
    far.scripts["ip/GEMM.bin"] = [answer(302, Location="/public")]
    far.files["public"] = GEMM
    assert site.load() == GEMM
    assert far.requests("ip/GEMM.bin")[0].headers["Authorization"]
    assert not far.requests("public")[0].headers["Authorization"]


def test_loopback_is_not_private_through_a_proxy_elsewhere(site, web, far):
    site.configure(web.url, ip_proxy=far.url, ip_credentials=site.credentials(KINDS["token"]))
    assert "unencrypted" in site.refuses("config") and not far.log


@pytest.mark.parametrize("password", ["lab’s-key", "“a”b", "no\u00a0break", "non\u2011breaking",
                                      "soft\u00adhyphen", "größe"], ids=ascii)
def test_a_password_is_sent_as_written_or_not_at_all(site, web, password):
    site.configure(web.url, ip_credentials=site.credentials(f"user = u\npassword = {password}\n"))
    done = site.node.run(*site.request())
    if done.returncode:
        assert "credentials:2" in done.stderr and not web.log
    else:
        sent = web.log[0].headers["Authorization"].split()[1]
        assert base64.b64decode(sent).decode() == f"u:{password}"


@pytest.mark.parametrize("kind", KINDS)
def test_a_secret_does_not_follow_a_redirect_elsewhere(site, web, make_web, kind):
    other = make_web()
    other.files["blob"] = bits(2)
    web.scripts["GEMM.bin"] = [answer(301, Location="moved")]
    web.scripts["moved"] = [answer(307, Location=f"{other.url}/blob?signature=x")]
    site.configure(web.url, ip_credentials=site.credentials(KINDS[kind]))
    assert site.load() == bits(2)
    assert web.requests("moved")[0].headers["Authorization"]
    assert not other.log[0].headers["Authorization"] and SECRET not in str(other.log[0].headers)


def test_redirects_stay_on_https_and_end(site, secure, web, certificate):
    site.configure(secure.url, ip_ca_file=certificate)
    for location, words in ((f"{web.url}/GEMM.bin?{SECRET}", "from https to http"),
                            (f"file://{site.node.config}", "no plain http"),
                            ("GEMM.bin", "more than 10 times")):
        secure.scripts["GEMM.bin"] = [answer(302, Location=location)] * 20
        message = site.refuses("io")
        assert words in message and SECRET not in message
    assert not web.log


def test_credentials_that_others_can_read_are_refused(site, web):
    path = site.credentials(KINDS["token"])
    path.chmod(0o644)
    assert "chmod 600" in site.configure(web.url, ip_credentials=path).refuses("config")
    assert not web.log


@pytest.mark.parametrize("scheme", ["web", "secure"])
def test_a_proxy_carries_the_download(site, request, scheme, proxy, certificate):
    server = request.getfixturevalue(scheme)
    site.configure(server.url, ip_proxy=proxy, ip_ca_file=certificate)
    assert "proxy's user and password" in site.refuses("io")
    assert not server.log
    site.configure(server.url, ip_proxy=proxy, ip_ca_file=certificate,
                   ip_credentials=site.credentials(f"[{proxy}]\n{KINDS['password']}"))
    assert site.load() == GEMM
    assert not any(BASIC in str(it.headers) for it in server.log)


def test_the_callers_environment_chooses_no_proxy(site, web, make_web):
    other = make_web()
    environment = {**os.environ, "http_proxy": other.url, "ALL_PROXY": other.url}
    site.configure(web.url).node.ok(*site.request(), env=environment)
    assert not other.log


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("query", ["X-Amz-Signature=00", "sv=1&sig=00", "v=1"])
def test_only_a_presigned_address_of_the_repository_gets_no_secret(site, web, kind, query):
    web.files["blob"] = GEMM
    web.scripts["GEMM.bin"] = [answer(307, Location=f"blob?{query}")]
    assert site.configure(web.url, ip_credentials=site.credentials(KINDS[kind])).load() == GEMM
    assert ("Authorization" in web.requests("blob")[0].headers) == (query == "v=1")
