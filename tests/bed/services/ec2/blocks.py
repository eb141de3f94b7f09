"""Capacity blocks. One is on offer in each zone, for exactly the time that is asked for."""

from datetime import datetime, timedelta, timezone

from bed.gate.errors import AwsError
from bed.services.ec2 import placement, plan, types
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region, new_id

MAXIMUM_INSTANCES = 64
HOURS = [24 * days for days in (*range(1, 15), *range(21, 183, 7))]


@SERVICE.action("DescribeCapacityBlockOfferings")
def describe_capacity_block_offerings(call):
    region, params = Region.of(call), call.params
    name, hours = params.get("InstanceType"), params["CapacityDurationHours"]
    if hours not in HOURS or not 1 <= params.get("InstanceCount", 0) <= MAXIMUM_INSTANCES:
        raise plan.invalid("The duration or the instance count is not valid for a Capacity Block.")
    start = params.get("StartDateRange") or datetime.fromtimestamp(call.cloud.now(), timezone.utc)
    offerings = [
        {
            "CapacityBlockOfferingId": new_id("cb"),
            "InstanceType": name,
            "InstanceCount": params["InstanceCount"],
            "AvailabilityZone": zone,
            "StartDate": start,
            "EndDate": start + timedelta(hours=hours),
            "CapacityBlockDurationHours": hours,
        }
        for zone in region.zones
        if name in types.offered(region.name, zone)
    ]
    call.cloud.store("block offerings").update({o["CapacityBlockOfferingId"]: o for o in offerings})
    return {"CapacityBlockOfferings": offerings}


@SERVICE.action("PurchaseCapacityBlock")
def purchase_capacity_block(call):
    region = Region.of(call)
    offering = call.cloud.store("block offerings").pop(call.params["CapacityBlockOfferingId"], None)
    if offering is None:
        raise AwsError("InvalidCapacityBlockOfferingId.NotFound", "The offering does not exist.")
    key = placement.reserve(region, call.params | offering, offering["AvailabilityZone"])
    block = region.reservations[key]
    block |= {"ReservationType": "capacity-block", "InstanceMatchCriteria": "targeted"}
    block |= {"State": "scheduled", "TotalInstanceCount": 0, "StartDate": offering["StartDate"]}

    def start():
        if block["State"] == "scheduled":
            block.update(State="active", TotalInstanceCount=offering["InstanceCount"])

    call.cloud.later(offering["StartDate"].timestamp() - call.cloud.now(), start)
    return {"CapacityReservation": placement.describe(region, key)}
