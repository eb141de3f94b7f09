"""shell.py COMMAND: runs it in the virtual machine whose network namespace this is."""

import shlex
import socket
import sys
import time

PORT = 4569  # as in bed-shell.socket
SCRIPT = """
{{ files=$(mktemp -d -p /run); printf %s {input} | bash -c {command} >$files/1 2>$files/2
echo $? $(wc -c <$files/1); cat $files/1 $files/2; rm -r $files; exit; }}
"""


def ask(script):
    """Gives nothing while the machine is booting."""
    try:
        with socket.create_connection(("127.0.0.1", PORT)) as connection:
            connection.sendall(script.encode())
            return connection.makefile("rb").read()
    except OSError:
        return b""


if __name__ == "__main__":
    script = SCRIPT.format(input=shlex.quote(sys.stdin.read()), command=shlex.quote(sys.argv[1]))
    while not (reply := ask(script)):
        time.sleep(1)
    numbers, _, printed = reply.partition(b"\n")
    status, size = map(int, numbers.split())
    sys.stdout.buffer.write(printed[:size])
    sys.stderr.buffer.write(printed[size:])
    sys.exit(status)
