"""The actions on a group's instances."""

from bed.gate.errors import AwsError, NotInBed
from bed.services.autoscaling.dispatch import SERVICE
from bed.services.autoscaling.model import finish, groups_in, invalid, named

MOST_PROTECTED, MOST_DETACHED = 50, 20


def _holder(call):
    key = call.params["InstanceId"]
    for group in groups_in(call).values():
        if key in group.members:
            return group, group.members[key]
    raise invalid(f"Instance Id not found - No managed instance found for instance ID: {key}")


def _in_service(group, ids, most):
    """One that is not in service spoils the call for all."""
    if not 1 <= len(ids) <= most:
        raise invalid(f"The number of instance ids must be from 1 to {most}.")
    for key in ids:
        if key not in group.members:
            raise invalid(f"The instance {key} is not part of Auto Scaling group {group.name}.")
        if group.members[key].state != "InService":
            raise invalid(f"The instance {key} is not in InService or EnteringStandby or Standby.")
    return [group.members[key] for key in dict.fromkeys(ids)]


def _shrink(call, group, count):
    if not call.params["ShouldDecrementDesiredCapacity"]:
        return
    if group.desired - count < group.config["MinSize"]:
        raise invalid(
            f"Currently, desiredSize equals minSize ({group.config['MinSize']}). Terminating "
            "instance without replacement will violate group's min size constraint. Either set "
            "shouldDecrementDesiredCapacity flag to false or lower group's min size."
        )
    group.resize(group.desired - count)


@SERVICE.action("SetInstanceProtection")
def set_instance_protection(call):
    group = named(call)
    for member in _in_service(group, call.params["InstanceIds"], MOST_PROTECTED):
        member.protected = call.params["ProtectedFromScaleIn"]
    group.scaler.wake()
    return {}


@SERVICE.action("TerminateInstanceInAutoScalingGroup")
def terminate_instance(call):
    if "InstanceId" not in call.params:
        raise NotInBed("terminating several of a group's instances in one call")
    group, member = _holder(call)
    if member.state == "Terminating":
        message = f"Activity {member.activity['ActivityId']} is in progress."
        raise AwsError("ScalingActivityInProgress", message)
    _shrink(call, group, 1)
    cause = f"instance {member.id} was taken out of service in response to a user request"
    group.scaler.terminate(member, cause)
    return {"Activity": dict(member.activity)}


@SERVICE.action("DetachInstances")
def detach_instances(call):
    group, activities = named(call), []
    members = _in_service(group, call.params.get("InstanceIds", []), MOST_DETACHED)
    _shrink(call, group, len(members))
    for member in members:
        del group.members[member.id]
        group.region.backend.tags[member.id].pop("aws:autoscaling:groupName")
        cause = f"instance {member.id} was detached in response to a user request"
        activities.append(group.begin(f"Detaching EC2 instance: {member.id}", cause))
        finish(activities[-1])
    group.wake()
    return {"Activities": activities}


@SERVICE.action("SetInstanceHealth")
def set_instance_health(call):
    group, member = _holder(call)
    if call.params["HealthStatus"] not in ("Healthy", "Unhealthy"):
        raise invalid("Valid instance health states are: [Healthy, Unhealthy].")
    member.healthy = call.params["HealthStatus"] == "Healthy"
    group.wake()
    return {}


@SERVICE.action("DescribeAutoScalingInstances")
def describe_instances(call):
    ids = call.params.get("InstanceIds")
    found = [
        described
        | {"AutoScalingGroupName": name, "HealthStatus": described["HealthStatus"].upper()}
        for name, group in groups_in(call).items()
        for described in group.describe()["Instances"]
        if not ids or described["InstanceId"] in ids
    ]
    return {"AutoScalingInstances": found}
