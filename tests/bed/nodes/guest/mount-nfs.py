#!/usr/bin/python3 -IS
"""Stands in for mount.nfs4: `SERVER:FOLDER TARGET` becomes a bind mount of the server's folder."""

import ctypes
import os
import socket
import sys

MOVE_MOUNT, CURRENT_FOLDER, FROM_DESCRIPTOR = 429, -100, 4
MOUNT_FAILURE = 32


def mount_from_node(server, folder, target):
    with socket.create_connection((server, 2049), 20) as connection:
        connection.sendall(folder.encode())
        if not (path := connection.recv(4096)):
            raise OSError(f"access denied by server while mounting {server}:{folder}")
        with socket.socket(socket.AF_UNIX) as door:
            door.connect(path)
            (tree,) = socket.recv_fds(door, 16, 1)[1]
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.syscall(MOVE_MOUNT, tree, b"", CURRENT_FOLDER, target.encode(), FROM_DESCRIPTOR) != 0:
        raise OSError(os.strerror(ctypes.get_errno()))


def main(source, target, *_options):
    if os.path.isdir(efs := "/run/portal/efs-" + source.replace(":", "/", 1)):
        os.execv("/bin/mount", ["mount", "--bind", efs, target])
    try:
        mount_from_node(*source.split(":", 1), target)
    except OSError as error:
        print(f"mount.nfs4: {error}", file=sys.stderr)
        sys.exit(MOUNT_FAILURE)


if __name__ == "__main__":
    main(*sys.argv[1:])
