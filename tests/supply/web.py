"""A web server on loopback that keeps a log, and misbehaves when told to."""

import hashlib
import socket
import ssl
import subprocess
import threading
import time
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

Request = namedtuple("Request", "path headers time")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


def make_certificate(directory):
    """Self-signed, so it is its own CA. Its key is in the same file."""
    path = directory / "server.pem"
    openssl("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
            "-subj", "/CN=site", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path,
            "-out", path)
    return path


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        web = self.server.web
        self.name = unquote(urlsplit(self.path).path).lstrip("/")
        web.log.append(Request(self.name, self.headers, time.monotonic()))
        script = web.scripts.get(self.name)
        try:
            (script.pop(0) if script else web.default)(self)
        except OSError:
            self.close_connection = True

    def answer(self, status, body=b"", **headers):
        self.begin(status, Content_Length=len(body), **headers)
        self.wfile.write(body)

    def begin(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


def serve(cut=None, hold=None, etags=True, ranges=True, if_range=True):
    """Serves the file. After `cut` bytes it hangs up, or waits for the event `hold`.

    `etags` may be the ETag to give every file.
    """

    def behave(handler):
        body = handler.server.web.files.get(handler.name)
        if body is None:
            return handler.answer(404, b"not found")
        etag = f'"{hashlib.md5(body).hexdigest()}"' if etags is True else etags or None
        if etag and handler.headers["If-None-Match"] == etag:
            return handler.begin(304, ETag=etag)
        wanted, span = handler.headers["Range"], None
        if wanted and ranges and (not if_range or handler.headers["If-Range"] in (None, etag)):
            first, last = wanted.removeprefix("bytes=").split("-")
            first, last = int(first), int(last or len(body) - 1)
            if first >= len(body):
                return handler.answer(416)
            span, body = f"bytes {first}-{last}/{len(body)}", body[first:last + 1]
        handler.begin(206 if span else 200, ETag=etag, Content_Length=len(body),
                      Content_Range=span)
        handler.wfile.write(body[:cut])
        if hold:
            hold.wait(120)
            handler.wfile.write(body[cut:])
        elif cut is not None:
            handler.close_connection = True

    return behave


def answer(status, body=b"", **headers):
    return lambda handler: handler.answer(status, body, **headers)


def unframed(body, **headers):
    """A body that ends when the connection does."""

    def behave(handler):
        handler.begin(200, Connection="close", **headers)
        handler.wfile.write(body)

    return behave


def chunked(body):
    def behave(handler):
        handler.begin(200, Transfer_Encoding="chunked")
        handler.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))

    return behave


def guarded(authorization):
    def behave(handler):
        if handler.headers["Authorization"] != authorization:
            return handler.answer(401)
        serve()(handler)

    return behave


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """Clients that hang up are part of the tests."""


class Web:
    def __init__(self, certificate=None, port=0, host="127.0.0.1"):
        self.files = {}
        self.scripts = {}  # by name: how the next requests for it are answered
        self.default = serve()
        self.log = []
        self.server = Server((host, port), Handler)
        self.server.web = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"{'https' if certificate else 'http'}://{host}:{self.port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def requests(self, name):
        return [request for request in self.log if request.path == name]

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
