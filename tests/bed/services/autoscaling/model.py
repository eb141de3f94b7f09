"""A group, its members and its activities."""

import json
import math
import uuid
from dataclasses import dataclass, field

from moto.core.utils import utcnow

from bed.gate.errors import AwsError
from bed.services.ec2.region import Region


def invalid(message):
    return AwsError("ValidationError", message)


@dataclass
class Member:
    instance: object
    template: dict
    protected: bool
    activity: dict  # the one that is in progress for it, or else the last
    state: str = "Pending"
    healthy: bool = True
    replaced: bool = False  # its successor has been launched

    @property
    def id(self):
        return self.instance.id

    @property
    def zone(self):
        return self.instance._placement.zone

    @property
    def spot(self):
        return self.instance.lifecycle == "spot"

    def describe(self):
        return {
            "InstanceId": self.id,
            "InstanceType": self.instance.instance_type,
            "AvailabilityZone": self.zone,
            "LifecycleState": self.state,
            "HealthStatus": "Healthy" if self.healthy else "Unhealthy",
            "LaunchTemplate": self.template,
            "ProtectedFromScaleIn": self.protected,
        }


@dataclass
class Group:
    """After changing anything in it, call `wake`."""

    region: Region
    arn: str
    config: dict  # as described, without what the members below give
    tags: dict = field(default_factory=dict)
    propagated: set = field(default_factory=set)  # keys of tags
    members: dict = field(default_factory=dict)
    suspended: set = field(default_factory=set)
    activities: list = field(default_factory=list)  # oldest first
    deleting: bool = False
    hidden_until: float = 0
    scaler: object = None

    @property
    def name(self):
        return self.config["AutoScalingGroupName"]

    @property
    def desired(self):
        return self.config["DesiredCapacity"]

    @property
    def capacity(self):
        """The members that count toward the desired size."""
        return [each for each in self.members.values() if each.state != "Terminating"]

    def wake(self):
        self.scaler.wake(at_once=True)

    def resize(self, desired):
        check_sizes(self.config | {"DesiredCapacity": desired})
        self.config["DesiredCapacity"] = desired
        self.wake()

    def on_demand_among(self, count):
        """How many of so many members a mixed policy wants on demand. AWS rounds up."""
        shares = self.config["MixedInstancesPolicy"]["InstancesDistribution"]
        base = min(count, shares["OnDemandBaseCapacity"])
        return base + math.ceil(
            (count - base) * shares["OnDemandPercentageAboveBaseCapacity"] / 100
        )

    def begin(self, description, cause, **details):
        activity = {
            "ActivityId": str(uuid.uuid4()),
            "AutoScalingGroupName": self.name,
            "AutoScalingGroupARN": self.arn,
            "Description": description,
            "Cause": f"At {utcnow():%Y-%m-%dT%H:%M:%SZ} {cause}.",
            "StartTime": utcnow(),
            "StatusCode": "InProgress",
            "Progress": 50,
            "Details": json.dumps(details),
        }
        self.activities.append(activity)
        return activity

    def describe_tags(self):
        owner = {"ResourceId": self.name, "ResourceType": "auto-scaling-group"}
        return [
            owner | {"Key": key, "Value": value, "PropagateAtLaunch": key in self.propagated}
            for key, value in sorted(self.tags.items())
        ]

    def describe(self):
        return self.config | {
            "AutoScalingGroupARN": self.arn,
            "Instances": [self.members[key].describe() for key in sorted(self.members)],
            "SuspendedProcesses": [
                {"ProcessName": name, "SuspensionReason": "User suspended"}
                for name in sorted(self.suspended)
            ],
            "Status": "Delete in progress" if self.deleting else None,
            "Tags": self.describe_tags(),
        }


def finish(activity, status="Successful", message=None):
    activity.update(StatusCode=status, StatusMessage=message, Progress=100, EndTime=utcnow())
    if message:
        activity["Description"] += f".  Status Reason: {message}"


def check_sizes(config):
    low, desired, high = config["MinSize"], config["DesiredCapacity"], config["MaxSize"]
    if low < 0:
        raise invalid("Min size must be greater than or equal to 0")
    if high < low:
        raise invalid(f"Max bound, {high}, must be greater than or equal to min bound, {low}")
    if not low <= desired <= high:
        raise invalid(
            f"Desired capacity:{desired} must be between the specified min size:{low} and max "
            f"size:{high}"
        )


def groups_of(cloud, account, region):
    """By name."""
    return cloud.store("autoscaling").setdefault((account, region), {})


def groups_in(call):
    return groups_of(call.cloud, call.key.account, call.region)


def every_group(cloud):
    return [group for each in cloud.store("autoscaling").values() for group in each.values()]


def named(call, name=None, even_if_deleting=False):
    name = name or call.params["AutoScalingGroupName"]
    group = groups_in(call).get(name)
    if group is None:
        raise invalid(f"AutoScalingGroup name not found - AutoScalingGroup '{name}' not found")
    if group.deleting and not even_if_deleting:
        raise invalid(f"AutoScalingGroup {name} is pending delete.")
    return group
