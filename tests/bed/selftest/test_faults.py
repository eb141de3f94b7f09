"""The faults that a test can order."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ConnectionClosedError

from bed.api import wait_until
from bed.selftest.helpers import SPOT, launch, listed, make_group, refused


def test_an_error_strikes_only_the_calls_that_match(bed, user, ec2):
    code, here = "InsufficientInstanceCapacity", {"Placement": {"AvailabilityZone": "us-east-1a"}}
    fault = bed.inject("RunInstances", error=code, zone="us-east-1a", instance_type="m5.*")
    with refused(code, 500, saying="us-east-1a"):
        launch(ec2, **here)
    launch(ec2, InstanceType="c5.large", **here)
    launch(ec2, Placement={"AvailabilityZone": "us-east-1b"})
    launch(user("ec2", "us-west-2"))
    launch(bed.client("ec2"), **here)
    fault.remove()
    launch(ec2, **here)
    assert fault.hits == 1
    assert [line.error for line in bed.requests()] == [code, None, None, None, None]


def test_skip_and_count(bed, ec2):
    bed.inject("DeleteSecurityGroup", error="DependencyViolation", skip=1, count=2)
    ec2.delete_security_group(GroupId=make_group(ec2))
    group = make_group(ec2)
    for _ in range(2):
        with refused("DependencyViolation", 400, saying=group):
            ec2.delete_security_group(GroupId=group)
    ec2.delete_security_group(GroupId=group)


def test_a_denial_by_parameters(bed, ec2):
    secure = {"MetadataOptions": {"HttpTokens": "required"}}
    bed.inject("Run*", error="UnauthorizedOperation", params={"MinCount": 2}, unless=secure)
    launch(ec2, 1)
    launch(ec2, 2, **secure)
    with refused("UnauthorizedOperation", 403, saying="ec2:RunInstances"):
        launch(ec2, 2)


@pytest.mark.parametrize("order", [{"action": "RunInstance", "delay": 1}, {}, {"hold": "during"}])
def test_a_fault_that_could_do_nothing_is_refused(bed, order):
    with pytest.raises(ValueError):
        bed.inject(**order)


def test_a_reply_can_be_lost_or_wrong_after_the_effect(bed, ec2):
    bed.inject("RunInstances", lose_reply=True)
    with pytest.raises(ConnectionClosedError):
        launch(ec2, ClientToken="t")
    (made,) = bed.instances()
    assert launch(ec2, ClientToken="t") == [made["InstanceId"]]
    bed.inject("RunInstances", error="InternalError", after=True)
    with refused("InternalError", 500):
        launch(ec2)
    assert len(bed.instances()) == 2
    assert [line.status for line in bed.requests()] == [None, 200, 500]


@pytest.mark.parametrize(
    ("moment", "drop", "during", "afterwards"),
    [("before", False, 0, 1), ("before", True, 0, 0), ("after", False, 1, 1)],
)
def test_a_call_can_be_held(bed, ec2, moment, drop, during, afterwards):
    fault = bed.inject("RunInstances", hold=moment)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(launch, ec2)
        assert fault.wait().params["MinCount"] == 1
        assert (len(bed.instances()), call.done()) == (during, False)
        fault.release(drop)
        assert len(bed.instances()) == afterwards
        assert (call.exception() is not None) == drop


def test_new_ids_can_be_invisible(bed, ec2):
    bed.inject(hide=60, count=2)
    group, (key,) = make_group(ec2), launch(ec2)
    assert listed(ec2, instance_type="m5.large") == set()
    with refused("InvalidInstanceID.NotFound"):
        ec2.terminate_instances(InstanceIds=[key])
    with refused("InvalidGroup.NotFound"):
        launch(ec2, SecurityGroupIds=[group])
    assert len(bed.instances()) == 1
    bed.inject("RunInstances", hide=0.2)
    (soon,) = launch(ec2)
    wait_until(lambda: listed(ec2, instance_type="m5.large") == {soon}, "it to show", 5)


def test_a_bucket_of_instances(bed, ec2):
    bed.inject("*Instances", rate=(3, 0.001), per_instance=True)
    ids = launch(ec2, 2)
    with refused("RequestLimitExceeded", 503):
        launch(ec2, 2)
    ids += launch(ec2, 1)
    ec2.terminate_instances(InstanceIds=ids)
    with refused("RequestLimitExceeded", 503):
        ec2.terminate_instances(InstanceIds=ids[:1])


def test_throttling_delay_and_expiry(bed, user, ec2):
    bed.inject("DescribeVpcs", rate=(2, 0.001))
    ec2.describe_vpcs()
    ec2.describe_vpcs()
    with refused("RequestLimitExceeded", 503):
        ec2.describe_vpcs()
    bed.inject(service="sts", delay=0.2, count=1)
    began = time.monotonic()
    user("sts").get_caller_identity()
    assert time.monotonic() - began >= 0.2
    bed.inject("DescribeSubnets", expire_key=True)
    with refused("RequestExpired"):
        ec2.describe_subnets()
    with refused("ExpiredToken", 403):
        user("sts").get_caller_identity()


def test_a_quota_counts_the_vcpus_of_one_class_and_market(bed, ec2):
    bed.inject(vcpu_quota=8, instance_type="g*")
    launch(ec2, 5)
    launch(ec2, InstanceType="g5.xlarge")
    with refused("VcpuLimitExceeded", saying="limit of 8"):
        launch(ec2, 2, InstanceType="g4dn.xlarge")
    assert len(launch(ec2, 3, MinCount=1, InstanceType="g4dn.xlarge")) == 1
    launch(ec2, 2, InstanceType="g4dn.xlarge", InstanceMarketOptions=SPOT)
    with refused("MaxSpotInstanceCountExceeded"):
        launch(ec2, InstanceType="g4dn.xlarge", InstanceMarketOptions=SPOT)


def test_instances_can_die_or_be_reclaimed(bed, ec2):
    bed.inject("RunInstances", die="Client.InternalError", count=1)
    bed.inject("RunInstances", reclaim_after=0.1, skip=1, count=1)
    doomed, timed, taken = (launch(ec2, InstanceMarketOptions=SPOT)[0] for _ in range(3))
    bed.wait_for_state(taken, "running")
    bed.reclaim(taken)
    ends = [bed.wait_for_state(key, "terminated") for key in (doomed, timed, taken)]
    reasons = [end["StateReason"]["Code"] for end in ends]
    assert reasons == ["Client.InternalError", *["Server.SpotInstanceTermination"] * 2]
