"""Which regions exist, and which of them an account may use."""

import functools

from bed.gate.service import SESSION

PARTITIONS = ("aws", "aws-cn", "aws-us-gov")
# Every commercial region opened since March 2019 needs an opt-in. These are the older ones.
OPEN_TO_ALL = {
    *("us-east-1", "us-east-2", "us-west-1", "us-west-2", "ca-central-1", "sa-east-1"),
    *("eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3", "ap-south-1"),
    *("ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-southeast-1", "ap-southeast-2"),
}


@functools.cache
def names(partition):
    return SESSION.get_available_regions("ec2", partition)


def partition_of(region):
    return next((partition for partition in PARTITIONS if region in names(partition)), None)


def opt_in_status(region, settings):
    if region in OPEN_TO_ALL or partition_of(region) != "aws":
        return "opt-in-not-required"
    return "opted-in" if region in settings.opted_in else "not-opted-in"


def accepts(region, key, settings):
    """Whether this region knows of this key."""
    if key.observer:
        return partition_of(region) is not None
    enabled = opt_in_status(region, settings) != "not-opted-in"
    return enabled and partition_of(region) == key.partition
