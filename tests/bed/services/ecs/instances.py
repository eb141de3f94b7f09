"""Container instances, and the agent that registers a node once its user data has ended."""

import json
import uuid

from bed import layout
from bed.gate import authorization
from bed.gate.errors import AwsError
from bed.gate.service import Call
from bed.services.ecs.model import (
    SERVICE,
    ask,
    at_most,
    cluster_of,
    describe,
    invalid,
    last_name,
    region_of,
)


def _ec2_instances(call):
    found = ask(call, "ec2", "DescribeInstances")["Reservations"]
    return {each["InstanceId"]: each for group in found for each in group["Instances"]}


def _agent_config(instance_id):
    """None until the node has booted. Of two lines for one variable, the later counts."""
    disk = layout.DISKS / instance_id / "upper"
    if not any(disk.glob("var/lib/cloud/instances/*/boot-finished")):
        return None
    path = disk / "etc/ecs/ecs.config"
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(line.split("=", 1) for line in lines if "=" in line)


def _may_register(call, instance):
    """Whether the image has the agent, and the instance's role lets it in."""
    image = ask(call, "ec2", "DescribeImages", ImageIds=[instance["ImageId"]])["Images"][0]
    if "-ecs-" not in image["Name"] or "IamInstanceProfile" not in instance:
        return False
    name = last_name(instance["IamInstanceProfile"]["Arn"])
    profile = ask(call, "iam", "GetInstanceProfile", InstanceProfileName=name)["InstanceProfile"]
    for role in profile["Roles"]:
        key = authorization.role_key(call.cloud, role["Arn"], "agent", "ec2.amazonaws.com")
        operation = SERVICE.operation("RegisterContainerInstance")
        if key:
            authorization.check(Call(call.cloud, SERVICE, operation, {}, call.region, key))
            return True
    return False


def _register(call, cluster, instance, gpus):
    tags = {tag["Key"]: tag["Value"] for tag in instance.get("Tags", [])}
    providers = region_of(call).active_providers()
    by_group = {
        last_name(each["autoScalingGroupProvider"]["autoScalingGroupArn"]): name
        for name, each in providers.items()
    }
    arn = call.arn(f"container-instance/{cluster.name}/{uuid.uuid4().hex}")
    resources = [{"name": "GPU", "type": "STRINGSET", "stringSetValue": gpus}] if gpus else []
    cluster.instances[arn] = {
        "containerInstanceArn": arn,
        "ec2InstanceId": instance["InstanceId"],
        "capacityProviderName": by_group.get(tags.get("aws:autoscaling:groupName")),
        "status": "ACTIVE",
        "agentConnected": True,
        "registeredResources": resources,
    }
    return cluster.instances[arn]


def _join(call, instance, config):
    cluster = region_of(call).clusters.get(config.get("ECS_CLUSTER", "default"))
    hardware = layout.DISKS / instance["InstanceId"] / "upper/usr/lib/bed/gpus.json"
    enabled = config.get("ECS_ENABLE_GPU_SUPPORT") == "true" and hardware.exists()
    count = json.loads(hardware.read_text())["count"] if enabled else 0
    try:
        if cluster in region_of(call).active_clusters() and _may_register(call, instance):
            _register(call, cluster, instance, [f"GPU-{number}" for number in range(count)])
    except AwsError:
        pass  # the agent only logs a refusal


def _leave(cluster, arn):
    for task in cluster.live_tasks(containerInstanceArn=arn):
        task |= {"lastStatus": "STOPPED", "desiredStatus": "STOPPED"}
    return cluster.instances.pop(arn) | {"status": "INACTIVE"}


def _settle(call):
    region = region_of(call)
    machines = _ec2_instances(call) if region.active_clusters() else {}
    for key, machine in machines.items():
        fresh = machine["State"]["Name"] == "running" and key not in region.joined
        if fresh and (config := _agent_config(key)) is not None:
            region.joined.add(key)
            _join(call, machine, config)
    for cluster in region.active_clusters():
        for arn, each in list(cluster.instances.items()):
            if machines[each["ec2InstanceId"]]["State"]["Name"] == "terminated":
                _leave(cluster, arn)


SERVICE.settlers.append(_settle)


def _described(cluster):
    return {
        arn: each | {"runningTasksCount": len(cluster.live_tasks(containerInstanceArn=arn))}
        for arn, each in cluster.instances.items()
    }


@SERVICE.action("RegisterContainerInstance")
def register_container_instance(call):
    """Lets a test play the agent of an instance that boots no machine."""
    key = json.loads(call.params["instanceIdentityDocument"])["instanceId"]
    region_of(call).joined.add(key)
    return {"containerInstance": _register(call, cluster_of(call), _ec2_instances(call)[key], [])}


@SERVICE.action("ListContainerInstances")
def list_container_instances(call):
    wanted, instances = call.params.get("status"), cluster_of(call).instances
    arns = [arn for arn, each in instances.items() if wanted in (None, each["status"])]
    return {"containerInstanceArns": arns}


@SERVICE.action("DescribeContainerInstances")
def describe_container_instances(call):
    names = at_most(call.params["containerInstances"], 100, "containerInstances")
    return describe(call, _described(cluster_of(call)), names, "containerInstances")


@SERVICE.action("UpdateContainerInstancesState")
def update_container_instances_state(call):
    cluster = cluster_of(call)
    names = at_most(call.params["containerInstances"], 10, "containerInstances")
    if call.params["status"] not in ("ACTIVE", "DRAINING"):
        raise invalid("Container instance status should be one of [ACTIVE,DRAINING]")
    for arn, each in cluster.instances.items():
        if last_name(arn) in map(last_name, names):
            each["status"] = call.params["status"]
    return describe(call, _described(cluster), names, "containerInstances")


@SERVICE.action("DeregisterContainerInstance")
def deregister_container_instance(call):
    cluster, name = cluster_of(call), last_name(call.params["containerInstance"])
    arn = next((arn for arn in cluster.instances if last_name(arn) == name), None)
    if arn is None:
        raise invalid("The specified container instance was not found.")
    if cluster.live_tasks(containerInstanceArn=arn) and not call.params.get("force"):
        raise invalid("Found running tasks on the instance.")
    return {"containerInstance": _leave(cluster, arn)}
