"""A group's tags. Those that propagate reach only the instances that are launched afterwards."""

from bed.gate.errors import AwsError
from bed.services.autoscaling.dispatch import SERVICE
from bed.services.autoscaling.model import groups_in, invalid, named

MOST_TAGS = 50
FILTERS = {
    "auto-scaling-group": "ResourceId",
    "key": "Key",
    "value": "Value",
    "propagate-at-launch": "PropagateAtLaunch",
}


def put(group, tags):
    keys = [tag["Key"] for tag in tags]
    if any(key.lower().startswith("aws:") for key in keys):
        raise invalid("Tag keys starting with 'aws:' are reserved for internal use")
    if len(set(keys)) < len(keys):
        raise invalid("Duplicate tag keys")
    if len({key for key in [*group.tags, *keys] if not key.startswith("aws:")}) > MOST_TAGS:
        raise AwsError("LimitExceeded", f"A group takes {MOST_TAGS} tags at most.")
    for tag in tags:
        group.tags[tag["Key"]] = tag.get("Value", "")
        group.propagated.discard(tag["Key"])
        if tag.get("PropagateAtLaunch", True):
            group.propagated.add(tag["Key"])


def _owners(call, *required):
    for tag in call.params["Tags"]:
        if tag.get("ResourceType") != "auto-scaling-group" or not tag.keys() >= {*required}:
            raise invalid(f"Incomplete tags information for the tag {tag['Key']}")
    return [(named(call, tag["ResourceId"]), tag) for tag in call.params["Tags"]]


@SERVICE.action("CreateOrUpdateTags")
def create_or_update_tags(call):
    for group, tag in _owners(call, "ResourceId", "PropagateAtLaunch"):
        put(group, [tag])
    return {}


@SERVICE.action("DeleteTags")
def delete_tags(call):
    for group, tag in _owners(call, "ResourceId"):
        group.tags.pop(tag["Key"], None)
        group.propagated.discard(tag["Key"])
    return {}


@SERVICE.action("DescribeTags")
def describe_tags(call):
    found = [tag for group in groups_in(call).values() for tag in group.describe_tags()]
    for each in call.params.get("Filters", []):
        if (member := FILTERS.get(each.get("Name"))) is None:
            raise invalid(f"Filter type {each.get('Name')} is not correct.")
        text = (lambda value: str(value).lower()) if member == "PropagateAtLaunch" else str
        found = [tag for tag in found if text(tag[member]) in each.get("Values", [])]
    return {"Tags": found}
