"""Our S3 signatures against botocore's, which is AWS's own, and what S3's refusals mean."""

from urllib.parse import parse_qsl, quote, unquote, urlsplit

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from supply.images import bits
from supply.web import answer, serve

SECRET, TOKEN = "example/secret+key", "session/token+=="
KEYS = f"access_key = node\nsecret_key = {SECRET}\n"


def check_signatures(web, token=None, region="us-east-1"):
    """Makes `web` refuse any other signature than botocore's for the key and x-amz-* headers."""
    def behave(handler):
        headers = {name: value for name, value in handler.headers.items()
                   if name.lower().startswith("x-amz-")}
        address = urlsplit(handler.path)
        request = AWSRequest(handler.command, web.url + quote(unquote(address.path), safe="/~"),
                             headers, params=dict(parse_qsl(address.query, True)))
        request.context["timestamp"] = handler.headers["x-amz-date"]
        signer = S3SigV4Auth(Credentials("node", SECRET, token), "s3", region)
        canonical = signer.canonical_request(request)
        signer._inject_signature_to_request(
            request, signer.signature(signer.string_to_sign(request, canonical), request))
        if (handler.headers["Authorization"] != request.headers["Authorization"]
                or handler.headers["x-amz-security-token"] != token):
            return handler.answer(403, b"<Code>SignatureDoesNotMatch</Code>")
        serve()(handler)

    web.default = behave


@pytest.mark.parametrize("folder", ["plain", "shell=2023.1", "2024-05-22T10:00", "u250+hbm",
                                    "größe", "a%3db", "a%20b%2B%C3%A9", "~a(1)*!"])
def test_any_folder_is_signed_as_s3_signs_it(site, web, folder):
    check_signatures(web)
    web.files = {f"{unquote(folder)}/GEMM.bin": bits(1)}
    site.configure(f"{web.url}/{folder}", ip_credentials=site.credentials(KEYS))
    assert site.load() == bits(1)


def test_the_token_is_signed_and_no_header_that_a_proxy_may_drop(site, web):
    check_signatures(web, TOKEN, "eu-west-1")
    keys = site.credentials(f"{KEYS}session_token = {TOKEN}\nregion = eu-west-1\n")
    site.configure(web.url, cache_ttl=0, ip_credentials=keys)
    assert [site.load(), site.load()] == [bits(1)] * 2
    assert web.requests("GEMM.bin")[-1].headers["If-None-Match"]


def test_a_query_is_sorted_and_escaped(site, web):
    check_signatures(web)
    web.files["blob"] = bits(2)
    web.scripts["GEMM.bin"] = [answer(307, Location="blob?v-2=a/b&v=1%3d&flag&b=x+y")]
    assert site.configure(web.url, ip_credentials=site.credentials(KEYS)).load() == bits(2)


def test_a_wrong_key_is_refused(site, web):
    check_signatures(web)
    site.configure(web.url, ip_credentials=site.credentials(KEYS.replace("+key", "+kez")))
    assert "SignatureDoesNotMatch" in site.refuses("io")


@pytest.mark.parametrize("status, code, region, words", [
    (301, "PermanentRedirect", "eu-west-1", "region eu-west-1"),
    (400, "AuthorizationHeaderMalformed", "eu-west-1", "region eu-west-1"),
    (403, "RequestTimeTooSkewed", None, "clock"),
    (403, "InvalidAccessKeyId", None, "access_key"),
    (403, "SignatureDoesNotMatch", None, "secret_key"),
    (400, "ExpiredToken", None, "session_token in ip_credentials has expired"),
    (404, "NoSuchBucket", None, "bucket does not exist"),
    (403, "AccessDenied", None, "s3:ListBucket"),
])
def test_a_refusal_names_its_cause_and_stops_the_search(site, web, status, code, region, words):
    body = f'<?xml version="1.0"?>\n<Error><Code>{code}</Code><Token-0>{TOKEN}</Token-0></Error>'
    web.default = answer(status, body.encode(), x_amz_bucket_region=region)
    (site.node.repository / "GEMM.bin").write_bytes(bits(2))
    site.configure(web.url, site.node.repository, ip_credentials=site.credentials(KEYS))
    for message in (site.refuses("io"), site.complaints()):
        assert words in message and TOKEN not in message
        assert ("ListBucket" in message) == (code == "AccessDenied")
