#!/usr/bin/python3 -IS
"""Stands in for the kernel's NFS server, on its port and for what the real exportfs has exported.

A client that may have a folder gets a detached bind mount of it, through a socket in /run/portal.
"""

import contextlib
import ctypes
import ipaddress
import os
import secrets
import socket
from pathlib import Path

OPEN_TREE, CURRENT_FOLDER, CLONE = 428, -100, 1


def is_exported(folder, address):
    for line in Path("/var/lib/nfs/etab").read_text().splitlines():
        path, clients = line.split("(")[0].split()
        allowed = "0.0.0.0/0" if clients == "*" else clients
        if path == folder and ipaddress.ip_address(address) in ipaddress.ip_network(allowed, False):
            return True
    return False


def serve(connection, address):
    folder = connection.recv(4096).decode()
    if not is_exported(folder, address):
        return
    tree = ctypes.CDLL(None).syscall(OPEN_TREE, CURRENT_FOLDER, folder.encode(), CLONE)
    path = f"/run/portal/{secrets.token_hex(8)}"
    with socket.socket(socket.AF_UNIX) as door:
        door.bind(path)
        door.listen()
        door.settimeout(30)
        connection.sendall(path.encode())
        with door.accept()[0] as client:
            socket.send_fds(client, [b"tree"], [tree])
    os.unlink(path)
    os.close(tree)


def main():
    with socket.create_server(("", 2049)) as server:
        while True:
            connection, (address, _) = server.accept()
            with connection, contextlib.suppress(OSError):
                connection.settimeout(30)
                serve(connection, address)


if __name__ == "__main__":
    main()
