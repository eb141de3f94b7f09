"""Reads a RunInstances request into a plan, refusing all that AWS would before it buys anything."""

import base64
import contextlib
import copy
from dataclasses import dataclass

from moto.core.exceptions import ServiceException
from moto.ec2.utils import filter_iam_instance_profiles
from werkzeug.exceptions import HTTPException

from bed.gate.errors import AwsError, NotInBed
from bed.services.ec2 import disks, images, types
from bed.services.ec2.region import look_up, not_found

MAXIMUM_USER_DATA = 16384
MAXIMUM_GROUPS = 5
DEFAULT_TYPE = "m1.small"
FREE_PLAN_TYPES = (
    *("t3.micro", "t3.small", "t4g.micro", "t4g.small"),
    *("c7i-flex.large", "m7i-flex.large"),
)


@dataclass
class Interface:
    request: dict
    subnet: object
    groups: list


@dataclass
class Plan:
    params: dict
    instance_type: str
    image: object
    zone: str
    interfaces: list
    auto_public: bool
    disks: list
    profile: object


def invalid(message):
    return AwsError("InvalidParameterValue", message)


def conflict(message):
    return AwsError("InvalidParameterCombination", message)


def market_of(params):
    return params.get("InstanceMarketOptions", {}).get("MarketType", "on-demand")


def spot_options(params):
    defaults = {"SpotInstanceType": "one-time", "InstanceInterruptionBehavior": "terminate"}
    return defaults | params.get("InstanceMarketOptions", {}).get("SpotOptions", {})


def with_template(region, params):
    """The request's own parameters win over those of its launch template."""
    if "LaunchTemplate" not in params:
        return params
    named = params["LaunchTemplate"]
    version = region.template(named).version(named.get("Version", "$Default"))
    return copy.deepcopy(version["LaunchTemplateData"]) | params


def named_zone(region, params):
    """The zone that a request pins by a subnet or a placement, or None."""
    placement = params.get("Placement", {})
    zone = placement.get("AvailabilityZone") or placement.get("AvailabilityZoneId")
    if zone:
        names = {key: name for name, zone_id in region.zones.items() for key in (name, zone_id)}
        if zone not in names:
            raise invalid(f"Invalid availability zone: [{zone}]")
        zone = names[zone]
    for holder in (params, *params.get("NetworkInterfaces", [])):
        if "SubnetId" in holder:
            subnet = look_up("subnet", region.subnets, holder["SubnetId"])
            if zone not in (None, subnet.availability_zone):
                where = f"Subnet '{subnet.id}' is in {subnet.availability_zone}"
                raise invalid(f"Value ({zone}) for parameter availabilityZone is invalid. {where}")
            zone = subnet.availability_zone
    return zone


def _zone(region, params):
    name = params.get("InstanceType", DEFAULT_TYPE)
    offering = (zone for zone in region.zones if name in types.offered(region.name, zone))
    return named_zone(region, params) or next(offering, next(iter(region.zones)))


def facts(region, call):
    with contextlib.suppress(AwsError):
        if call.action == "RunInstances":
            params = with_template(region, call.params)
            name = params.get("InstanceType", DEFAULT_TYPE)
            zone = _zone(region, params)
            return {"zone": zone, "instance_type": name, "market": market_of(params)}
        for key in call.params.get("InstanceIds", [])[:1]:
            instance = region.instance(key)
            market = instance.lifecycle or "on-demand"
            zone = instance._placement.zone
            return {"zone": zone, "instance_type": instance.instance_type, "market": market}
    return {}


def check_user_data(data):
    if len(data) > MAXIMUM_USER_DATA:
        raise invalid(f"User data is limited to {MAXIMUM_USER_DATA} bytes")


def check_offered(region, name, zone):
    types.info(name)
    if name not in types.offered(region.name):
        raise AwsError("Unsupported", "The requested configuration is currently not supported.")
    if name not in types.offered(region.name, zone):
        raise AwsError(
            "Unsupported",
            f"Your requested instance type ({name}) is not supported in your requested "
            f"Availability Zone ({zone}).",
        )


