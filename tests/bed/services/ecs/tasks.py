"""Tasks, which are placed and scaled for but run nothing, and services, which start no task."""

import uuid

from bed.gate.errors import AwsError, NotInBed
from bed.services.ecs.clusters import check_strategy
from bed.services.ecs.model import (
    MOMENT,
    SERVICE,
    ask,
    at_most,
    cluster_of,
    describe,
    invalid,
    last_name,
    region_of,
)
from bed.services.ecs.providers import group_of


def _scale_out(call, provider):
    settings = provider["autoScalingGroupProvider"]
    group = group_of(call, settings)
    if group and settings["managedScaling"]["status"] == "ENABLED" and not group["DesiredCapacity"]:
        name = group["AutoScalingGroupName"]
        ask(call, "autoscaling", "SetDesiredCapacity", AutoScalingGroupName=name, DesiredCapacity=1)


def _place(call):
    """Any number of tasks fit on one instance."""
    for cluster in region_of(call).active_clusters():
        for task in cluster.live_tasks(lastStatus="PROVISIONING", desiredStatus="RUNNING"):
            name = task["capacityProviderName"]
            for arn, each in cluster.instances.items():
                if (each["capacityProviderName"], each["status"]) == (name, "ACTIVE"):
                    task |= {"containerInstanceArn": arn, "lastStatus": "RUNNING"}


SERVICE.settlers.append(_place)


def _strategy(call, cluster):
    if "launchType" in call.params:
        if "capacityProviderStrategy" in call.params:
            raise invalid("Specifying both a launch type and a strategy is not supported.")
        if call.params["launchType"] != "FARGATE":
            raise NotInBed(f"the launch type {call.params['launchType']}")
        return []
    default = cluster.described["defaultCapacityProviderStrategy"]
    strategy = call.params.get("capacityProviderStrategy", default)
    check_strategy(strategy, cluster.described["capacityProviders"])
    if not strategy:
        raise invalid("No Container Instances were found in your cluster.")
    return strategy


@SERVICE.action("RegisterTaskDefinition")
def register_task_definition(call):
    family = call.params["family"]
    arn = region_of(call).definitions[family] = call.arn(f"task-definition/{family}:1")
    return {"taskDefinition": {"taskDefinitionArn": arn, "family": family, "revision": 1}}


@SERVICE.action("RunTask")
def run_task(call):
    """All of a call's tasks go to the strategy's heaviest provider."""
    cluster, region = cluster_of(call), region_of(call)
    family = last_name(call.params["taskDefinition"]).split(":")[0]
    if family not in region.definitions:
        raise AwsError("ClientException", "TaskDefinition not found.")
    heaviest = max(_strategy(call, cluster), key=lambda each: each.get("weight", 0), default={})
    name, started = heaviest.get("capacityProvider"), []
    for _ in at_most(range(call.params.get("count", 1)), 10, "count"):
        arn = call.arn(f"task/{cluster.name}/{uuid.uuid4().hex}")
        cluster.tasks[arn] = {
            "taskArn": arn,
            "taskDefinitionArn": region.definitions[family],
            "group": f"family:{family}",
            "capacityProviderName": name,
            "desiredStatus": "RUNNING",
            "lastStatus": "PROVISIONING" if name in region.providers else "RUNNING",
        }
        started.append(cluster.tasks[arn])
    _place(call)
    if started[0]["lastStatus"] == "PROVISIONING":
        _scale_out(call, region.providers[name])
    return {"tasks": started, "failures": []}


@SERVICE.action("ListTasks")
def list_tasks(call):
    """A task that has been told to stop is listed under STOPPED, though it may still run."""
    wanted, tasks = call.params.get("desiredStatus", "RUNNING"), cluster_of(call).tasks
    if call.params.keys() - {"cluster", "desiredStatus"}:
        raise NotInBed("ListTasks with these filters")
    return {"taskArns": [arn for arn, each in tasks.items() if each["desiredStatus"] == wanted]}


@SERVICE.action("DescribeTasks")
def describe_tasks(call):
    names = at_most(call.params["tasks"], 100, "tasks")
    return describe(call, cluster_of(call).tasks, names, "tasks")


@SERVICE.action("StopTask")
def stop_task(call):
    for arn, task in cluster_of(call).tasks.items():
        if last_name(arn) == last_name(call.params["task"]):
            task |= {"desiredStatus": "STOPPED", "stoppedReason": call.params.get("reason")}
            call.cloud.later(MOMENT, lambda task=task: task.update(lastStatus="STOPPED"))
            return {"task": task}
    raise invalid("The referenced task was not found.")


@SERVICE.action("CreateService")
def create_service(call):
    cluster, name = cluster_of(call), call.params["serviceName"]
    arn = call.arn(f"service/{cluster.name}/{name}")
    cluster.services[arn] = {
        "serviceArn": arn,
        "serviceName": name,
        "status": "ACTIVE",
        "desiredCount": call.params.get("desiredCount", 0),
        "capacityProviderStrategy": _strategy(call, cluster) or None,
    }
    return {"service": cluster.services[arn]}


@SERVICE.action("ListServices")
def list_services(call):
    return {"serviceArns": list(cluster_of(call).services)}


@SERVICE.action("DescribeServices")
def describe_services(call):
    names = at_most(call.params["services"], 10, "services")
    return describe(call, cluster_of(call).services, names, "services")


@SERVICE.action("DeleteService")
def delete_service(call):
    cluster = cluster_of(call)
    arn = call.arn(f"service/{cluster.name}/{last_name(call.params['service'])}")
    if arn not in cluster.services:
        raise AwsError("ServiceNotFoundException", "Service not found.")
    return {"service": cluster.services.pop(arn) | {"status": "DRAINING"}}
