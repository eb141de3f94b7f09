"""What ECS holds in one region, and what its actions share."""

import re
from dataclasses import dataclass, field

from bed import layout
from bed.gate.errors import AwsError, NotInBed
from bed.gate.service import Call, Service

# How long attachments, the deletion of a provider and the stop of a task take.
MOMENT = 0.3
TAG_TEXT = re.compile(r"[\w .:/=+\-@]*")


@dataclass
class Cluster:
    """`described` is what DescribeClusters gives. The rest is by ARN, as it is described too."""

    described: dict
    instances: dict = field(default_factory=dict)
    tasks: dict = field(default_factory=dict)
    services: dict = field(default_factory=dict)
    ready_at: float = 0

    @property
    def name(self):
        return self.described["clusterName"]

    def live_tasks(self, **having):
        tasks = (each for each in self.tasks.values() if each["lastStatus"] != "STOPPED")
        return [each for each in tasks if having.items() <= each.items()]


@dataclass
class Region:
    clusters: dict = field(default_factory=dict)
    providers: dict = field(default_factory=dict)
    definitions: dict = field(default_factory=dict)
    joined: set = field(default_factory=set)

    def active_clusters(self):
        return [each for each in self.clusters.values() if each.described["status"] == "ACTIVE"]

    def active_providers(self):
        return {name: each for name, each in self.providers.items() if each["status"] == "ACTIVE"}


class Ecs(Service):
    """Its state moves on whenever it is asked anything, through the functions in `settlers`."""

    def __init__(self):
        super().__init__("ecs")
        self.settlers = []

    def handle(self, call):
        if call.action not in self.handlers:
            raise NotInBed(f"ecs:{call.action}")
        for settle in self.settlers:
            settle(call)
        return self.handlers[call.action](call)


SERVICE = Ecs()


def region_of(call):
    return call.cloud.store("ecs").setdefault((call.key.account, call.region), Region())


def ask(call, service, action, **params):
    """Calls another service on ECS's own behalf."""
    from bed.services import BY_SIGNING_NAME  # which is still empty when this is imported

    other = BY_SIGNING_NAME[service]
    key = call.cloud.keys.find(layout.OBSERVER_PREFIX + call.key.account)
    return other.handle(Call(call.cloud, other, other.operation(action), params, call.region, key))


def last_name(name_or_arn):
    return name_or_arn.rsplit("/", 1)[-1]


def invalid(message):
    return AwsError("InvalidParameterException", message)


def at_most(items, limit, what):
    if not 0 < len(items) <= limit:
        raise invalid(f"{what} must have 1 to {limit} items.")
    return items


def cluster_of(call):
    cluster = region_of(call).clusters.get(last_name(call.params.get("cluster", "default")))
    if cluster is None or cluster.described["status"] != "ACTIVE":
        raise AwsError("ClusterNotFoundException", "Cluster not found.")
    return cluster


def checked_tags(call):
    tags = call.params.get("tags", [])
    if not all(TAG_TEXT.fullmatch(tag["key"] + tag.get("value", "")) for tag in tags):
        raise invalid("Some tags contain invalid characters.")
    return tags


def describe(call, table, names, member):
    """What is missing is a failure inside a reply that succeeds. Tags come only if asked for."""
    by_name = {last_name(key): each for key, each in table.items()}
    hidden = {} if "TAGS" in call.params.get("include", []) else {"tags": None}
    if hidden and member in ("clusters", "tasks", "capacityProviders"):
        hidden = {"tags": []}
    return {
        member: [by_name[last_name(name)] | hidden for name in names if last_name(name) in by_name],
        "failures": [{"arn": n, "reason": "MISSING"} for n in names if last_name(n) not in by_name],
    }


@SERVICE.action("TagResource")
def tag_resource(call):
    region, arn = region_of(call), call.params["resourceArn"]
    things = [each.described for each in region.active_clusters()]
    for thing in [*things, *region.active_providers().values()]:
        if arn in (thing.get("clusterArn"), thing.get("capacityProviderArn")):
            merged = {tag["key"]: tag for tag in thing["tags"] + checked_tags(call)}
            thing["tags"] = list(merged.values())
            return {}
    raise AwsError("ResourceNotFoundException", "The specified resource could not be found.")


@SERVICE.inventory
def inventory(cloud):
    found = {}
    for (account, name), region in cloud.store("ecs").items():
        things = [
            ("ecs-cluster", each.described["clusterArn"], each.described)
            for each in region.active_clusters()
        ] + [
            ("capacity-provider", each["capacityProviderArn"], each)
            for each in region.active_providers().values()
        ]
        for kind, arn, thing in things:
            tags = {tag["key"]: tag.get("value", "") for tag in thing["tags"]}
            place = {"region": name, "account": account}
            found[arn] = {"kind": kind, **place, "name": last_name(arn), "tags": tags}
    return found
