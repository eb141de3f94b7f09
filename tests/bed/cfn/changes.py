"""What a change set says that an update would do."""

import graphlib

from bed.cfn import schema, template
from bed.cfn.intrinsics import Unknown

NO_CHANGES = (
    "The submitted information didn't contain changes. Submit different information to create a "
    "change set."
)
POLICIES = ("DeletionPolicy", "UpdateReplacePolicy")


def _detail(attribute, name, recreation, evaluation):
    target = {"Attribute": attribute, "Name": name, "RequiresRecreation": recreation}
    return {"Target": target, "Evaluation": evaluation}


def _details(resource, definition, scope):
    """A property that hangs on another resource's change is Dynamic: it may or may not differ."""
    before = resource.stack.scope().value(resource.definition.get("Properties", {}))
    given = definition.get("Properties", {})
    for name in sorted(before.keys() | given.keys()):
        try:
            new = scope.value({"new": given[name]}).get("new") if name in given else None
        except Unknown:
            yield _detail("Properties", name, schema.recreation(resource.type, name), "Dynamic")
            continue
        if new != before.get(name):
            recreation = schema.recreation(resource.type, name, before.get(name), new)
            yield _detail("Properties", name, recreation, "Static")
    try:
        if scope.value(definition.get("Metadata", {})) != resource.metadata:
            yield _detail("Metadata", None, "Never", "Static")
    except Unknown:
        yield _detail("Metadata", None, "Never", "Dynamic")
    for name in POLICIES:
        if definition.get(name) != resource.definition.get(name):
            yield _detail(name, None, "Never", "Static")


def _replacement(details):
    found = {(each["Target"]["RequiresRecreation"], each["Evaluation"]) for each in details}
    if ("Always", "Static") in found:
        return "True"
    return "Conditional" if any(recreation != "Never" for recreation, _ in found) else "False"


def _modification(resource, definition, scope):
    details = list(_details(resource, definition, scope))
    if not details:
        return None
    change = {"Details": details, "Replacement": _replacement(details)}
    if any(each["Target"]["Attribute"] == "Properties" for each in details):
        scope.unsure_attributes.add(resource.logical_id)
    if change["Replacement"] != "False":
        scope.unsure_ids.add(resource.logical_id)
        retained = definition.get("UpdateReplacePolicy") == "Retain"
        change["PolicyAction"] = "ReplaceAndRetain" if retained else "ReplaceAndDelete"
    return change | {"Scope": sorted({each["Target"]["Attribute"] for each in details})}


def _entry(action, name, kind, physical_id=None, **more):
    change = {"Action": action, "LogicalResourceId": name, "ResourceType": kind, "Details": []}
    return {
        "Type": "Resource",
        "ResourceChange": change | {"PhysicalResourceId": physical_id} | more,
    }


def between(stack, version):
    scope = stack.scope(version)
    wanted = scope.present("Resources")
    graph = {name: template.needs(each, wanted, scope.holds) for name, each in wanted.items()}
    changes = []
    for name in filter(wanted.get, graphlib.TopologicalSorter(graph).static_order()):
        resource = stack.resources.get(name)
        if resource is None:
            scope.unsure_ids.add(name)
            changes.append(_entry("Add", name, wanted[name]["Type"]))
        elif resource.type != wanted[name]["Type"]:
            raise template.invalid(f"Update of resource type is not permitted: [{name}]")
        elif change := _modification(resource, wanted[name], scope):
            changes.append(_entry("Modify", name, resource.type, resource.id, **change))
    for name, resource in stack.resources.items():
        if name not in wanted:
            retained = resource.definition.get("DeletionPolicy", "").startswith("Retain")
            policy = "Retain" if retained else "Delete"
            changes.append(_entry("Remove", name, resource.type, resource.id, PolicyAction=policy))
    return sorted(changes, key=lambda each: each["ResourceChange"]["LogicalResourceId"])


def are_none(stack, version, changes):
    outputs = version.template.get("Outputs") == stack.version.template.get("Outputs")
    return not changes and outputs and version.tags == stack.tags
