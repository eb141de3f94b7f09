"""Reads a create or an update into a group's configuration, refusing what AWS would."""

import copy

from bed.gate.errors import AwsError, NotInBed
from bed.services.autoscaling import launches
from bed.services.autoscaling.model import check_sizes, invalid

DEFAULTS = {
    "DefaultCooldown": 300,
    "HealthCheckType": "EC2",
    "HealthCheckGracePeriod": 0,
    "TerminationPolicies": ["Default"],
    "NewInstancesProtectedFromScaleIn": False,
    "VPCZoneIdentifier": "",
    "AvailabilityZones": [],
}
# Kept and described, but without effect.
RECORDED = {
    "CapacityRebalance",
    "DefaultInstanceWarmup",
    "MaxInstanceLifetime",
    "ServiceLinkedRoleARN",
}
PLAIN = DEFAULTS.keys() | RECORDED | {"AutoScalingGroupName", "PlacementGroup"}
PLAIN |= {"MinSize", "MaxSize", "DesiredCapacity"}
SOURCES = {"LaunchTemplate", "MixedInstancesPolicy", "LaunchConfigurationName"}
SHARES = {
    "OnDemandAllocationStrategy": "prioritized",
    "OnDemandBaseCapacity": 0,
    "OnDemandPercentageAboveBaseCapacity": 100,
    "SpotAllocationStrategy": "lowest-price",
}
STRATEGIES = {
    "OnDemandAllocationStrategy": ("prioritized", "lowest-price"),
    "SpotAllocationStrategy": (
        *("lowest-price", "price-capacity-optimized"),
        *("capacity-optimized", "capacity-optimized-prioritized"),
    ),
}
MOST_OVERRIDES = 40


def _template(region, named):
    """As a group describes it: by both id and name, and with its version."""
    wanted = named.get("Version", "$Default")
    try:
        template = region.template(named)
        template.version(wanted)
    except AwsError as error:
        raise invalid(
            f"You must use a valid fully-formed launch template. {error.message}"
        ) from None
    return {"LaunchTemplateId": template.id, "LaunchTemplateName": template.name, "Version": wanted}


def _shares(earlier, given):
    shares = SHARES | earlier | given
    for name, known in STRATEGIES.items():
        if shares[name] not in known:
            raise invalid(f"{name} is not valid. Valid options are: [{', '.join(known)}].")
    if shares["SpotAllocationStrategy"] == "lowest-price":
        if not 1 <= shares.setdefault("SpotInstancePools", 2) <= 20:
            raise invalid("SpotInstancePools must be from 1 to 20.")
    elif "SpotInstancePools" in given:
        raise invalid(
            "SpotInstancePools option is only available with the lowest-price allocation strategy."
        )
    else:
        shares.pop("SpotInstancePools", None)
    if shares["OnDemandBaseCapacity"] < 0:
        raise invalid("OnDemandBaseCapacity must not be negative.")
    if not 0 <= shares["OnDemandPercentageAboveBaseCapacity"] <= 100:
        raise invalid("OnDemandPercentageAboveBaseCapacity must be from 0 to 100.")
    if not shares.get("SpotMaxPrice"):
        shares.pop("SpotMaxPrice", None)
    elif (
        not shares["SpotMaxPrice"].replace(".", "", 1).isdigit()
        or float(shares["SpotMaxPrice"]) < 0.001
    ):
        raise invalid("SpotMaxPrice must be a number of at least 0.001.")
    return shares


def _mixed_policy(region, earlier, given):
    """What an update leaves out of the policy stays as it was."""
    source = {"Overrides": []} | earlier.get("LaunchTemplate", {})
    asked = given.get("LaunchTemplate", {})
    source["Overrides"] = asked.get("Overrides", source["Overrides"])
    if "LaunchTemplateSpecification" in asked:
        source["LaunchTemplateSpecification"] = _template(
            region, asked["LaunchTemplateSpecification"]
        )
    if "LaunchTemplateSpecification" not in source:
        raise invalid("A mixed instances policy needs a LaunchTemplateSpecification.")
    if any(each.keys() != {"InstanceType"} for each in source["Overrides"]):
        raise NotInBed("overrides of anything but the instance type")
    names = [each["InstanceType"] for each in source["Overrides"]]
    if len(set(names)) < len(names):
        raise invalid("Cannot add same instance type override more than once.")
    if len(names) > MOST_OVERRIDES:
        raise invalid(f"The number of LaunchTemplateOverrides must be at most {MOST_OVERRIDES}.")
    shares = _shares(
        earlier.get("InstancesDistribution", {}), given.get("InstancesDistribution", {})
    )
    return {"LaunchTemplate": source, "InstancesDistribution": shares}


