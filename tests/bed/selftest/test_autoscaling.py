"""Auto Scaling groups and launch templates."""

import pytest

from bed.api import wait_until
from bed.selftest.helpers import SPOT, UBUNTU, refused, tagged

NAME = {"AutoScalingGroupName": "workers"}
TEMPLATE = {"LaunchTemplateName": "worker", "Version": "$Latest"}


class Workers:
    def __init__(self, bed, ec2, client):
        self.bed, self.ec2, self.client = bed, ec2, client
        subnets = bed.client("ec2").describe_subnets()["Subnets"]
        self.subnets = {each["AvailabilityZone"]: each["SubnetId"] for each in subnets}

    def template(self, **data):
        data = {"ImageId": f"resolve:ssm:{UBUNTU}", "InstanceType": "m5.large"} | data
        self.ec2.create_launch_template(LaunchTemplateName="worker", LaunchTemplateData=data)

    def create(self, size, zones="ab", **params):
        source = {} if "MixedInstancesPolicy" in params else {"LaunchTemplate": TEMPLATE}
        subnets = ",".join(self.subnets[f"us-east-1{zone}"] for zone in zones)
        sizes = {"MinSize": 0, "MaxSize": 9, "DesiredCapacity": size}
        self.client.create_auto_scaling_group(
            **NAME, **sizes, **source, **params, VPCZoneIdentifier=subnets
        )

    def settled(self, size, without=()):
        def ids():
            (group,) = self.client.describe_auto_scaling_groups()["AutoScalingGroups"]
            states = {each["InstanceId"]: each["LifecycleState"] for each in group["Instances"]}
            done = list(states.values()) == ["InService"] * size
            return done and not states.keys() & set(without) and [sorted(states)]

        return wait_until(ids, f"{size} members in service")[0]

    def failures(self):
        activities = self.bed.client("autoscaling").describe_scaling_activities(**NAME)[
            "Activities"
        ]
        return [each["StatusMessage"] for each in activities if "StatusMessage" in each]


@pytest.fixture
def workers(bed, ec2, user):
    return Workers(bed, ec2, user("autoscaling"))


def mixed(*types, **shares):
    overrides = [{"InstanceType": name} for name in types]
    source = {"LaunchTemplateSpecification": TEMPLATE, "Overrides": overrides}
    return {"MixedInstancesPolicy": {"LaunchTemplate": source, "InstancesDistribution": shares}}


def test_a_group_spreads_tags_and_is_deleted_only_by_force(bed, workers):
    workers.template(TagSpecifications=[tagged("instance", team="template", own="kept")])
    tags = [{"Key": "team", "Value": "group"}, {"Key": "private", "PropagateAtLaunch": False}]
    workers.create(2, Tags=tags, NewInstancesProtectedFromScaleIn=True)
    workers.settled(2)
    instances = bed.instances()
    assert len({each["Placement"]["AvailabilityZone"] for each in instances}) == 2
    tags = {tag["Key"]: tag["Value"] for tag in instances[0]["Tags"]}
    assert (tags["team"], tags["own"], tags["aws:autoscaling:groupName"]) == (
        "group",
        "kept",
        "workers",
    )
    assert "private" not in tags
    assert {"auto-scaling-group", "launch-template"} <= {
        e["kind"] for e in bed.inventory().values()
    }
    with refused("ResourceInUse"):
        workers.client.delete_auto_scaling_group(**NAME)
    workers.client.delete_auto_scaling_group(**NAME, ForceDelete=True)
    workers.ec2.delete_launch_template(LaunchTemplateName="worker")
    wait_until(lambda: bed.inventory() == {}, "nothing to be left")


