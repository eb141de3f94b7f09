"""The wires: the launcher's namespace routes between the machines, each on a veth pair."""

import ctypes
import ipaddress
import itertools
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bed import layout

ROUTER_MAC, NODE_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02"
LINK_PREFIX = "node"
ENVIRONMENT = {"PATH": layout.SYSTEM_PATH}
CLONE_NEWNET, IP_FREEBIND = 0x40000000, 15
_link_numbers = itertools.count()


def run(command, text=""):
    subprocess.run(command, input=text, text=True, env=ENVIRONMENT, capture_output=True, check=True)


def _ip(*lines):
    run(["ip", "-batch", "-"], "\n".join(lines) + "\n")


def prepare():
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    ours = (layout.INTERNET_ADDRESS, layout.NODE_GATE[0])
    _ip(*(f"address add {address}/32 dev lo" for address in ours))


def route_public_range(present):
    """The route only lets a packet start out: the firewall then rewrites it or drops it."""
    verb = "add" if present else "delete"
    _ip(f"route {verb} {layout.PUBLIC_RANGE} dev lo src {layout.INTERNET_ADDRESS}")


def plug(pid, address):
    """Gives the network namespace of a process its interface; the link ends with the namespace."""
    link = f"{LINK_PREFIX}{next(_link_numbers)}"
    _ip(
        f"link add {link} address {ROUTER_MAC} type veth peer ens5 address {NODE_MAC} netns {pid}",
        f"link set {link} up",
        f"route replace {address}/32 dev {link} src {layout.INTERNET_ADDRESS}",
        f"neighbour add {address} lladdr {NODE_MAC} dev {link} nud permanent",
    )


def bind_inside(pid, address, kind):
    """Binds a socket in the network namespace of a process, which a thread enters for just that."""

    def open_socket():
        with open(f"/proc/{pid}/ns/net") as space:
            if ctypes.CDLL(None, use_errno=True).setns(space.fileno(), CLONE_NEWNET) != 0:
                raise OSError(ctypes.get_errno(), "cannot enter a node's network")
        return socket.socket(type=kind)

    with ThreadPoolExecutor(1) as visitor:
        listener = visitor.submit(open_socket).result()
    listener.setsockopt(socket.SOL_IP, IP_FREEBIND, 1)  # the node's loopback is not up yet
    listener.bind(address)
    return listener


def listen_inside(pid, address):
    listener = bind_inside(pid, address, socket.SOCK_STREAM)
    listener.listen(64)
    return listener


def node_commands(address, cidr):
    """The `ip` commands for the node's own side. Even its neighbours lie behind the router."""
    subnet = ipaddress.ip_network(cidr)
    return (
        "link set lo up\n"
        f"address add {address}/{subnet.prefixlen} dev ens5 noprefixroute\n"
        "link set ens5 up\n"
        f"route add default via {subnet[1]} dev ens5 onlink\n"
        f"neighbour add {subnet[1]} lladdr {ROUTER_MAC} dev ens5 nud permanent\n"
    )