def check_free_plan(launch):
    if launch.instance_type not in FREE_PLAN_TYPES:
        raise conflict(
            "The specified instance type is not eligible for Free Tier. For a list of Free Tier "
            "instance types, run 'describe-instance-types' with the filter "
            "'free-tier-eligible=true'."
        )


def check_groups(groups, subnet):
    if len(groups) > MAXIMUM_GROUPS:
        message = f"An interface takes {MAXIMUM_GROUPS} security groups at most."
        raise AwsError("SecurityGroupsPerInstanceLimitExceeded", message)
    for group in groups:
        if group.vpc_id != subnet.vpc_id:
            pair = f"Security group {group.id} and subnet {subnet.id}"
            raise AwsError("InvalidParameter", f"{pair} belong to different networks.")


def _image(region, params, name):
    key = params.get("ImageId")
    if key is None:
        raise AwsError("MissingParameter", "The request must contain the parameter ImageId")
    if spec := key.startswith("resolve:ssm:") and images.PARAMETERS.get(key.split(":", 2)[2]):
        key = images.image_id(region.name, spec)
    image = look_up("ami", region.backend.amis, key)
    supported = types.info(name)["ProcessorInfo"]["SupportedArchitectures"]
    if image.architecture not in supported:
        raise invalid(
            f"The architecture '{','.join(supported)}' of the specified instance type does not "
            f"match the architecture '{image.architecture}' of the specified AMI."
        )
    return image


def _interface_requests(region, params):
    requests = params.get("NetworkInterfaces")
    if requests is None:
        named = [region.group_named(name).id for name in params.get("SecurityGroups", [])]
        if named and "SubnetId" in params:
            raise conflict("The parameter groupName cannot be used with the parameter subnet")
        own = {name: params[name] for name in ("SubnetId", "PrivateIpAddress") if name in params}
        return [own | {"DeviceIndex": 0, "Groups": params.get("SecurityGroupIds", []) + named}]
    for member in params.keys() & {"SubnetId", "SecurityGroupIds", "SecurityGroups"}:
        raise conflict(f"Network interfaces and an instance-level {member} may not be specified")
    if any("NetworkInterfaceId" in request for request in requests):
        raise NotInBed("launching with an existing network interface")
    if any("DeviceIndex" not in request for request in requests):
        raise invalid("Each network interface requires a device index.")
    if len(requests) > 1 and any(request.get("AssociatePublicIpAddress") for request in requests):
        raise conflict(
            "The associatePublicIPAddress parameter cannot be specified when launching with "
            "multiple network interfaces."
        )
    return sorted(requests, key=_slot)


def _slot(request):
    return request.get("NetworkCardIndex", 0), request["DeviceIndex"]


def _check_cards(requests, name):
    network, slots = types.info(name)["NetworkInfo"], [_slot(request) for request in requests]
    if slots[0] != (0, 0) or len(set(slots)) < len(slots):
        raise invalid("Each interface needs a place of its own, and one must be device 0 of card 0")
    if len(slots) > network["MaximumNetworkInterfaces"]:
        raise AwsError("AttachmentLimitExceeded", f"Interface count exceeds the limit for {name}")
    if slots[-1][0] >= network["MaximumNetworkCards"]:
        raise invalid(f"Network card index {slots[-1][0]} exceeds the limit for {name}")
    kinds = [request.get("InterfaceType", "interface") for request in requests]
    if not set(kinds) <= {"interface", "efa", "efa-only"} or kinds[0] == "efa-only":
        raise invalid(f"Invalid interface types: {kinds}")
    if set(kinds) != {"interface"} and not network["EfaSupported"]:
        raise AwsError("Unsupported", f"EFA interfaces are not supported on {name}")
    adapters = len(kinds) - kinds.count("interface")
    if adapters > network.get("EfaInfo", {}).get("MaximumEfaInterfaces", 0):
        raise AwsError("AttachmentLimitExceeded", f"EFA count exceeds the limit for {name}")


