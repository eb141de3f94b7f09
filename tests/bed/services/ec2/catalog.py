"""What EC2 has on offer: regions, zones, instance types and images."""

from bed.gate import regions
from bed.gate.errors import AwsError
from bed.services.ec2 import types
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region, look_up


def _only(wanted, known, code, what):
    if unknown := sorted(set(wanted or ()) - set(known)):
        raise AwsError(code, f"{what}: [{', '.join(unknown)}]")
    return [name for name in known if not wanted or name in wanted]


@SERVICE.action("DescribeRegions")
def describe_regions(call):
    partition, wanted = regions.partition_of(call.region), call.params.get("RegionNames")
    suffix = "amazonaws.com.cn" if partition == "aws-cn" else "amazonaws.com"
    found = []
    for name in _only(wanted, regions.names(partition), "InvalidParameterValue", "Invalid region"):
        status = regions.opt_in_status(name, call.cloud.settings)
        if status != "not-opted-in" or wanted or call.params.get("AllRegions"):
            endpoint = f"ec2.{name}.{suffix}"
            found.append({"RegionName": name, "Endpoint": endpoint, "OptInStatus": status})
    return {"Regions": found}


@SERVICE.action("DescribeAvailabilityZones")
def describe_availability_zones(call):
    zones, refusal = Region.of(call).zones, ("InvalidParameterValue", "Invalid availability zone")
    names = _only(call.params.get("ZoneNames"), zones, *refusal)
    ids = _only(call.params.get("ZoneIds"), zones.values(), *refusal)
    common = {
        "State": "available",
        "OptInStatus": "opt-in-not-required",
        "Messages": [],
        "RegionName": call.region,
        "GroupName": f"{call.region}-zg-1",
        "NetworkBorderGroup": call.region,
        "ZoneType": "availability-zone",
    }
    found = [common | {"ZoneName": name, "ZoneId": zones[name]} for name in names]
    return {"AvailabilityZones": [zone for zone in found if zone["ZoneId"] in ids]}


@SERVICE.action("DescribeInstanceTypes")
def describe_instance_types(call):
    names = _only(
        call.params.get("InstanceTypes"),
        sorted(types.offered(call.region)),
        "InvalidInstanceType",
        "The following supplied instance types do not exist",
    )
    return {"InstanceTypes": [types.info(name) for name in names]}


@SERVICE.action("DescribeInstanceTypeOfferings")
def describe_instance_type_offerings(call):
    zones, kind = Region.of(call).zones, call.params.get("LocationType", "region")
    locations = {
        "region": {call.region: None},
        "availability-zone": {name: name for name in zones},
        "availability-zone-id": {zone_id: name for name, zone_id in zones.items()},
    }.get(kind, {})
    offerings = [
        {"InstanceType": name, "LocationType": kind, "Location": location}
        for location, zone in locations.items()
        for name in sorted(types.offered(call.region, zone))
    ]
    return {"InstanceTypeOfferings": offerings}


@SERVICE.action("DescribeImages")
def describe_images(call):
    for image_id in call.params.get("ImageIds", []):
        look_up("ami", Region.of(call).backend.amis, image_id)
    return call.moto()
