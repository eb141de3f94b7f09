"""The addresses, paths and keys that are the same in every closed world."""

import ipaddress
import os
from pathlib import Path

GATE = ("127.0.0.1", 4566)
CHECKIP = ("127.0.0.1", 4567)
GATE_URL = f"http://{GATE[0]}:{GATE[1]}"
CHECKIP_URL = f"http://{CHECKIP[0]}:{CHECKIP[1]}/"
# An abstract socket belongs to the network namespace, so each world has its own.
CONTROL = "\0sky-launch-bed"

SCRATCH = Path("/run/bed")
HOME = SCRATCH / "home"
TMP = SCRATCH / "tmp"
DISKS = SCRATCH / "disks"
# Nodes see this as /run/portal, through which the stand-in for NFS hands mounts over.
PORTAL = SCRATCH / "portal"
GATE_LOG = SCRATCH / "gate.log"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# These lie in ranges that are reserved for documentation and testing.
PUBLIC_RANGE = ipaddress.ip_network("198.18.0.0/15")
CALLER_ADDRESS = "203.0.113.7"
INTERNET_ADDRESS = "192.0.2.1"

# The gate speaks plain HTTP to nodes, but on the port that their security groups must let out.
NODE_GATE = ("192.0.2.2", 443)
NODE_GATE_URL = f"http://{NODE_GATE[0]}:{NODE_GATE[1]}"
NODE_METADATA = ("127.0.0.1", 4568)
# Real nodes install packages from here.
APT_MIRROR = (INTERNET_ADDRESS, 8080)
APT_SOURCE = f"deb [trusted=yes] http://{APT_MIRROR[0]}:{APT_MIRROR[1]} ./"
# Names what tests/bed/vm-image has built. Only `make vm-tests` sets it.
VM_IMAGE = "SKY_LAUNCH_BED_VM_IMAGE"
# Every process on a node has these.
NODE_ENVIRONMENT = {
    "AWS_ENDPOINT_URL": NODE_GATE_URL,
    "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{NODE_METADATA[0]}:{NODE_METADATA[1]}",
}

ACCOUNT = "123456789012"
REGION = "us-east-1"
ACCESS_KEY = "AKIATESTBEDTESTBED00"
SECRET_KEY = "testbed/testbed+testbed/testbed+testbed0"
# This prefix followed by an account id is the key of the tests' own clients.
OBSERVER_PREFIX = "OBSERVER"


def inside():
    """Whether this process runs in a closed world."""
    return os.environ.get("SKY_LAUNCH_BED") == str(SCRATCH) and SCRATCH.is_dir()
