"""nginx, Apache and Python's http.server, with files whose size never changes."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from supply.images import bits, sums
from supply.web import free_port, listens
from support.node import wait_until
from support.paths import CACHE

NGINX = """
daemon off; pid {home}/pid; error_log stderr; events {{}}
http {{
    access_log off; gzip on; gzip_types *;
    client_body_temp_path {home}; proxy_temp_path {home}; fastcgi_temp_path {home};
    uwsgi_temp_path {home}; scgi_temp_path {home};
    proxy_cache_path {home}/cache keys_zone=images:1m;
    server {{
        listen 127.0.0.1:{port}; root {root};
        location /cached/ {{
            proxy_pass http://127.0.0.1:{port}/; proxy_cache images; proxy_cache_valid any 1h;
            add_header X-Cache-Status $upstream_cache_status always;
        }}
    }}
}}
"""
APACHE = """
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
ServerName localhost
Listen 127.0.0.1:{port}
User nobody
Group nogroup
PidFile {home}/pid
ErrorLog {home}/errors
DocumentRoot {root}
"""
LAST_YEAR = int(time.time()) - 365 * 24 * 3600


@pytest.fixture(params=["nginx", "apache", "python"])
def server(request, site):
    """The address at which it serves the node's directory, and the node's only repository."""
    home, port, root = site.node.dir / "server", free_port(), site.node.repository
    settings = home / "settings"
    text, command = {
        "nginx": (NGINX, [CACHE / "nginx/usr/sbin/nginx", "-e", "stderr", "-c", settings]),
        "apache": (APACHE, ["/usr/sbin/apache2", "-DFOREGROUND", "-d", home, "-f", settings]),
        "python": ("", [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", root,
                        str(port)]),
    }[request.param]
    if not Path(command[0]).exists():
        pytest.skip(f"{command[0]} is not installed")
    home.mkdir()
    settings.write_text(text.format(home=home, port=port, root=root))
    process = subprocess.Popen(command, start_new_session=True)
    try:
        wait_until(lambda: listens(port) or process.poll() is not None, request.param)
        site.configure(f"http://127.0.0.1:{port}")
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def put(site, content, date=None, name="GEMM.bin"):
    path = site.node.repository / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    if date is not None:
        os.utime(path, (date, date))


def downloads(site):
    return site.node.ok("ip", "prefetch", "GEMM", "--type", "MCP")["images"][0]["fetched"]


@pytest.mark.parametrize("listed", [False, True], ids=["no-sums", "sums"])
def test_an_image_is_downloaded_when_it_has_any_other_date(site, server, listed):
    for seed, date in enumerate((LAST_YEAR, LAST_YEAR + 1, LAST_YEAR - 1000)):
        put(site, bits(seed), date)
        if listed:
            put(site, sums({"GEMM.bin": bits(seed)}), name="SHA256SUMS")
        assert site.load() == bits(seed)
        assert not downloads(site)


@pytest.mark.parametrize("date", [0, 1, 315532800], ids=["1970", "nix", "zip"])
def test_a_date_that_every_build_gets_identifies_nothing(site, server, date):
    for seed in (1, 2):
        put(site, bits(seed), date)
        assert site.load() == bits(seed)
    put(site, sums({"GEMM.bin": bits(2)}), date, "SHA256SUMS")
    assert not downloads(site)


def test_versions_of_one_second_are_told_apart(site, server):
    second = int(time.time())
    put(site, bits(1), second)
    request = site.spawn()
    wait_until(lambda: site.downloaded_so_far() or request.poll() is not None)
    put(site, bits(2), second)
    assert request.wait(60) == 0
    assert site.load(kind="DCP") == bits(2)
    assert not downloads(site)


def test_a_file_that_is_still_growing_is_not_loaded(site, server):
    whole = bits(1)

    def copy(file):
        for at in range(10_000, len(whole), 10_000):
            time.sleep(0.05)
            file.write(whole[at:at + 10_000])

    with open(site.node.repository / "GEMM.bin", "wb", buffering=0) as file:
        file.write(whole[:10_000])
        copying = threading.Thread(target=copy, args=(file,))
        copying.start()
        loaded = site.load()
        copying.join()
    assert loaded == whole


def test_a_redirect_that_moves_brings_the_other_file(site, server, web):
    def redirect(handler):
        handler.answer(302, Location=f"{server}/{version}/{handler.name}")

    web.default = redirect
    site.configure(web.url)
    for seed, version in enumerate(("v1", "v2")):
        put(site, bits(seed), LAST_YEAR, f"{version}/GEMM.bin")
        assert site.load() == bits(seed)
        assert not downloads(site)


@pytest.mark.parametrize("server", ["nginx"], indirect=True)
@pytest.mark.parametrize("listed", [False, True], ids=["no-sums", "sums"])
def test_a_caching_proxy_does_not_keep_the_old_image_in_use(site, server, listed):
    site.configure(f"{server}/cached")
    for seed in (1, 2):
        put(site, bits(seed), LAST_YEAR + seed)
        if listed:
            put(site, sums({"GEMM.bin": bits(seed)}), name="SHA256SUMS")
        assert site.load() == bits(seed)
        assert not downloads(site)


def test_an_image_replaced_without_its_sums_is_refused(site, server):
    put(site, bits(1), LAST_YEAR)
    put(site, sums({"GEMM.bin": bits(1)}), name="SHA256SUMS")
    site.load()
    put(site, bits(2), LAST_YEAR - 1)
    assert "wrong checksum" in site.refuses("bad-image")
