"""The actions on whole groups."""

import re
import time
import uuid

from moto.core.utils import utcnow

from bed.gate.errors import AwsError, NotInBed
from bed.services.autoscaling import config, tags
from bed.services.autoscaling.dispatch import SERVICE
from bed.services.autoscaling.model import Group, groups_in, invalid, named
from bed.services.autoscaling.scaler import Scaler
from bed.services.ec2.region import Region

PROCESSES = {
    *("Launch", "Terminate", "HealthCheck", "ReplaceUnhealthy", "AZRebalance"),
    *("AddToLoadBalancer", "AlarmNotification", "InstanceRefresh", "ScheduledActions"),
}


@SERVICE.action("CreateAutoScalingGroup")
def create_group(call):
    region, name = Region.of(call), call.params["AutoScalingGroupName"]
    if not re.fullmatch(r"[ -9;-~]+", name):
        raise invalid("An AutoScalingGroupName has printable ASCII characters, and no colon")
    if earlier := groups_in(call).get(name):
        state = "is pending delete" if earlier.deleting else "already exists"
        message = (
            f"AutoScalingGroup by this name already exists - A group with the name {name} {state}"
        )
        raise AwsError("AlreadyExists", message)
    arn = call.arn(f"autoScalingGroup:{uuid.uuid4()}:autoScalingGroupName/{name}")
    group = Group(region, arn, config.read(call, region, {}) | {"CreatedTime": utcnow()})
    tags.put(group, call.params.get("Tags", []))
    group.scaler, group.hidden_until = Scaler(group), time.monotonic() + (call.ordered("hide") or 0)
    groups_in(call)[name] = group
    group.wake()
    return {}


@SERVICE.action("UpdateAutoScalingGroup")
def update_group(call):
    group = named(call)
    group.config = config.read(call, group.region, group.config)
    group.wake()
    return {}


@SERVICE.action("SetDesiredCapacity")
def set_desired_capacity(call):
    named(call).resize(call.params["DesiredCapacity"])
    return {}


@SERVICE.action("DeleteAutoScalingGroup")
def delete_group(call):
    group = named(call, even_if_deleting=True)
    if not call.params.get("ForceDelete"):
        refusal = "You cannot delete an AutoScalingGroup while there are"
        if any(each["StatusCode"] == "InProgress" for each in group.activities):
            message = f"{refusal} scaling activities in progress for that group."
            raise AwsError("ScalingActivityInProgress", message)
        if group.members:
            message = f"{refusal} instances still in the group."
            raise AwsError("ResourceInUse", message)
    group.deleting = True
    group.config |= {"MinSize": 0, "MaxSize": 0, "DesiredCapacity": 0}
    group.wake()
    return {}


@SERVICE.action("SuspendProcesses", "ResumeProcesses")
def change_processes(call):
    group, chosen = named(call), set(call.params.get("ScalingProcesses") or PROCESSES)
    if unknown := chosen - PROCESSES:
        raise invalid(f"Invalid scaling process: {sorted(unknown)}")
    suspend = call.action == "SuspendProcesses"
    group.suspended = group.suspended | chosen if suspend else group.suspended - chosen
    group.wake()
    return {}


def _passes(group, name, values):
    if name.startswith("tag:"):
        return group.tags.get(name[4:]) in values
    if name not in ("tag-key", "tag-value"):
        raise invalid(
            f"Filter type {name} is not correct. Allowed types are: tag-key tag-value tag:"
        )
    return bool(set(group.tags if name == "tag-key" else group.tags.values()) & set(values))


@SERVICE.action("DescribeAutoScalingGroups")
def describe_groups(call):
    names, filters = call.params.get("AutoScalingGroupNames"), call.params.get("Filters", [])
    left_out = {"Instances": None} if call.params.get("IncludeInstances") is False else {}
    found = [
        group.describe() | left_out
        for name, group in sorted(groups_in(call).items())
        if (not names or name in names)
        and (call.observed or group.hidden_until <= time.monotonic())
        and all(_passes(group, each.get("Name", ""), each.get("Values", [])) for each in filters)
    ]
    return {"AutoScalingGroups": found}


@SERVICE.action("DescribeScalingActivities")
def describe_activities(call):
    params, groups = call.params, groups_in(call)
    if params.get("Filters") or params.get("IncludeDeletedGroups"):
        raise NotInBed("filters of scaling activities, or those of deleted groups")
    name, ids = params.get("AutoScalingGroupName"), params.get("ActivityIds")
    found = [
        dict(activity)
        for group in groups.values()
        if name in (None, group.name)
        for activity in reversed(group.activities)
        if not ids or activity["ActivityId"] in ids
    ]
    return {"Activities": found}


@SERVICE.action("CreateLaunchConfiguration")
def create_launch_configuration(_call):
    """The bed's accounts are new ones."""
    raise AwsError(
        "UnsupportedOperation",
        "The Launch Configuration creation operation is not available in your account. Use launch "
        "templates to create configuration templates for your Auto Scaling groups.",
    )


@SERVICE.action("DescribeLaunchConfigurations")
def describe_launch_configurations(_call):
    return {"LaunchConfigurations": []}
