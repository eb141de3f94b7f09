"""Reads a template, and refuses what CloudFormation refuses before it makes anything."""

import graphlib
import json
import re

import yaml

from bed.cfn import intrinsics, schema
from bed.gate.errors import AwsError, NotInBed

LARGEST_BODY, LARGEST_OBJECT = 51_200, 1024 * 1024
LIMITS = {"Resources": 500, "Parameters": 200, "Outputs": 200, "Mappings": 200}
SECTIONS = {*LIMITS, "AWSTemplateFormatVersion", "Description", "Metadata", "Conditions", "Rules"}
ATTRIBUTES = {
    *("Type", "Properties", "DependsOn", "Condition", "Metadata", "Version"),
    *("CreationPolicy", "UpdatePolicy", "DeletionPolicy", "UpdateReplacePolicy"),
}
PSEUDO = ("AccountId", "NoValue", "NotificationARNs", "Partition", "Region", "StackId")
PSEUDO = {f"AWS::{name}" for name in (*PSEUDO, "StackName", "URLSuffix")}
# For each type that needs a capability, the property that makes it a named one.
IAM_TYPES = {
    "AWS::IAM::Role": "RoleName",
    "AWS::IAM::User": "UserName",
    "AWS::IAM::Group": "GroupName",
    "AWS::IAM::InstanceProfile": "InstanceProfileName",
    "AWS::IAM::ManagedPolicy": "ManagedPolicyName",
} | dict.fromkeys(
    f"AWS::IAM::{name}"
    for name in ("Policy", "RolePolicy", "UserPolicy", "GroupPolicy", "AccessKey")
)


def invalid(message):
    return AwsError("ValidationError", message)


def malformed(message):
    return invalid(f"Template format error: {message}")


class Loader(yaml.SafeLoader):
    """YAML 1.1 with the short forms of functions, and without aliases and dates."""

    def compose_node(self, parent, index):
        if self.check_event(yaml.AliasEvent):
            raise invalid("Template error: YAML aliases are not allowed in templates")
        return super().compose_node(parent, index)


def _short_form(loader, name, node):
    read = {"scalar": loader.construct_scalar}.get(node.id)
    value = read(node) if read else getattr(loader, f"construct_{node.id}")(node, deep=True)
    return {name if name in ("Ref", "Condition") else f"Fn::{name}": value}


Loader.add_multi_constructor("!", _short_form)
Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_scalar)


def _parse(text):
    try:
        return json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, Loader)
    except (ValueError, yaml.YAMLError) as error:
        raise malformed(f"not well-formed. ({error})") from None


def _check_no_nulls(value, path):
    if value is None:
        raise invalid(f"[{path}] 'null' values are not allowed in templates")
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            _check_no_nulls(member, f"{path}/{key}")


def depends_on(definition):
    named = definition.get("DependsOn", [])
    return {named} if isinstance(named, str) else set(named)


def needs(definition, resources, holds=None):
    """The resources that must exist before this one."""
    parts = [definition.get("Properties", {}), definition.get("Metadata", {})]
    referred = {name for name, _ in intrinsics.references(parts, holds)}
    return depends_on(definition) | (referred & resources.keys())


def _check_references(template, section):
    resources = template["Resources"]
    known = PSEUDO | resources.keys() | template.get("Parameters", {}).keys()
    for entry in template.get(section, {}).values():
        found = list(intrinsics.references(list(entry.values())))
        missing = ({name for name, _ in found} - known) | (depends_on(entry) - resources.keys())
        if missing:
            raise malformed(
                f"Unresolved resource dependencies [{', '.join(sorted(missing))}] in the "
                f"{section} block of the template"
            )
        for name, attribute in found:
            if isinstance(attribute, str) and not (
                name in resources and schema.has_attribute(resources[name]["Type"], attribute)
            ):
                raise invalid(f"Template error: {name} does not support attribute {attribute}")


def _check_resources(resources):
    for name, definition in resources.items():
        if not isinstance(definition, dict) or "Type" not in definition:
            raise malformed(f"[/Resources/{name}] Every Resources object must contain a Type")
        for key in definition.keys() - ATTRIBUTES:
            raise invalid(f"Invalid template resource property '{key}'")
    types = {definition["Type"] for definition in resources.values()}
    if unknown := sorted(each for each in types if not schema.exists(each)):
        raise malformed(f"Unrecognized resource types: [{', '.join(unknown)}]")
    graph = {name: needs(definition, resources) for name, definition in resources.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        raise invalid(f"Circular dependency between resources: {error.args[1][1:]}") from None


def read(text):
    template = _parse(text)
    if not isinstance(template, dict) or not template.get("Resources"):
        raise malformed("At least one Resources member must be defined.")
    if "Transform" in template:
        raise NotInBed("transforms")
    _check_no_nulls(template, "")
    for key in template.keys() - SECTIONS:
        raise invalid(f"Invalid template property or properties [{key}]")
    for section, limit in LIMITS.items():
        if len(template.get(section, {})) > limit:
            raise malformed(f"The number of {section} is greater than maximum allowed, {limit}")
        for name in template.get(section, {}):
            if not re.fullmatch(r"[A-Za-z0-9]{1,255}", name):
                raise malformed(f"{section} name {name} is non alphanumeric.")
    for name in template["Resources"].keys() & template.get("Parameters", {}).keys():
        raise invalid(f"Template error: {name} is the name of a parameter and of a resource")
    _check_resources(template["Resources"])
    _check_references(template, "Resources")
    _check_references(template, "Outputs")
    return template


def capability(template):
    """The one that the template needs, or None."""
    found = [each for each in template["Resources"].values() if each["Type"] in IAM_TYPES]
    if any(IAM_TYPES[each["Type"]] in each.get("Properties", {}) for each in found):
        return "CAPABILITY_NAMED_IAM"
    return "CAPABILITY_IAM" if found else None


def check_capabilities(template, given):
    needed = capability(template)
    if needed and needed not in given and "CAPABILITY_NAMED_IAM" not in given:
        raise AwsError("InsufficientCapabilitiesException", f"Requires capabilities : [{needed}]")