def _set_source(region, config, params):
    if len(SOURCES & params.keys()) > 1 or not SOURCES & (params.keys() | config.keys()):
        raise invalid(
            "Valid requests must contain either LaunchTemplate, LaunchConfigurationName, "
            "InstanceId or MixedInstancesPolicy parameter."
        )
    if name := params.get("LaunchConfigurationName"):
        raise invalid(
            f"Launch configuration name not found - Launch configuration {name} not found"
        )
    if "LaunchTemplate" in params:
        config.pop("MixedInstancesPolicy", None)
        config["LaunchTemplate"] = _template(region, params["LaunchTemplate"])
    elif "MixedInstancesPolicy" in params:
        config.pop("LaunchTemplate", None)
        earlier = config.get("MixedInstancesPolicy", {})
        config["MixedInstancesPolicy"] = _mixed_policy(
            region, earlier, params["MixedInstancesPolicy"]
        )


def _check_market(region, config):
    market = launches.version_of(region, config)["LaunchTemplateData"].get(
        "InstanceMarketOptions", {}
    )
    if market.get("MarketType") == "spot" and "MixedInstancesPolicy" in config:
        raise AwsError(
            "InvalidQueryParameter",
            "Incompatible launch template: You cannot use a launch template that is set to request "
            "Spot Instances (InstanceMarketOptions) when you configure an Auto Scaling group with "
            "a mixed instances policy.",
        )
    if market.get("SpotOptions", {}).get("SpotInstanceType") == "persistent":
        raise AwsError(
            "InvalidQueryParameter",
            "Incompatible launch template: Auto Scaling only supports the 'one-time' Spot instance "
            "type with no duration.",
        )


def _set_zones(region, config, params):
    keys = [key.strip() for key in config["VPCZoneIdentifier"].split(",") if key.strip()]
    config["VPCZoneIdentifier"] = ",".join(keys)
    for key in keys:
        if key not in region.subnets:
            raise invalid(f"The subnet ID '{key}' does not exist")
    if len({region.subnets[key].vpc_id for key in keys}) > 1:
        raise invalid("The specified subnets must belong to the same VPC")
    if keys:
        zones = sorted({region.subnets[key].availability_zone for key in keys})
        if sorted(params.get("AvailabilityZones") or zones) != zones:
            raise invalid(
                "The availability zones of the specified subnets and the Auto Scaling group do "
                "not match"
            )
        config["AvailabilityZones"] = zones
    if not config["AvailabilityZones"]:
        raise invalid("At least one Availability Zone or VPC Subnet is required.")
    if unknown := set(config["AvailabilityZones"]) - region.zones.keys():
        raise invalid(f"The following availability zones are invalid: {sorted(unknown)}")


def read(call, region, earlier):
    """Returns the new configuration, and changes nothing. `earlier` is {} for a new group."""
    params = call.params
    if uncovered := {name for name in params.keys() - PLAIN - SOURCES - {"Tags"} if params[name]}:
        raise NotInBed(f"a group's {', '.join(sorted(uncovered))}")
    config = (
        DEFAULTS | copy.deepcopy(earlier) | {name: params[name] for name in PLAIN & params.keys()}
    )
    if "DesiredCapacity" not in params:
        now = earlier.get("DesiredCapacity", 0)
        config["DesiredCapacity"] = max(config["MinSize"], min(now, config["MaxSize"]))
    check_sizes(config)
    _set_source(region, config, params)
    _set_zones(region, config, params)
    base = config.get("MixedInstancesPolicy", {}).get("InstancesDistribution", SHARES)
    if base["OnDemandBaseCapacity"] > config["MaxSize"]:
        raise invalid(
            f"Max bound, {config['MaxSize']}, must be greater than or equal to OnDemandBaseCapacity"
        )
    if SOURCES & params.keys():
        _check_market(region, config)
        launches.rehearse(call, region, config)
    return config
