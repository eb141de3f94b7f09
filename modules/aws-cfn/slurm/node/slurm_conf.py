"""Slurm's configuration files, from the design."""

import re
from pathlib import Path

from slurm_design import PROGRAMS, Design, Resource

FOLDER = Path("/etc/slurm")
HEADING = "# Written from the stack's file at each update; see `slurm_conf` there.\n"
CONSTRAINTS = "ConstrainCores=yes\nConstrainDevices=yes\nConstrainRAMSpace=yes\n"


def _hostlists(resource: Resource, only_static: bool = False) -> list[str]:
    groups = resource.groups()
    return [f"{start}[1-{count}]" for static, start, count in groups if static or not only_static]


def _by_price(design: Design) -> list[Resource]:
    return sorted(design.resources, key=lambda resource: resource.price)


def _topology_lines(design: Design) -> list[str]:
    """Before 23.02, Slurm gives all nodes that are off the same weight. But it does put a job on
    the smallest switch that has room for it, so each queue gets a switch for its cheapest resource,
    one for its two cheapest, and so on."""
    release = tuple(int(part) for part in (PROGRAMS / "release").read_text().split("."))
    queues = [resource.queue for resource in design.resources]
    if release >= (23, 2) or len(set(queues)) == len(queues):
        return []
    members: dict[str, list[str]] = {queue: [] for queue in queues}
    for resource in design.resources:
        members[resource.queue] += _hostlists(resource, only_static=True)
    lines = []
    for index, resource in enumerate(_by_price(design)):
        nodes = members[resource.queue]
        nodes += [each for each in _hostlists(resource) if each not in nodes]
        lines.append(f"SwitchName=price{index} Nodes={','.join(nodes)}")
    return lines


def _settings(design: Design) -> dict[str, str]:
    head, address = (PROGRAMS / "head").read_text().split()
    static = [each for resource in design.resources for each in _hostlists(resource, True)]
    gres = sorted({resource.gres.split(":")[0] for resource in design.resources if resource.gres})
    ours = dict(re.findall(r"^(\w+)=(.*)$", (PROGRAMS / "slurm.conf").read_text(), re.MULTILINE))
    ours |= {
        "ClusterName": design.stack_name.lower(),
        "SlurmctldHost": f"{head}({address})",
        "ResumeProgram": f"{PROGRAMS}/sky-slurm-resume",
        "SuspendProgram": f"{PROGRAMS}/sky-slurm-suspend",
        "ResumeTimeout": str(design.boot_seconds),
        "SuspendTime": str(design.idle_seconds),
        "SuspendTimeout": str(3 * design.round_seconds),
        "SuspendExcNodes": ",".join(static),
        "TopologyPlugin": "topology/tree" if _topology_lines(design) else "",
        "GresTypes": ",".join(gres),
        "Prolog": "" if design.zone else "/usr/local/sbin/sky-slurm-prolog",
    }
    theirs = {key.lower() for key in design.slurm_conf}
    kept = {key: value for key, value in ours.items() if value and key.lower() not in theirs}
    return kept | design.slurm_conf


def _node_lines(design: Design) -> list[str]:
    lines = []
    for index, resource in enumerate(_by_price(design)):
        features = f"{resource.name},{resource.instance_type},{resource.market}"
        gres = f" Gres={resource.gres}" if resource.gres else ""
        for static, start, count in resource.groups():
            lines.append(
                f"NodeName={start}[1-{count}] State=CLOUD CPUs={resource.cpus} "
                f"RealMemory={resource.memory_mib} Weight={index + (1 if static else 1000)} "
                f"Features={'static' if static else 'dynamic'},{features}{gres}"
            )
    return lines


def _partition_lines(design: Design) -> list[str]:
    members: dict[str, list[str]] = {}
    for resource in design.resources:
        members.setdefault(resource.queue, []).extend(_hostlists(resource))
    return [
        f"PartitionName={queue} Nodes={','.join(nodes)} State=UP "
        f"MaxTime={design.time_limits.get(queue, 'INFINITE')} Default={'NO' if index else 'YES'}"
        for index, (queue, nodes) in enumerate(members.items())
    ]


def _gres_lines(design: Design) -> list[str]:
    lines = []
    for resource in design.resources:
        if resource.gres:
            name, model, count = resource.gres.split(":")
            what = f"File={resource.devices}" if resource.devices else f"Count={count}"
            nodes = ",".join(_hostlists(resource))
            lines.append(f"NodeName={nodes} Name={name} Type={model} {what}")
    return lines


def files(design: Design) -> dict[Path, str]:
    settings = [f"{key}={value}" for key, value in _settings(design).items()]
    main = [*settings, "", *_node_lines(design), "", *_partition_lines(design)]
    # slurmd must be told of a system without the unified hierarchy, even if it uses no cgroup.
    unified = Path("/sys/fs/cgroup/cgroup.controllers").exists()
    plugin = "" if unified else "CgroupPlugin=cgroup/v1\n"
    switches = "".join(f"{line}\n" for line in _topology_lines(design))
    return ({FOLDER / "topology.conf": HEADING + switches} if switches else {}) | {
        FOLDER / "slurm.conf": HEADING + "".join(f"{line}\n" for line in main),
        FOLDER / "gres.conf": HEADING + "".join(f"{line}\n" for line in _gres_lines(design)),
        FOLDER / "cgroup.conf": HEADING + plugin + CONSTRAINTS,
    }
