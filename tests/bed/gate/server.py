"""The gate's process: serves AWS's API, the checkip stand-in and the tests' control socket."""

import contextlib
import gc
import itertools
import re
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler
from multiprocessing.connection import Connection

from bed import layout
from bed.cfn import callbacks
from bed.gate.control import Control
from bed.gate.pipeline import Exchange
from bed.gate.protocols import HttpReply, HttpRequest

TICK_SECONDS = 0.02
CONNECTION_NUMBERS = itertools.count(1)


class Handler(BaseHTTPRequestHandler):
    """One kept connection. Its `server` is the Control."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.number = next(CONNECTION_NUMBERS)

    def answer(self, request):
        if request.target.startswith(callbacks.PATH):
            return callbacks.answer(self.server.cloud, request)
        return Exchange(self.server.cloud, request).answer()

    def read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            length = int(self.headers.get("Content-Length", 0))
            body = self.rfile.read(length)
            if len(body) < length:
                raise ConnectionResetError
            return body
        body = b""
        while size := int(self.rfile.readline().split(b";")[0], 16):
            body += self.rfile.read(size + 2)[:size]
        while self.rfile.readline().strip():
            pass
        return body

    def exchange(self):
        request = HttpRequest(self.command, self.path, self.headers, self.read_body(), self.number)
        reply = self.answer(request)
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        date = self.date_time_string(self.server.cloud.now())
        for header in (
            {"Content-Length": len(reply.body)} | reply.headers | {"Date": date}
        ).items():
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = exchange


class NodeHandler(Handler):
    """A node without a way out is cut off from the services that its VPC has no endpoint for."""

    def answer(self, request):
        scope = re.search(r"/([^/]+)/aws4_request", request.headers.get("Authorization", ""))
        service = "s3" if request.target.startswith(callbacks.PATH) else scope and scope[1]
        if self.server.node_reaches(self.client_address[0], service):
            return super().answer(request)
        return None


class CheckipHandler(Handler):
    def answer(self, request):
        text = self.server.cloud.settings.caller_address + "\n"
        return HttpReply(200, {"Content-Type": "text/plain;charset=UTF-8"}, text.encode())


def _obey(peer, _address, control):
    with Connection(peer.detach()) as connection:
        order = connection.recv()
        try:
            answer = control.obey(*order), None
        except Exception as error:
            answer = None, error
        connection.send(answer)


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def _accept(listener, handler, control):
    def converse(peer, address):
        with peer, contextlib.suppress(ConnectionError, EOFError):
            handler(peer, address, control)

    while True:
        _in_background(converse, *listener.accept())


def serve(gate, checkip, orders, image, no_nodes):
    """Serves the listening sockets for ever."""
    control = Control(image, no_nodes)
    gc.freeze()  # the collector would otherwise walk moto's tables again and again
    _in_background(_accept, gate, Handler, control)
    _in_background(_accept, checkip, CheckipHandler, control)
    _in_background(_accept, orders, _obey, control)
    if control.why_no_nodes() is None:
        for_nodes = socket.create_server(layout.NODE_GATE, backlog=512)
        _in_background(_accept, for_nodes, NodeHandler, control)
    while True:
        time.sleep(TICK_SECONDS)
        control.tick()
