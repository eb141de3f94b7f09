"""Quotas, capacity blocks, reservations in placement groups, and Elastic IPs."""

from datetime import datetime, timedelta, timezone

from bed.api import wait_until
from bed.selftest.helpers import launch, refused

INVALID = "InvalidParameterValue"
P4 = {"InstanceType": "p4d.24xlarge"}


def target(reservation):
    aim = {"CapacityReservationId": reservation["CapacityReservationId"]}
    return P4 | {
        "CapacityReservationSpecification": {"CapacityReservationTarget": aim},
        "Placement": {"AvailabilityZone": reservation["AvailabilityZone"]},
    }


def test_service_quotas_agree_with_the_quota_fault(bed, user):
    def limit(code, region="us-east-1"):
        asked = user("service-quotas", region).get_service_quota(ServiceCode="ec2", QuotaCode=code)
        return asked["Quota"]["Value"]

    narrow = {"region": "us-east-1", "market": "spot", "instance_type": "g4dn.*"}
    fault = bed.inject("RunInstances", vcpu_quota=8, **narrow)
    assert limit("L-3819A6DF") == 8
    assert min(limit("L-DB2E81BA"), limit("L-34B43A08"), limit("L-3819A6DF", "us-west-2")) > 10000
    fault.remove()
    assert limit("L-3819A6DF") > 10000
    with refused("NoSuchResourceException"):
        limit("L-00000000")


def test_a_block_serves_only_its_market_and_only_once_started(ec2):
    start = datetime.now(timezone.utc) + timedelta(seconds=2)
    asked = P4 | {"InstanceCount": 1, "CapacityDurationHours": 24, "StartDateRange": start}
    offering = ec2.describe_capacity_block_offerings(**asked)["CapacityBlockOfferings"][0]
    block = ec2.purchase_capacity_block(
        CapacityBlockOfferingId=offering["CapacityBlockOfferingId"], InstancePlatform="Linux/UNIX"
    )["CapacityReservation"]
    market = {"InstanceMarketOptions": {"MarketType": "capacity-block"}}
    with refused(INVALID, saying="does not match"):
        launch(ec2, **target(block), **market)

    def state():
        return ec2.describe_capacity_reservations()["CapacityReservations"][0]["State"]

    wait_until(lambda: state() == "active", "the block to start")
    for half in (target(block), P4 | market):
        with refused(INVALID, saying="need each other"):
            launch(ec2, **half)
    assert len(launch(ec2, **target(block), **market)) == 1


def test_a_reservation_in_a_placement_group_needs_that_group(ec2):
    group = ec2.create_placement_group(GroupName="near", Strategy="cluster")["PlacementGroup"]
    asked = P4 | {"InstancePlatform": "Linux/UNIX", "AvailabilityZone": "us-east-1a"}
    made = ec2.create_capacity_reservation(
        InstanceCount=1, PlacementGroupArn=group["GroupArn"], **asked
    )
    params = target(made["CapacityReservation"])
    with refused(INVALID):
        launch(ec2, **params)
    params["Placement"]["GroupName"] = "near"
    assert len(launch(ec2, **params)) == 1


def test_elastic_ips_are_few_and_not_released_in_use(bed, ec2):
    first, *_ = (ec2.allocate_address()["AllocationId"] for _ in range(5))
    with refused("AddressLimitExceeded"):
        ec2.allocate_address()
    two = [{"DeviceIndex": 0}, {"DeviceIndex": 1}]
    instance = bed.wait_for_state(launch(ec2, NetworkInterfaces=two)[0], "running")
    with refused("InvalidInstanceID"):
        ec2.associate_address(AllocationId=first, InstanceId=instance["InstanceId"])
    interface = instance["NetworkInterfaces"][0]["NetworkInterfaceId"]
    ec2.associate_address(AllocationId=first, NetworkInterfaceId=interface)
    with refused("InvalidIPAddress.InUse"):
        ec2.release_address(AllocationId=first)
    ec2.terminate_instances(InstanceIds=[instance["InstanceId"]])
    bed.wait_for_state(instance["InstanceId"], "terminated")
    ec2.release_address(AllocationId=first)
    assert len(ec2.describe_addresses()["Addresses"]) == 4
