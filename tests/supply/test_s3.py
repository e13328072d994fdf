"""SigV4 against SeaweedFS, which checks signatures."""

import json
import os
import signal
import subprocess
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from supply.images import bits, sums
from supply.web import listens
from support.node import wait_until
from support.paths import CACHE

WEED = CACHE / "seaweedfs/bin/weed"
SECRET = "example/secret+key"
KEYS = f"access_key = node\nsecret_key = {SECRET}\n"
S3, FILER = 8333, 8888  # its defaults; the sandbox has a loopback network of its own
BUCKET = f"http://127.0.0.1:{S3}/bitstreams"


def upload(name, content):
    """Through the filer, so that nothing of ours signs it."""
    address = f"http://127.0.0.1:{FILER}/buckets/bitstreams/{urllib.parse.quote(name)}"
    try:
        urllib.request.urlopen(urllib.request.Request(address, content, method="PUT"), timeout=60)
    except OSError:
        return False
    return True


@pytest.fixture(scope="module", autouse=True)
def store():
    if not WEED.exists():
        pytest.skip("seaweedfs is not installed; tests/supply/prepare needs micromamba for it")
    with tempfile.TemporaryDirectory(dir="/run") as name:
        identities = Path(name) / "s3.json"
        identities.write_text(json.dumps({"identities": [{
            "name": "node", "credentials": [{"accessKey": "node", "secretKey": SECRET}],
            "actions": ["Read", "List"],
        }]}))
        server = subprocess.Popen(
            [WEED, "server", f"-dir={name}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
             "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=16",
             "-volume.max=16", "-volume.minFreeSpace=0", "-filer",
             "-filer.saveToFilerLimit=1000000",
             f"-filer.localSocket={name}/filer.sock", "-s3", "-s3.ip.bind=127.0.0.1",
             "-s3.port.iceberg=0", f"-s3.config={identities}", f"-s3.localSocket={name}/s3.sock"],
            cwd=name, env={"HOME": name, "TMPDIR": name}, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL, start_new_session=True,
        )
        try:
            wait_until(lambda: listens(S3) and upload("GEMM.bin", bits(1)), "seaweedfs", 300)
            yield
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


@pytest.mark.parametrize("region", ["", "region = eu-west-1\n"])
def test_signed_requests_fetch_and_check(site, region):
    site.configure(BUCKET, cache_ttl=0, ip_credentials=site.credentials(KEYS + region))
    assert [site.load(), site.load()] == [bits(1)] * 2
    site.refuses("unavailable", "FFT")


def test_a_plus_in_the_name_sums_and_a_new_version(site):
    site.configure(f"{BUCKET}/team", cache_ttl=0, ip_credentials=site.credentials(KEYS))
    for seed in (2, 3):
        assert upload("team/MCP/a+b.bin", bits(seed))
        assert upload("team/MCP/SHA256SUMS", sums({"a+b.bin": bits(seed)}))
        assert [site.load("a+b"), site.load("a+b")] == [bits(seed)] * 2


def test_the_store_refuses_a_wrong_key_or_none(site):
    assert "403 (AccessDenied)" in site.configure(BUCKET).refuses("io")
    site.configure(BUCKET, ip_credentials=site.credentials(KEYS.replace("+key", "+kez")))
    message = site.refuses("io")
    assert "403 (SignatureDoesNotMatch)" in message and "example/secret" not in message
