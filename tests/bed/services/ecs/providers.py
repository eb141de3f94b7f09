"""Capacity providers, each on an Auto Scaling group."""

import re

from bed.gate.errors import AwsError, NotInBed
from bed.services.ecs.model import (
    MOMENT,
    SERVICE,
    ask,
    at_most,
    checked_tags,
    describe,
    last_name,
    region_of,
)

SCALING = {
    "status": "DISABLED",
    "targetCapacity": 100,
    "minimumScalingStepSize": 1,
    "maximumScalingStepSize": 10000,
    "instanceWarmupPeriod": 300,
}
DEFAULTS = {"managedTerminationProtection": "DISABLED", "managedDraining": "ENABLED"}


def group_of(call, settings):
    """The group as described, or None. Another group of the same name will not do."""
    named = settings["autoScalingGroupArn"]
    found = ask(
        call, "autoscaling", "DescribeAutoScalingGroups", AutoScalingGroupNames=[last_name(named)]
    )["AutoScalingGroups"]
    fits = (each for each in found if named in (each["AutoScalingGroupARN"], last_name(named)))
    return next(fits, None)


def _checked(call, settings):
    settings = (
        DEFAULTS | settings | {"managedScaling": SCALING | settings.get("managedScaling", {})}
    )
    group = group_of(call, settings)
    if group is None or group.get("Status"):
        raise AwsError("ClientException", "The specified Auto Scaling group ARN is not valid.")
    scaled = settings["managedScaling"]["status"] == "ENABLED"
    protected = group.get("NewInstancesProtectedFromScaleIn")
    if settings["managedTerminationProtection"] == "ENABLED" and not (scaled and protected):
        message = "Managed termination protection needs managed scaling and scale-in protection."
        raise AwsError("ClientException", message)
    if scaled and group["MaxSize"] == 0:
        raise AwsError("ClientException", "The Auto Scaling group's MaxSize must be above zero.")
    return settings | {"autoScalingGroupArn": group["AutoScalingGroupARN"]}


def _provider(call, member):
    provider = region_of(call).active_providers().get(last_name(call.params[member]))
    if provider is None:
        raise AwsError("ClientException", "The specified capacity provider does not exist.")
    if provider.get("updateStatus") == "DELETE_IN_PROGRESS":
        raise AwsError("UpdateInProgressException", "The capacity provider is being deleted.")
    return provider


@SERVICE.action("CreateCapacityProvider")
def create_capacity_provider(call):
    name, region = call.params["name"], region_of(call)
    if "autoScalingGroupProvider" not in call.params:
        raise NotInBed("capacity providers without an Auto Scaling group")
    if not re.fullmatch(r"(?!aws|ecs|fargate)[a-z0-9_-]{1,255}", name.lower()):
        raise AwsError("ClientException", "The specified capacity provider name is invalid.")
    if name in region.active_providers():
        raise AwsError("ClientException", "The specified capacity provider already exists.")
    settings = _checked(call, call.params["autoScalingGroupProvider"])
    for other in region.active_providers().values():
        if other["autoScalingGroupProvider"]["autoScalingGroupArn"] in settings.values():
            message = "The specified Auto Scaling group is used by another capacity provider."
            raise AwsError("ClientException", message)
    region.providers[name] = {
        "name": name,
        "capacityProviderArn": call.arn(f"capacity-provider/{name}"),
        "status": "ACTIVE",
        "type": "EC2_AUTOSCALING",
        "autoScalingGroupProvider": settings,
        "tags": checked_tags(call),
    }
    group = {"ResourceId": last_name(settings["autoScalingGroupArn"])}
    tag = {"Key": "AmazonECSManaged", "Value": "", "PropagateAtLaunch": True}
    tags = [group | tag | {"ResourceType": "auto-scaling-group"}]
    ask(call, "autoscaling", "CreateOrUpdateTags", Tags=tags)
    return {"capacityProvider": region.providers[name]}


@SERVICE.action("UpdateCapacityProvider")
def update_capacity_provider(call):
    provider = _provider(call, "name")
    settings = provider["autoScalingGroupProvider"] | call.params["autoScalingGroupProvider"]
    provider |= {"autoScalingGroupProvider": _checked(call, settings)}
    provider["updateStatus"] = "UPDATE_COMPLETE"
    return {"capacityProvider": provider}


@SERVICE.action("DeleteCapacityProvider")
def delete_capacity_provider(call):
    """The call succeeds even if the deletion cannot: only the provider's status tells."""
    provider = _provider(call, "capacityProvider")
    for cluster in region_of(call).active_clusters():
        if provider["name"] in cluster.described["capacityProviders"]:
            reason = f"The capacity provider is associated with cluster: {cluster.name}."
            provider |= {"updateStatus": "DELETE_FAILED", "updateStatusReason": reason}
            return {"capacityProvider": provider}
    provider |= {"updateStatus": "DELETE_IN_PROGRESS", "updateStatusReason": None}
    gone = {"status": "INACTIVE", "updateStatus": "DELETE_COMPLETE", "tags": []}
    call.cloud.later(MOMENT, lambda: provider.update(gone))
    return {"capacityProvider": provider}


@SERVICE.action("DescribeCapacityProviders")
def describe_capacity_providers(call):
    region = region_of(call)
    names = list(region.active_providers())
    if "capacityProviders" in call.params:
        names = at_most(call.params["capacityProviders"], 100, "capacityProviders")
    return describe(call, region.providers, names, "capacityProviders")
