"""What the stack tells its head: the queues, the timings, and the resources that it may use."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

PROGRAMS = Path("/opt/sky-launch/slurm")
APPLIED = PROGRAMS / "applied.json"
ROUNDS_IN_A_LIMIT = 6
LONGEST_ROUND = 10


Item = TypeVar("Item")


def batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), size):
        yield items[start : start + size]


@dataclass(frozen=True)
class Resource:
    """Machines of one type in one queue."""

    queue: str
    name: str
    launch_template: str
    version: str
    instance_type: str
    market: str
    cpus: int
    memory_mib: int
    gres: str
    devices: str
    static: int
    maximum: int
    price: float

    @property
    def key(self) -> str:
        return f"{self.queue}/{self.name}"

    def groups(self) -> Iterator[tuple[bool, str, int]]:
        """Whether they are static, the start of their names and their number, of each sort."""
        if self.static > 0:
            yield True, f"{self.queue}-st-{self.name}-", self.static
        if self.maximum > self.static:
            yield False, f"{self.queue}-dy-{self.name}-", self.maximum - self.static


class Design:
    """CloudFormation passes every value as text."""

    def __init__(self, document: dict[str, Any]) -> None:
        self.stack_name: str = document["StackName"]
        self.stack_id: str = document["StackId"]
        self.region: str = document["Region"]
        self.table: str = document["Table"]
        self.zone: str | None = document.get("Zone")
        self.domain: str | None = document.get("Domain")
        self.dns_role: str | None = document.get("DnsRole")
        self.idle_seconds = int(document["IdleSeconds"])
        self.boot_seconds = int(document["BootSeconds"])
        self.retry_seconds = int(document["RetrySeconds"])
        self.boot_failures = int(document["BootFailures"])
        self.slurm_conf: dict[str, str] = document.get("SlurmConf", {})
        self.time_limits: dict[str, str] = document.get("TimeLimits", {})
        self.resources = [_read_resource(each) for each in document["Resources"]]
        self.resource_of: dict[str, Resource] = {}
        self.static: set[str] = set()
        for resource in self.resources:
            for static, prefix, count in resource.groups():
                names = [f"{prefix}{number}" for number in range(1, count + 1)]
                self.resource_of.update(dict.fromkeys(names, resource))
                self.static.update(names if static else [])

    @property
    def round_seconds(self) -> int:
        """How often the head looks at the cluster and the stack."""
        shortest = min(self.idle_seconds, self.boot_seconds, self.retry_seconds)
        return max(1, min(LONGEST_ROUND, shortest // ROUNDS_IN_A_LIMIT))


def _read_resource(entry: dict[str, str]) -> Resource:
    return Resource(
        queue=entry["Queue"],
        name=entry["Name"],
        launch_template=entry["LaunchTemplate"],
        version=str(entry["Version"]),
        instance_type=entry["InstanceType"],
        market=entry["Market"],
        cpus=int(entry["Cpus"]),
        memory_mib=int(entry["MemoryMiB"]),
        gres=entry.get("Gres", ""),
        devices=entry.get("Devices", ""),
        static=int(entry["Static"]),
        maximum=int(entry["Maximum"]),
        price=float(entry.get("Price", "inf")),
    )


def applied() -> Design:
    """The design that Slurm is running with."""
    return Design(json.loads(APPLIED.read_text()))
