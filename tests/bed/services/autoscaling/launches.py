"""A group's calls to EC2: where and what it tries, and how it words a failure."""

import copy
import time
from collections import Counter
from dataclasses import dataclass

from bed.gate import authorization
from bed.gate.errors import AwsError, Violation
from bed.gate.service import Call
from bed.records import Key, Request
from bed.services.autoscaling.model import invalid
from bed.services.ec2 import SERVICE as EC2
from bed.services.ec2 import spot, types

NO_SPOT = "There is no Spot capacity available that matches your request."
BY_PRICE = ("lowest-price", "price-capacity-optimized")


@dataclass(frozen=True)
class Choice:
    """`instance_type` and `spot` are None where the template alone decides."""

    subnet: object
    instance_type: str | None = None
    spot: bool | None = None


def template_of(config):
    mixed = config.get("MixedInstancesPolicy")
    return (
        mixed["LaunchTemplate"]["LaunchTemplateSpecification"]
        if mixed
        else config["LaunchTemplate"]
    )


def version_of(region, config):
    named = template_of(config)
    return region.template({"LaunchTemplateId": named["LaunchTemplateId"]}).version(
        named["Version"]
    )


def subnets_of(region, config):
    if config["VPCZoneIdentifier"]:
        keys = config["VPCZoneIdentifier"].split(",")
        return [region.subnets[key] for key in keys if key in region.subnets]
    defaults = region.backend.get_default_subnets()
    return [defaults[zone] for zone in config["AvailabilityZones"] if zone in defaults]


def _types_of(config):
    overrides = config["MixedInstancesPolicy"]["LaunchTemplate"]["Overrides"]
    return [each["InstanceType"] for each in overrides] or [None]


def choices(group, as_spot):
    """In the order to try them: the emptiest zone first, and there by the strategy."""
    region, config = group.region, group.config
    filled = Counter(member.zone for member in group.capacity)
    subnets = sorted(subnets_of(region, config), key=lambda each: filled[each.availability_zone])
    if "MixedInstancesPolicy" not in config:
        return [Choice(subnet) for subnet in subnets]
    shares = config["MixedInstancesPolicy"]["InstancesDistribution"]
    strategy = shares["SpotAllocationStrategy" if as_spot else "OnDemandAllocationStrategy"]
    found = []
    for subnet in subnets:
        names, zone = _types_of(config), subnet.availability_zone
        if strategy in BY_PRICE and None not in names:
            names.sort(key=lambda name, zone=zone: spot.price(region, name, zone))
        found += [Choice(subnet, name, as_spot) for name in names]
    return found


def _with_tags(specifications, tags):
    others = [each for each in specifications if each["ResourceType"] != "instance"]
    own = [tag for each in specifications if each not in others for tag in each["Tags"]]
    merged = {tag["Key"]: tag["Value"] for tag in own} | tags
    listed = [{"Key": key, "Value": value} for key, value in merged.items()]
    return others + ([{"ResourceType": "instance", "Tags": listed}] if listed else [])


def _parameters(region, config, choice, tags):
    """The template's data is written out, so that faults can match it."""
    version = version_of(region, config)
    params = copy.deepcopy(version["LaunchTemplateData"]) | {"MinCount": 1, "MaxCount": 1}
    params["LaunchTemplate"] = {
        "LaunchTemplateId": version["LaunchTemplateId"],
        "Version": str(version["VersionNumber"]),
    }
    for holder in params.get("NetworkInterfaces") or [params]:
        holder["SubnetId"] = choice.subnet.id
    params["TagSpecifications"] = _with_tags(params.get("TagSpecifications", []), tags)
    if choice.instance_type:
        params["InstanceType"] = choice.instance_type
    if choice.spot:
        price = config["MixedInstancesPolicy"]["InstancesDistribution"].get("SpotMaxPrice")
        options = {"SpotOptions": {"MaxPrice": price}} if price else {}
        params["InstanceMarketOptions"] = {"MarketType": "spot"} | options
    if config.get("PlacementGroup"):
        params["Placement"] = params.get("Placement", {}) | {"GroupName": config["PlacementGroup"]}
    return params


