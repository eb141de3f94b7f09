"""Instance types: what each is, where it is offered, and which quota it counts against."""

import functools
import re

from moto.ec2.models.instance_types import INSTANCE_TYPE_OFFERINGS, INSTANCE_TYPES

from bed import layout
from bed.gate.errors import AwsError

QUOTA_CLASSES = {"vt": "g"} | dict.fromkeys("acdhimrtz", "standard")


def info(name):
    if name not in INSTANCE_TYPES:
        raise AwsError("InvalidParameterValue", f"Invalid value '{name}' for InstanceType.")
    return INSTANCE_TYPES[name]


def vcpus(name):
    return info(name)["VCpuInfo"]["DefaultVCpus"]


def cpu_options(name):
    threads = info(name)["VCpuInfo"].get("DefaultThreadsPerCore", 1)
    return {"CoreCount": vcpus(name) // threads, "ThreadsPerCore": threads}


def quota_class(name):
    family = re.match(r"inf|trn|dl|hpc|vt|mac|.", name)[0]
    return QUOTA_CLASSES.get(family, family)


@functools.cache
def offered(region, zone=None):
    """The types of a region or zone. One that moto has no list for gets that of the wider area."""
    kind = "availability-zone" if zone else "region"
    rows = INSTANCE_TYPE_OFFERINGS[kind].get(region, [])
    names = {row["InstanceType"] for row in rows if row["Location"] == (zone or region)}
    return (names & INSTANCE_TYPES.keys()) or offered(region if zone else layout.REGION)