def _interface(region, request, zone):
    if "SubnetId" in request:
        subnet = region.subnets[request["SubnetId"]]
    else:
        region.default_vpc()
        if not (subnet := region.backend.get_default_subnets().get(zone)):
            raise AwsError("InvalidInput", f"No default subnet for availability zone: '{zone}'.")
    groups = [region.group(key) for key in dict.fromkeys(request.get("Groups", []))]
    check_groups(groups, subnet)
    return Interface(request, subnet, groups)


def _profile(region, params):
    if not (wanted := params.get("IamInstanceProfile")):
        return None
    name, arn = wanted.get("Name"), wanted.get("Arn")
    try:
        profile = filter_iam_instance_profiles(region.account, region.partition, arn, name)
    except (HTTPException, ServiceException):
        member, word = ("name", "name") if name else ("arn", "ARN")
        raise invalid(
            f"Value ({name or arn}) for parameter iamInstanceProfile.{member} is invalid. "
            f"Invalid IAM Instance Profile {word}"
        ) from None
    if not profile.roles:
        raise invalid(f'IAM Instance Profile "{profile.arn}" has no associated IAM Roles')
    return profile


def _check_market(params):
    if market_of(params) != "spot":
        if "SpotOptions" in params.get("InstanceMarketOptions", {}):
            raise conflict("SpotOptions need the market type spot")
        if any(t["ResourceType"].startswith("spot") for t in params.get("TagSpecifications", [])):
            raise invalid("'spot-instances-request' can be tagged only in a spot launch")
        return
    options = spot_options(params)
    kind, behaviour = options["SpotInstanceType"], options["InstanceInterruptionBehavior"]
    if (kind == "one-time") != (behaviour == "terminate"):
        raise conflict(
            f"The request with type '{kind}' is not supported when instanceInterruptionBehavior "
            f"is set to '{behaviour.upper()}'."
        )
    if kind == "one-time" and "ValidUntil" in options:
        raise conflict("ValidUntil is not supported for one-time spot requests")
    if kind == "one-time" and params.get("InstanceInitiatedShutdownBehavior") == "stop":
        raise conflict("A one-time spot instance cannot have the shutdown behavior 'stop'")
    if behaviour == "stop" and "GroupName" in params.get("Placement", {}):
        raise conflict("Spot instances in a placement group cannot be stopped on interruption")


def _check_plain_members(region, params):
    if not 1 <= params["MinCount"] <= params["MaxCount"]:
        raise invalid("MinCount must be at least 1, and no greater than MaxCount")
    if "KeyName" in params and params["KeyName"] not in region.backend.key_pairs:
        raise not_found("key", params["KeyName"])
    if not 1 <= params.get("MetadataOptions", {}).get("HttpPutResponseHopLimit", 1) <= 64:
        raise invalid("HttpPutResponseHopLimit must be from 1 to 64")
    try:
        check_user_data(base64.b64decode(params.get("UserData", ""), validate=True))
    except ValueError:
        raise invalid("Invalid BASE64 encoding of user data.") from None


def make(region, params):
    name = params.get("InstanceType", DEFAULT_TYPE)
    _check_plain_members(region, params)
    _check_market(params)
    image, zone = _image(region, params, name), _zone(region, params)
    requests = _interface_requests(region, params)
    _check_cards(requests, name)
    interfaces = [_interface(region, request, zone) for request in requests]
    by_default = len(interfaces) == 1 and interfaces[0].subnet.map_public_ip_on_launch is True
    auto_public = requests[0].get("AssociatePublicIpAddress", by_default)
    volumes = disks.plan(region, image, params.get("BlockDeviceMappings", []))
    check_offered(region, name, zone)
    return Plan(
        params, name, image, zone, interfaces, auto_public, volumes, _profile(region, params)
    )
