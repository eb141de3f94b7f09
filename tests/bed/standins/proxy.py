"""A company's proxy that opens TLS with its own authority. Every tunnel ends at the gate."""

import base64
import contextlib
import select
import socket
import ssl
import subprocess
from urllib.parse import urlsplit

from bed import layout
from bed.standins.server import Handler, Seen, StandIn

NEW_CERTIFICATE = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"


def _relay(client, gate):
    while True:
        ready = [client] if client.pending() else select.select([client, gate], [], [])[0]
        for source in ready:
            if not (data := source.recv(65536)):
                return
            (gate if source is client else client).sendall(data)


class _Tunnels(Handler):
    def do_CONNECT(self):
        proxy = self.server.standin
        proxy.seen.append(Seen(self.command, self.path, self.headers, b""))
        self.close_connection = True
        status = proxy.judge(self.path, self.headers)
        self.send_response(status)
        self.end_headers()
        if status != 200:
            return
        address = urlsplit(layout.GATE_URL)
        with (
            contextlib.suppress(OSError),
            proxy.context.wrap_socket(self.connection, server_side=True) as client,
            socket.create_connection((address.hostname, address.port)) as gate,
        ):
            _relay(client, gate)


class Proxy(StandIn):
    """Its certificate is for `hosts`, and `authority` is the file of the CA that signed it. With
    a `login`, "USER:PASSWORD", it wants that. Hosts in `blocked` are refused."""

    handler = _Tunnels

    def __init__(self, folder, hosts):
        super().__init__()
        self.login, self.blocked, self.authority = None, set(), folder / "ca.pem"
        names = ",".join(f"DNS:{host}" for host in hosts)
        for arguments in (
            "-subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
            "-subj /CN=proxy -keyout host.key -out host.pem -CA ca.pem -CAkey ca.key"
            f" -addext basicConstraints=CA:FALSE -addext subjectAltName={names}",
        ):
            command = f"{NEW_CERTIFICATE} {arguments}".split()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(folder / "host.pem", folder / "host.key")

    def judge(self, target, headers):
        wanted = self.login and f"Basic {base64.b64encode(self.login.encode()).decode()}"
        if wanted and headers["Proxy-Authorization"] != wanted:
            return 407
        return 403 if target.rpartition(":")[0] in self.blocked else 200

    def answer(self, request):
        return 403, "This proxy only makes tunnels."
