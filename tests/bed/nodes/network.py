"""The wires: the launcher's namespace routes between the machines, each on a veth pair."""

import ipaddress
import itertools
import subprocess
from pathlib import Path

from bed import layout

ROUTER_MAC, NODE_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02"
LINK_PREFIX = "node"
ENVIRONMENT = {"PATH": layout.SYSTEM_PATH}
_link_numbers = itertools.count()


def run(command, text=""):
    subprocess.run(command, input=text, text=True, env=ENVIRONMENT, capture_output=True, check=True)


def _ip(*lines):
    run(["ip", "-batch", "-"], "\n".join(lines) + "\n")


def prepare():
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    _ip(f"address add {layout.INTERNET_ADDRESS}/32 dev lo")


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
