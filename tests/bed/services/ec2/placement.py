"""Placement groups and capacity reservations, which moto lacks."""

from moto.core.utils import utcnow

from bed.gate.errors import AwsError, NotInBed
from bed.services.ec2 import plan, types
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region, look_up, new_id

# The model's pattern has a stray ^ before the name, so that no ARN at all would fit it.
_ARN_SHAPE = SERVICE.model._shape_resolver._shape_map["PlacementGroupArn"]
_ARN_SHAPE["pattern"] = _ARN_SHAPE["pattern"].replace("/^", "/")


def _group(region, name):
    if name not in region.placement_groups:
        raise AwsError("InvalidPlacementGroup.Unknown", f"The placement group '{name}' is unknown.")
    return region.placement_groups[name]


def _members(region, name):
    return [
        each
        for each in region.instances.values()
        if each.state != "terminated"
        and region.extras[each.id].request.get("Placement", {}).get("GroupName") == name
    ]


@SERVICE.action("CreatePlacementGroup")
def create_placement_group(call):
    region, name = Region.of(call), call.params.get("GroupName")
    if not name or "Strategy" not in call.params:
        raise AwsError("MissingParameter", "The request must contain groupName and strategy")
    if name in region.placement_groups:
        message = f"The placement group '{name}' already exists."
        raise AwsError("InvalidPlacementGroup.Duplicate", message)
    owner = f"arn:{region.partition}:ec2:{region.name}:{region.account}"
    group = region.placement_groups[name] = {
        "GroupId": new_id("pg"),
        "GroupName": name,
        "GroupArn": f"{owner}:placement-group/{name}",
        "Strategy": call.params["Strategy"],
        "State": "available",
    }
    region.tag(group["GroupId"], call.params, "placement-group")
    return {"PlacementGroup": group | {"Tags": region.tags(group["GroupId"])}}


@SERVICE.action("DescribePlacementGroups")
def describe_placement_groups(call):
    region, ids = Region.of(call), call.params.get("GroupIds")
    groups = [_group(region, n) for n in call.params.get("GroupNames", region.placement_groups)]
    groups = [group for group in groups if not ids or group["GroupId"] in ids]
    return {"PlacementGroups": [each | {"Tags": region.tags(each["GroupId"])} for each in groups]}


@SERVICE.action("DeletePlacementGroup")
def delete_placement_group(call):
    region, name = Region.of(call), call.params["GroupName"]
    _group(region, name)
    if _members(region, name):
        raise AwsError("InvalidPlacementGroup.InUse", f"The placement group '{name}' is in use.")
    del region.placement_groups[name]
    return {}


def _check_group(region, launch):
    if "GroupId" in launch.params.get("Placement", {}):
        raise NotInBed("naming a placement group by its id")
    if not (name := launch.params.get("Placement", {}).get("GroupName")):
        return
    strategy = _group(region, name)["Strategy"]
    if (
        strategy
        not in types.info(launch.instance_type)["PlacementGroupInfo"]["SupportedStrategies"]
    ):
        raise plan.conflict(f"{launch.instance_type} does not support {strategy} placement groups")
    zones = {member._placement.zone for member in _members(region, name)}
    if strategy == "cluster" and zones - {launch.zone}:
        raise plan.invalid(f"The placement group '{name}' is in {zones.pop()}, not {launch.zone}")


def _free(region, key):
    live = (each for each in region.instances.values() if each.state in ("pending", "running"))
    used = sum(region.extras[each.id].reservation == key for each in live)
    return region.reservations[key]["TotalInstanceCount"] - used


def describe(region, key):
    live = {"AvailableInstanceCount": _free(region, key), "Tags": region.tags(key)}
    return region.reservations[key] | live


@SERVICE.action("CreateCapacityReservation")
def create_capacity_reservation(call):
    region, params = Region.of(call), call.params
    if not (zone := plan.named_zone(region, {"Placement": params})):
        raise AwsError("MissingParameter", "The request must name an availability zone")
    if "PlacementGroupArn" in params:
        _group(region, params["PlacementGroupArn"].partition("/")[2])
    return {"CapacityReservation": describe(region, reserve(region, params, zone))}


def reserve(region, params, zone):
    """Makes a reservation from the parameters of CreateCapacityReservation; returns its id."""
    plan.check_offered(region, params["InstanceType"], zone)
    key = new_id("cr")
    region.reservations[key] = {"Tenancy": "default", "InstanceMatchCriteria": "open"} | params
    region.reservations[key] |= {
        "CapacityReservationId": key,
        "OwnerId": region.account,
        "AvailabilityZone": zone,
        "AvailabilityZoneId": region.zones[zone],
        "TotalInstanceCount": params["InstanceCount"],
        "ReservationType": "default",
        "State": "active",
        "StartDate": utcnow(),
    }
    region.tag(key, params, "capacity-reservation")
    return key


@SERVICE.action("DescribeCapacityReservations")
def describe_capacity_reservations(call):
    region = Region.of(call)
    ids = call.params.get("CapacityReservationIds", region.reservations)
    for key in ids:
        look_up("cr", region.reservations, key)
    return {"CapacityReservations": [describe(region, key) for key in ids]}


@SERVICE.action("CancelCapacityReservation")
def cancel_capacity_reservation(call):
    reservations = Region.of(call).reservations
    look_up("cr", reservations, call.params["CapacityReservationId"])["State"] = "cancelled"
    return {"Return": True}


def _usable(region, launch):
    """The reservations that a launch may draw on, and whether it must."""
    wish = launch.params.get("CapacityReservationSpecification", {})
    preference = wish.get("CapacityReservationPreference")
    target = wish.get("CapacityReservationTarget", {}).get("CapacityReservationId")
    only, market = preference == "capacity-reservations-only", plan.market_of(launch.params)
    kind = look_up("cr", region.reservations, target)["ReservationType"] if target else None
    if (market == "capacity-block") != (kind == "capacity-block"):
        raise plan.invalid("The market type capacity-block and a targeted block need each other.")
    group = launch.params.get("Placement", {}).get("GroupName")
    if target and (market == "spot" or (preference and not only)):
        raise plan.conflict("A reservation target excludes spot, and the preferences open and none")
    matching = [
        key
        for key, each in region.reservations.items()
        if (each["State"], each["AvailabilityZone"]) == ("active", launch.zone)
        and each["InstanceType"] == launch.instance_type
        and ("PlacementGroupArn" not in each or each["PlacementGroupArn"].endswith(f"/{group}"))
    ]
    if target:
        if target not in matching:
            raise plan.invalid("The Capacity Reservation does not match the requested instances.")
        return [target], True
    if preference == "none" or market == "spot":
        return [], False
    return [k for k in matching if region.reservations[k]["InstanceMatchCriteria"] == "open"], only


def room(region, launch):
    """How many instances a launch gets. Refuses one that its group or reservation cannot take."""
    _check_group(region, launch)
    usable, bound = _usable(region, launch)
    most = launch.params["MaxCount"]
    free = sum(_free(region, key) for key in usable) if bound else most
    if free < launch.params["MinCount"]:
        message = "The requested reservation does not have sufficient available capacity."
        raise AwsError("ReservationCapacityExceeded", message)
    return min(free, most)


def reservation_for(region, launch):
    return next((key for key in _usable(region, launch)[0] if _free(region, key) > 0), None)
