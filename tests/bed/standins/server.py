"""What every stand-in is: an HTTP server inside the world that logs, and fails on order."""

import json
import threading
from dataclasses import dataclass
from datetime import datetime, timezone
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    """One request."""

    method: str
    path: str
    headers: Message
    body: bytes


def timestamp(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def key_document(key, token_name="Token"):
    """A key as containers and instances get it, or with "SessionToken" as programs print it."""
    return {
        "AccessKeyId": key.access_key,
        "SecretAccessKey": key.secret_key,
        token_name: key.token,
        "Expiration": timestamp(key.expires),
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def exchange(self):
        standin = self.server.standin
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Seen(self.command, self.path, self.headers, body)
        standin.seen.append(request)
        status, reply = standin.failures.pop(0) if standin.failures else standin.answer(request)
        if not isinstance(reply, bytes):
            reply = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(reply))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = exchange

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # a connection beyond it waits a second for its SYN to be sent again


class StandIn:
    """Serves inside a `with`. `failures` holds (status, body) replies to give before any other."""

    handler, address, port = Handler, "127.0.0.1", 0

    def __init__(self):
        self.seen, self.failures = [], []
        self._server = _Server((self.address, self.port), self.handler)
        self._server.standin = self
        self.port = self._server.server_port
        self.url = f"http://{self.address}:{self.port}"

    def answer(self, request):
        """Returns the status, and bytes, text or a JSON document."""
        raise NotImplementedError

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Issuer(StandIn):
    """A stand-in that hands out keys which the gate accepts, each for `lifetime` seconds."""

    def __init__(self, bed):
        super().__init__()
        self.bed, self.issued, self.lifetime = bed, [], 3600

    def issue(self, role, account=None):
        key = self.bed.add_key(account or self.bed.account, role=role, expires_in=self.lifetime)
        self.issued.append(key)
        return key
