"""Clusters, the providers that are attached to them, and their default namespaces."""

import re
import time

from bed.gate.errors import AwsError
from bed.services.ecs.model import (
    MOMENT,
    SERVICE,
    Cluster,
    ask,
    at_most,
    checked_tags,
    cluster_of,
    describe,
    invalid,
    region_of,
)

RESERVED = {"FARGATE", "FARGATE_SPOT"}


def _use_namespace(call, cluster):
    """A name that no namespace has makes one, which nothing ever deletes."""
    wanted = call.params.get("serviceConnectDefaults", {}).get("namespace")
    if wanted == "":
        cluster.described.pop("serviceConnectDefaults", None)
    if not wanted:
        return
    for each in ask(call, "servicediscovery", "ListNamespaces")["Namespaces"]:
        if wanted in (each["Arn"], each["Name"]):
            cluster.described["serviceConnectDefaults"] = {"namespace": each["Arn"]}
            return
    if wanted.startswith("arn:"):
        raise AwsError("NamespaceNotFoundException", f"Failed to retrieve namespace {wanted}")
    tags = [{"Key": "AmazonECSManaged", "Value": "true"}]
    made = ask(call, "servicediscovery", "CreateHttpNamespace", Name=wanted, Tags=tags)
    operation = ask(call, "servicediscovery", "GetOperation", OperationId=made["OperationId"])
    name = "namespace/" + operation["Operation"]["Targets"]["NAMESPACE"]
    arn = call.arn(name).replace(":ecs:", ":servicediscovery:")
    cluster.described["serviceConnectDefaults"] = {"namespace": arn}


def check_strategy(strategy, attached):
    names = [each["capacityProvider"] for each in strategy]
    if len(names) > 20 or len(set(names)) < len(names):
        raise invalid("A capacity provider strategy names up to 20 providers, each once.")
    if not set(names) <= set(attached):
        raise invalid("The strategy names a capacity provider that the cluster does not have.")
    if set(names) & RESERVED and set(names) - RESERVED:
        raise invalid(
            "A capacity provider strategy cannot contain a mix of capacity providers using Auto "
            "Scaling groups and Fargate providers. Specify one or the other and try again."
        )
    if sum(each.get("base", 0) > 0 for each in strategy) > 1:
        raise invalid("Only one capacity provider in a strategy can have a base defined.")
    if strategy and not any(each.get("weight", 0) > 0 for each in strategy):
        raise invalid("There are no capacity providers in the strategy with a weight above zero.")


def _provision(call, cluster):
    """A cluster that is being given a namespace takes no providers for a moment."""
    if call.params.get("serviceConnectDefaults", {}).get("namespace"):
        cluster.ready_at = time.monotonic() + MOMENT


def _refuse_while_updating(cluster):
    if cluster.described.get("attachmentsStatus") == "UPDATE_IN_PROGRESS":
        message = "The specified cluster is in a busy state. Try again later."
        raise AwsError("UpdateInProgressException", message)


def _in_use(cluster, name):
    strategies = (each["capacityProviderStrategy"] or [] for each in cluster.services.values())
    return cluster.live_tasks(capacityProviderName=name) or any(
        entry["capacityProvider"] == name for strategy in strategies for entry in strategy
    )


def _attach(call, cluster):
    region, described = region_of(call), cluster.described
    names = call.params.get("capacityProviders", [])
    strategy = call.params.get("defaultCapacityProviderStrategy", [])
    for name in set(names) - RESERVED - set(described["capacityProviders"]):
        if name not in region.active_providers():
            raise invalid(f"The specified capacity provider '{name}' is not in an ACTIVE state.")
        if any(name in each.described["capacityProviders"] for each in region.active_clusters()):
            raise invalid(f"The capacity provider '{name}' is associated with another cluster.")
    check_strategy(strategy, names)
    if any(_in_use(cluster, name) for name in set(described["capacityProviders"]) - set(names)):
        message = "The specified capacity provider is in use and cannot be removed."
        raise AwsError("ResourceInUseException", message)
    if set(names) != set(described["capacityProviders"]):
        described["attachmentsStatus"] = "UPDATE_IN_PROGRESS"
        call.cloud.later(MOMENT, lambda: described.update(attachmentsStatus="UPDATE_COMPLETE"))
    described["capacityProviders"] = names
    described["defaultCapacityProviderStrategy"] = [{"weight": 0, "base": 0} | s for s in strategy]


def _described(cluster, attachments=True):
    counts = {
        "registeredContainerInstancesCount": len(cluster.instances),
        "runningTasksCount": len(cluster.live_tasks(lastStatus="RUNNING")),
        "pendingTasksCount": len(cluster.live_tasks(lastStatus="PENDING")),
        "activeServicesCount": len(cluster.services),
    }
    return cluster.described | counts | ({} if attachments else {"attachmentsStatus": None})


@SERVICE.action("CreateCluster")
def create_cluster(call):
    """A cluster that exists is returned as it is."""
    name, clusters = call.params.get("clusterName", "default"), region_of(call).clusters
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,255}", name):
        raise invalid("Cluster name must match ^[a-zA-Z0-9\\-_]{1,255}$")
    if name not in clusters or clusters[name].described["status"] != "ACTIVE":
        names = {"clusterName": name, "clusterArn": call.arn(f"cluster/{name}")}
        state = {"status": "ACTIVE", "capacityProviders": [], "tags": checked_tags(call)}
        cluster = Cluster(names | state)
        _attach(call, cluster)
        _use_namespace(call, cluster)
        _provision(call, cluster)
        clusters[name] = cluster
    return {"cluster": _described(clusters[name])}


@SERVICE.action("UpdateCluster")
def update_cluster(call):
    cluster = cluster_of(call)
    _use_namespace(call, cluster)
    _provision(call, cluster)
    return {"cluster": _described(cluster)}


@SERVICE.action("PutClusterCapacityProviders")
def put_cluster_capacity_providers(call):
    cluster = cluster_of(call)
    if time.monotonic() < cluster.ready_at:
        raise AwsError("ClientException", "Cluster was not ACTIVE")
    _refuse_while_updating(cluster)
    _attach(call, cluster)
    return {"cluster": _described(cluster)}


@SERVICE.action("DescribeClusters")
def describe_clusters(call):
    attachments = "ATTACHMENTS" in call.params.get("include", [])
    table = {name: _described(each, attachments) for name, each in region_of(call).clusters.items()}
    names = at_most(call.params.get("clusters", ["default"]), 100, "clusters")
    return describe(call, table, names, "clusters")


@SERVICE.action("ListClusters")
def list_clusters(call):
    return {"clusterArns": [c.described["clusterArn"] for c in region_of(call).active_clusters()]}


@SERVICE.action("DeleteCluster")
def delete_cluster(call):
    cluster = cluster_of(call)
    _refuse_while_updating(cluster)
    for what, present in (
        ("Services", cluster.services),
        ("ContainerInstances", cluster.instances),
        ("Tasks", cluster.live_tasks()),
    ):
        if present:
            message = f"The Cluster cannot be deleted while {what} are active or draining."
            raise AwsError(f"ClusterContains{what}Exception", message)
    cluster.described |= {"status": "INACTIVE", "capacityProviders": []}
    return {"cluster": _described(cluster)}