def test_a_stopped_member_is_replaced_unless_that_is_suspended(bed, workers):
    workers.template()
    workers.create(1, NewInstancesProtectedFromScaleIn=True)
    (first,) = workers.settled(1)
    workers.client.suspend_processes(**NAME, ScalingProcesses=["HealthCheck"])
    workers.ec2.stop_instances(InstanceIds=[first])
    bed.wait_for_state(first, "stopped")
    workers.client.set_desired_capacity(**NAME, DesiredCapacity=2)
    assert first in workers.settled(2)
    workers.client.resume_processes(**NAME)
    workers.settled(2, without=[first])
    bed.wait_for_state(first, "terminated")


def test_scaling_in_spares_the_protected(workers):
    workers.template()
    workers.create(3)
    busy = workers.settled(3)[:2]
    workers.client.set_instance_protection(**NAME, InstanceIds=busy, ProtectedFromScaleIn=True)
    workers.client.set_desired_capacity(**NAME, DesiredCapacity=0)
    assert workers.settled(2) == busy
    assert "protected from scale-in" in workers.failures()[0]


def test_failures_show_only_in_activities_and_launches_go_on(bed, workers):
    workers.template()
    fault = bed.inject("RunInstances", error="InsufficientInstanceCapacity")
    workers.create(1, zones="a")
    failure = wait_until(workers.failures, "a failed activity")[0]
    assert failure.startswith("We currently do not have sufficient m5.large capacity")
    assert failure.endswith("Launching EC2 instance failed.")
    fault.remove()
    bed.inject("RunInstances", die="Client.InternalError", count=1)
    workers.settled(1)
    assert "Termination Reason: Client.InternalError" in workers.failures()[0]


def test_a_mixed_policy_keeps_its_shares_and_tries_other_types(bed, workers):
    def markets():
        return sorted(
            each.get("InstanceLifecycle", "on-demand") for each in bed.instances(state="running")
        )

    workers.template()
    bed.inject("RunInstances", error="InsufficientInstanceCapacity", instance_type="m5.large")
    shares = {"OnDemandBaseCapacity": 1, "OnDemandPercentageAboveBaseCapacity": 0}
    workers.create(3, **mixed("m5.large", "m5.xlarge", **shares))
    workers.settled(3)
    assert markets() == ["on-demand", "spot", "spot"] and workers.failures() == []
    assert {each["InstanceType"] for each in bed.instances()} == {"m5.xlarge"}
    policy = {"InstancesDistribution": {"OnDemandBaseCapacity": 2}}
    workers.client.update_auto_scaling_group(**NAME, MixedInstancesPolicy=policy)
    wait_until(lambda: markets() == ["on-demand", "on-demand", "spot"], "the new shares")


def test_zones_are_rebalanced(bed, workers):
    workers.template()
    workers.create(2, zones="a")
    workers.settled(2)
    both = ",".join(workers.subnets[f"us-east-1{zone}"] for zone in "ab")
    workers.client.update_auto_scaling_group(**NAME, VPCZoneIdentifier=both)

    def zones():
        return sorted(each["Placement"]["AvailabilityZone"] for each in bed.instances())

    wait_until(lambda: zones() == ["us-east-1a", "us-east-1b"], "one member in each zone")


def test_what_a_group_refuses(bed, workers):
    with refused("ValidationError", saying="valid fully-formed launch template"):
        workers.create(0)
    workers.template(InstanceMarketOptions=SPOT, KeyName="absent")
    with refused("InvalidLaunchTemplateName.AlreadyExistsException"):
        workers.template()
    with refused("ValidationError", saying="The key pair 'absent' does not exist"):
        workers.create(0)
    with refused("InvalidQueryParameter", saying="Incompatible launch template"):
        workers.create(0, **mixed("m5.large"))
    with refused("ValidationError", saying="SpotInstancePools"):
        workers.create(0, **mixed(SpotAllocationStrategy="capacity-optimized", SpotInstancePools=2))
    with refused("ValidationError", saying="must be between"):
        workers.create(10)
    with refused("UnsupportedOperation"):
        workers.client.create_launch_configuration(LaunchConfigurationName="old")
    bed.inject("RunInstances", error="UnauthorizedOperation")
    with refused("AccessDenied", saying="not authorized to use launch template"):
        workers.create(0)
