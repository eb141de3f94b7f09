"""ECS refuses what the real one refuses."""

import pytest
from botocore.exceptions import ClientError

from bed.api import wait_until

MANAGED = {"managedScaling": {"status": "ENABLED"}, "managedTerminationProtection": "ENABLED"}


def make_group(bed, name, protected=True):
    ec2, scaling = bed.client("ec2"), bed.client("autoscaling")
    data = {"ImageId": bed.add_image(name), "InstanceType": "m5.large"}
    ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData=data)
    scaling.create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchTemplate={"LaunchTemplateName": name},
        MinSize=0,
        MaxSize=1,
        VPCZoneIdentifier=ec2.describe_subnets()["Subnets"][0]["SubnetId"],
        NewInstancesProtectedFromScaleIn=protected,
    )
    (group,) = scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])[
        "AutoScalingGroups"
    ]
    return {"autoScalingGroupArn": group["AutoScalingGroupARN"]}


def test_a_provider_needs_a_legal_name_and_a_protected_group(bed, user):
    ecs, exposed = user("ecs"), make_group(bed, "exposed", protected=False)
    with pytest.raises(ClientError, match="name is invalid"):
        ecs.create_capacity_provider(name="ECS-gpu", autoScalingGroupProvider=exposed)
    with pytest.raises(ClientError, match="scale-in protection"):
        ecs.create_capacity_provider(name="gpu", autoScalingGroupProvider=exposed | MANAGED)
    ecs.create_capacity_provider(name="gpu", autoScalingGroupProvider=exposed)
    with pytest.raises(ClientError, match="used by another"):
        ecs.create_capacity_provider(name="other", autoScalingGroupProvider=exposed)


def test_a_provider_goes_only_once_it_is_idle_and_detached(bed, user):
    ecs = user("ecs")
    ecs.create_capacity_provider(name="gpu", autoScalingGroupProvider=make_group(bed, "machines"))
    strategy = [{"capacityProvider": "gpu", "weight": 1}]
    ecs.create_cluster(capacityProviders=["gpu"], defaultCapacityProviderStrategy=strategy)
    ecs.register_task_definition(family="web", containerDefinitions=[])
    (task,) = ecs.run_task(taskDefinition="web")["tasks"]
    deleted = ecs.delete_capacity_provider(capacityProvider="gpu")["capacityProvider"]
    assert (deleted["status"], deleted["updateStatus"]) == ("ACTIVE", "DELETE_FAILED")

    def detach():
        try:
            ecs.put_cluster_capacity_providers(
                cluster="default", capacityProviders=[], defaultCapacityProviderStrategy=[]
            )
        except ClientError as error:
            return error.response["Error"]["Code"]
        return "done"

    wait_until(lambda: detach() == "ResourceInUseException", "the attachment to settle")
    ecs.stop_task(task=task["taskArn"])
    wait_until(lambda: detach() == "done", "the task to stop")
    ecs.delete_capacity_provider(capacityProvider="gpu")
    kinds = lambda: {each["kind"] for each in bed.inventory().values()}  # noqa: E731
    wait_until(lambda: "capacity-provider" not in kinds(), "the provider to go")
    assert "ecs-cluster" in kinds()


def test_a_new_default_namespace_outlives_its_cluster(bed, user):
    ecs = user("ecs")
    ecs.create_cluster(clusterName="web", serviceConnectDefaults={"namespace": "local"})
    ecs.delete_cluster(cluster="web")
    (left,) = wait_until(bed.inventory, "the namespace").values()
    assert (left["kind"], left["tags"]) == ("namespace", {"AmazonECSManaged": "true"})
    assert ecs.describe_clusters(clusters=["web"])["clusters"][0]["status"] == "INACTIVE"
