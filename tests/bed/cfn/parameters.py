"""A template's parameters: which values they take, and what those stand for."""

import re

from bed.cfn.schema import text_of
from bed.cfn.template import invalid
from bed.gate.errors import AwsError

# The types whose values must exist: the action that finds them, and its member.
EXISTING = {
    "AWS::EC2::KeyPair::KeyName": ("DescribeKeyPairs", "KeyNames"),
    "AWS::EC2::VPC::Id": ("DescribeVpcs", "VpcIds"),
    "AWS::EC2::Subnet::Id": ("DescribeSubnets", "SubnetIds"),
    "AWS::EC2::SecurityGroup::Id": ("DescribeSecurityGroups", "GroupIds"),
}
IN_SSM = "AWS::SSM::Parameter::Value<"


def _is_list(kind):
    return "List<" in kind or "CommaDelimitedList" in kind


def _check(name, declared, text):
    for item in text.split(",") if _is_list(declared["Type"]) else [text]:
        if "AllowedValues" in declared and item not in map(text_of, declared["AllowedValues"]):
            raise invalid(f"Parameter '{name}' must be one of AllowedValues")
        if not re.fullmatch(declared.get("AllowedPattern", "(?s).*"), item):
            raise invalid(f"Parameter '{name}' must match pattern {declared['AllowedPattern']}")
    size, bound = len(text), "Length"
    if declared["Type"] == "Number":
        try:
            size, bound = float(text), "Value"
        except ValueError:
            raise invalid(f"Parameter '{name}' must be a number.") from None
    low, high = (float(declared.get(side + bound, size)) for side in ("Min", "Max"))
    if not low <= size <= high:
        raise invalid(f"Parameter '{name}' is outside Min{bound} and Max{bound}")


def choose(template, given, previous=None):
    """The text of each parameter, from a request's list."""
    declared = template.get("Parameters", {})
    texts = {n: text_of(each["Default"]) for n, each in declared.items() if "Default" in each}
    for entry in given:
        name = entry["ParameterKey"]
        if name not in declared:
            raise invalid(f"Parameters: [{name}] do not exist in the template")
        if not entry.get("UsePreviousValue"):
            texts[name] = entry.get("ParameterValue", "")
        elif name in (previous or {}) and "ParameterValue" not in entry:
            texts[name] = previous[name]
        else:
            raise invalid(f"Invalid input for parameter key {name}: it has no previous value")
    if missing := sorted(declared.keys() - texts.keys()):
        raise invalid(f"Parameters: [{', '.join(missing)}] must have values")
    for name, text in texts.items():
        _check(name, declared[name], text)
    return texts


def resolve(stack, template, texts):
    """What a Ref to each gives."""
    values = {}
    for name, text in texts.items():
        kind = template["Parameters"][name]["Type"]
        if kind.startswith(IN_SSM):
            try:
                text = stack.call("ssm", "GetParameter", Name=text)["Parameter"]["Value"]
            except AwsError:
                raise invalid(f"Unable to fetch parameters [{text}] from parameter store") from None
        values[name] = [item.strip() for item in text.split(",")] if _is_list(kind) else text
    return values


def absent(stack, template, values):
    """Why the stack fails as soon as it has begun, or None."""
    for name, value in values.items():
        if lookup := EXISTING.get(template["Parameters"][name]["Type"]):
            try:
                stack.call("ec2", lookup[0], **{lookup[1]: [value]})
            except AwsError:
                return (
                    f"Parameter validation failed: parameter value {value} for parameter name "
                    f"{name} does not exist."
                )
    return None
