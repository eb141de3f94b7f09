"""Keeps a node's picture of its deep-learning cluster up to date. It runs as root on every node.

All nodes sort the same answer of EC2's in the same way, so they agree without asking each other.
"""

from __future__ import annotations

import argparse
import fcntl
import os
import pwd
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import boto3
from botocore.config import Config

WORKERS = Path("/opt/deeplearning/workers")
KEY = ".ssh/deeplearning"
GROUP_TAG = "aws:autoscaling:groupName"
SHORTEST_PAUSE, LONGEST_PAUSE = 2.0, 30.0
# All nodes together stay well below the rate at which EC2 throttles the account.
CALLS_A_SECOND = 4
PATIENCE = 600


class Node(NamedTuple):
    names: list[str]
    instance: str
    address: str


def read(path: Path) -> str:
    return path.read_text(errors="surrogateescape") if path.exists() else ""


def write(path: Path, text: str, mode: int = 0o644, owner: tuple[int, int] = (0, 0)) -> bool:
    """Replaces a file at one stroke, if it differs."""
    if path.exists() and read(path) == text:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(f".{path.name}.new")
    new.touch(0o600)
    new.write_text(text, errors="surrogateescape")
    os.chown(new, *owner)
    new.chmod(mode)
    new.replace(path)
    return True


def with_lines(path: Path, mark: str, lines: list[str]) -> str:
    """The file's text with `lines` in place of those that hold `mark`."""
    others = [line for line in read(path).splitlines() if mark not in line]
    return "".join(f"{line}\n" for line in others + lines)


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, timeout=120).stdout


class Cluster:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.clients: dict[str, Any] = {}
        self.groups = [f"{options.stack}-master", f"{options.stack}-workers"]
        self.gpus = 0

    def client(self, service: str) -> Any:
        if service not in self.clients:
            config = Config(connect_timeout=10, read_timeout=30, retries={"mode": "standard"})
            self.clients[service] = boto3.client(service, self.options.region, config=config)
        return self.clients[service]

    def install_key(self) -> None:
        user = pwd.getpwnam(self.options.user)
        key, owner = Path(user.pw_dir, KEY), (user.pw_uid, user.pw_gid)
        authorized = key.with_name("authorized_keys")
        if key.exists() and " deeplearning-cluster" in read(authorized):
            return
        reply = self.client("ssm").get_parameter(Name=self.options.key, WithDecryption=True)
        write(key, reply["Parameter"]["Value"].strip() + "\n", 0o600, owner)
        kind, public = output("ssh-keygen", "-y", "-f", str(key)).split()[:2]
        line = f"{kind} {public} deeplearning-cluster"
        write(authorized, with_lines(authorized, " deeplearning-cluster", [line]), 0o600, owner)

    def find_nodes(self) -> list[Node]:
        """The master is worker1, and the others follow by age."""
        filters = [
            {"Name": f"tag:{GROUP_TAG}", "Values": self.groups},
            {"Name": "instance-state-name", "Values": ["running"]},
        ]
        pages = self.client("ec2").get_paginator("describe_instances").paginate(Filters=filters)
        found = pages.search("Reservations[].Instances[?PrivateIpAddress][]")
        members: dict[str, list[Any]] = {group: [] for group in self.groups}
        for each in sorted(found, key=lambda each: (each["LaunchTime"], each["InstanceId"])):
            group = next(tag["Value"] for tag in each["Tags"] if tag["Key"] == GROUP_TAG)
            members[group].append(each)
        masters, workers = members.values()
        ranked = [*enumerate(masters[-1:], 1), *enumerate(workers, 2)]
        return [
            Node(
                [f"deeplearning-worker{number}", *["deeplearning-master"] * (number == 1)],
                each["InstanceId"],
                each["PrivateIpAddress"],
            )
            for number, each in ranked
        ]

    def publish(self, nodes: list[Node]) -> bool:
        """Names resolve before the workers file lists them. Returns whether any has changed."""
        if not self.gpus and shutil.which("nvidia-smi"):
            self.gpus = ("\n" + output("nvidia-smi", "-L")).count("\nGPU ")
        variables = [
            f"DEEPLEARNING_WORKERS_PATH={WORKERS}",
            f"DEEPLEARNING_WORKERS_COUNT={len(nodes)}",
            f"DEEPLEARNING_WORKER_GPU_COUNT={self.gpus}",
        ]
        hosts, environment = Path("/etc/hosts"), Path("/etc/environment")
        lines = [f"{node.address} {' '.join(node.names)}" for node in nodes]
        changed = write(hosts, with_lines(hosts, " deeplearning-worker", lines))
        # A name passes from machine to machine, so host keys are remembered by instance.
        ssh = "".join(
            f"Host {' '.join(node.names)}\n  HostKeyAlias {node.instance}\n  CheckHostIP no\n"
            f"  IdentityFile ~/{KEY}\n  StrictHostKeyChecking accept-new\n  LogLevel ERROR\n"
            for node in nodes
        )
        write(Path("/etc/ssh/ssh_config.d/50-deeplearning.conf"), ssh)
        write(environment, with_lines(environment, "DEEPLEARNING_WORKER", variables))
        write(Path("/etc/profile.d/deeplearning.sh"), "".join(f"export {v}\n" for v in variables))
        write(WORKERS, "".join(f"{node.names[0]}\n" for node in nodes))
        return changed

    def forbid_replacement(self) -> None:
        """Otherwise the groups would undo every halt that the time limit orders."""
        scaling = self.client("autoscaling")
        for group in self.groups:
            try:
                scaling.suspend_processes(
                    AutoScalingGroupName=group, ScalingProcesses=["HealthCheck", "ReplaceUnhealthy"]
                )
            except scaling.exceptions.ClientError as error:
                if "not found" not in str(error):  # then its own nodes will see to it
                    raise
        self.options.halts = False

    def refresh(self) -> tuple[bool, int]:
        """Returns whether the members have changed, and how many there are."""
        if self.options.halts:
            self.forbid_replacement()
        with open("/run/deeplearning.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.install_key()
            nodes = self.find_nodes()
            if not nodes:
                raise LookupError("EC2 lists no node of the cluster, not even this one")
            return self.publish(nodes), len(nodes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("region", "stack", "key", "user"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--halts", action="store_true", help="the nodes have a time limit")
    parser.add_argument("--watch", action="store_true", help="go on for ever")
    parser.add_argument("--delete-gateway", help="the cluster halts: end this NAT gateway's bill")
    cluster = Cluster(parser.parse_args())
    if gateway := cluster.options.delete_gateway:
        cluster.client("ec2").delete_nat_gateway(NatGatewayId=gateway)
        return 0
    started, pause, count = time.monotonic(), SHORTEST_PAUSE, 1
    while True:
        try:
            changed, count = cluster.refresh()
            if not cluster.options.watch:
                return 0
        except Exception as error:  # the last good picture stays
            changed = False
            cluster.clients.clear()  # one that found no credentials would never look again
            print(time.strftime("%F %T"), "cannot find the other nodes:", error, file=sys.stderr)
            patience = PATIENCE / 20 if "not authorized" in str(error) else PATIENCE
            if not cluster.options.watch and time.monotonic() - started > patience:
                return 1
        pause = SHORTEST_PAUSE if changed else min(pause * 1.3, LONGEST_PAUSE)
        time.sleep(max(pause, count / CALLS_A_SECOND) * random.uniform(0.8, 1.2))


if __name__ == "__main__":
    sys.exit(main())