def _run_instances(region, key, params, line, may_strike):
    """As the gate would, but under its lock: so no fault here can hold, delay or lose a call."""
    call = Call(region.cloud, EC2, EC2.operation("RunInstances"), params, region.name, key)
    facts = {"zone": None, "instance_type": None, "market": None} | EC2.facts(call)
    facts |= {"service": "ec2", "action": "RunInstances", "region": region.name}
    facts["sender"] = "autoscaling"
    faults = [] if key.observer else region.cloud.faults
    struck = [fault for fault in faults if may_strike(fault.order) and fault.strikes(call, facts)]
    call.orders = [fault.order for fault in struck]
    try:
        for fault in struck:
            if error := fault.error(call, facts):
                raise error
        authorization.check(call)
        line.status = 200
        return EC2.handle(call)
    except AwsError as error:
        line.error, line.status = error.resolve("ec2")
        raise
    finally:
        for fault in struck:
            fault.finish(line)


def _strikes_launches(order):
    lasting = order.vcpu_quota is not None or order.reclaim_after is not None
    return bool(lasting or order.hide or order.die or (order.error and not order.after))


def launch(group, choice):
    """Returns the new instance and its template's name, id and version, or raises AwsError."""
    region = group.region
    tags = {key: group.tags[key] for key in group.propagated}
    reserved = {key: tags.pop(key) for key in list(tags) if key.startswith("aws:")}
    params = _parameters(region, group.config, choice, tags)
    arn = f"arn:{region.partition}:iam::{region.account}:root"
    line = Request(0, time.time(), "ec2", region.name, "RunInstances", params, "autoscaling")
    region.cloud.log.append(line)
    key = Key("autoscaling", "", region.account, arn)
    result = _run_instances(region, key, copy.deepcopy(params), line, _strikes_launches)
    instance, used = region.instance(result["Instances"][0]["InstanceId"]), params["LaunchTemplate"]
    reserved |= {
        "aws:autoscaling:groupName": group.name,
        "aws:ec2launchtemplate:id": used["LaunchTemplateId"],
        "aws:ec2launchtemplate:version": used["Version"],
    }
    region.backend.tags[instance.id].update(reserved)
    return instance, template_of(group.config) | used


def explain(group, choice, error):
    """A failed activity's message. Only a mixed policy's names EC2's code."""
    if isinstance(error, Violation):
        group.region.cloud.violations.append(f"the group {group.name}: {error.message}")
    text = error.message.rstrip(".") + "."
    if choice is not None and choice.spot is not None:
        market = "Spot" if choice.spot else "On-Demand"
        text = NO_SPOT if choice.spot and error.code == "InsufficientInstanceCapacity" else text
        code = error.code
        if choice.spot and code == "Unsupported":  # EC2 Fleet has a code of its own for this
            code, text = "InvalidFleetConfiguration", text.partition(" Please retry")[0]
        text = f"Could not launch {market} Instances. {code} - {text}"
    return f"{text} Launching EC2 instance failed."


def rehearse(call, region, config):
    """AWS tries the template in a dry run, with the rights of whoever gives it to a group."""
    subnet = next(iter(subnets_of(region, config)), None)
    if subnet is None:
        raise invalid("No default subnet for availability zone")
    names = _types_of(config) if "MixedInstancesPolicy" in config else [None]
    for name in names:
        params = _parameters(region, config, Choice(subnet, name), {}) | {"DryRun": True}
        try:
            if "InstanceType" not in params:
                raise AwsError("MissingParameter", "The request must contain an instance type")
            types.info(params["InstanceType"])
            line = Request(0, time.time())
            _run_instances(region, call.key, params, line, _denies)
        except Violation:
            raise
        except AwsError as error:
            _judge_rehearsal(error, template_of(config))


def _denies(order):
    return order.error == "UnauthorizedOperation"


def _judge_rehearsal(error, template):
    left_to_the_launch = (
        *("DryRunOperation", "Unsupported", "SpotMaxPriceTooLow", "ReservationCapacityExceeded"),
        "InsufficientInstanceCapacity",
    )
    if error.code == "UnauthorizedOperation":
        message = f"You are not authorized to use launch template: {template['LaunchTemplateId']}"
        raise AwsError("AccessDenied", message)
    if error.code not in left_to_the_launch:
        raise invalid(f"You must use a valid fully-formed launch template. {error.message}")
