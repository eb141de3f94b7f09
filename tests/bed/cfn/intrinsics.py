"""Evaluates conditions and intrinsic functions, and finds what a value refers to."""

import base64
import ipaddress
import itertools
import re

from bed.cfn.resource import Failed
from bed.cfn.schema import text_of
from bed.gate.errors import NotInBed

NO_VALUE = object()
VARIABLE = re.compile(r"\$\{([^}]*)\}")
DYNAMIC = re.compile(r"\{\{resolve:([^:}]+):([^}]*)\}\}")


class Unknown(Exception):
    """A value that a change set cannot know before it is executed."""


def function_of(value):
    """The name and the argument of an intrinsic function, or two Nones."""
    if isinstance(value, dict) and len(value) == 1:
        ((name, argument),) = value.items()
        if name == "Ref" or name.startswith("Fn::"):
            return name, argument
    return None, None


def _attribute_of(argument):
    return argument.split(".", 1) if isinstance(argument, str) else argument


def references(value, holds=None):
    """Yields (name, attribute or None). With `holds`, only the branches that are taken count."""
    name, argument = function_of(value)
    if name == "Ref":
        yield argument, None
    elif name == "Fn::GetAtt":
        yield tuple(_attribute_of(argument))
    elif name == "Fn::Sub":
        text, variables = (argument, {}) if isinstance(argument, str) else argument
        for found in VARIABLE.findall(text):
            if not found.startswith("!") and found not in variables:
                yield (*found.split(".", 1), None)[:2]
        for variable in variables.values():
            yield from references(variable, holds)
    elif name == "Fn::If" and holds:
        yield from references(argument[1 if holds(argument[0]) else 2], holds)
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from references(member, holds)


def _text(value, where):
    if isinstance(value, dict | list) or value is NO_VALUE:
        raise Failed(f"Template error: {where} needs a string, and got {value!r}")
    return text_of(value)


class Scope:
    """A template with its parameters, among the resources of a stack."""

    def __init__(self, stack, template, parameters):
        self.stack, self.template, self.parameters = stack, template, parameters
        self.unsure_ids, self.unsure_attributes = set(), set()

    def holds(self, condition):
        if condition not in self.template.get("Conditions", {}):
            raise Failed(f"Template format error: Unresolved dependencies [{condition}]")
        return self._truth(self.template["Conditions"][condition])

    def present(self, section):
        """The entries of a section whose conditions hold."""
        entries = self.template.get(section, {}).items()
        return {n: e for n, e in entries if "Condition" not in e or self.holds(e["Condition"])}

    def _truth(self, test):
        ((name, argument),) = test.items()
        match name:
            case "Condition":
                return self.holds(argument)
            case "Fn::Equals":
                left, right = (self.value(each) for each in argument)
                return text_of(left) == text_of(right)
            case "Fn::Not":
                return not self._truth(argument[0])
            case "Fn::And" | "Fn::Or" if 2 <= len(argument) <= 10:
                return (all if name == "Fn::And" else any)(map(self._truth, argument))
        raise Failed(f"Template format error: {name} with {argument!r} is no condition")

    def value(self, value):
        name, argument = function_of(value)
        if name:
            function = getattr(self, "_" + name.removeprefix("Fn::").lower(), None)
            if function is None:
                raise NotInBed(f"the function {name}")
            return function(argument)
        if isinstance(value, dict):
            members = ((key, self.value(member)) for key, member in value.items())
            return {key: member for key, member in members if member is not NO_VALUE}
        if isinstance(value, list):
            return [item for item in map(self.value, value) if item is not NO_VALUE]
        if isinstance(value, str) and (found := DYNAMIC.search(value)):
            raise NotInBed(f"the dynamic reference {found[0]}")
        return value

    def _resource(self, name, unsure):
        if name in unsure:
            raise Unknown(name)
        if name not in self.stack.resources:
            raise Failed(f"Template format error: Unresolved resource dependencies [{name}]")
        return self.stack.resources[name]

    def _ref(self, name):
        if name == "AWS::NoValue":
            return NO_VALUE
        if name in (known := self.stack.pseudo_parameters() | self.parameters):
            return known[name]
        resource = self._resource(name, self.unsure_ids)
        return resource.ref or resource.id

    def _getatt(self, argument):
        name, attribute = self.value(_attribute_of(argument))
        resource = self._resource(name, self.unsure_ids | self.unsure_attributes)
        if attribute in resource.attributes:
            return resource.attributes[attribute]
        if resource.type.startswith("AWS::") and not resource.type.endswith("::CustomResource"):
            raise NotInBed(f"the attribute {attribute} of {resource.type}")
        raise Failed(f"Vendor response doesn't contain {attribute} attribute in object {name}")

    def _sub(self, argument):
        text, variables = (argument, {}) if isinstance(argument, str) else argument

        def replace(found):
            name = found[1]
            if name.startswith("!"):
                return "${" + name[1:] + "}"
            if name in variables:
                return _text(self.value(variables[name]), "Fn::Sub")
            return _text(self._getatt(name) if "." in name else self._ref(name), "Fn::Sub")

        return VARIABLE.sub(replace, text)

    def _if(self, argument):
        return self.value(argument[1 if self.holds(argument[0]) else 2])

    def _join(self, argument):
        return argument[0].join(_text(item, "Fn::Join") for item in self.value(argument[1]))

    def _split(self, argument):
        return self.value(argument[1]).split(argument[0])

    def _select(self, argument):
        index, items = self.value(argument)
        if not 0 <= int(index) < len(items):
            raise Failed(f"Template error: Fn::Select cannot select nonexistent value at {index}")
        return items[int(index)]

    def _base64(self, argument):
        return base64.b64encode(_text(self.value(argument), "Fn::Base64").encode()).decode()

    def _findinmap(self, argument):
        keys = self.value(argument)
        try:
            return self.template["Mappings"][keys[0]][keys[1]][keys[2]]
        except KeyError:
            raise Failed(f"Template error: Unable to get mapping for {'::'.join(keys)}") from None

    def _getazs(self, _region):
        zones = self.stack.call("ec2", "DescribeAvailabilityZones")["AvailabilityZones"]
        return sorted(zone["ZoneName"] for zone in zones)

    def _cidr(self, argument):
        block, count, bits = self.value(argument)
        network = ipaddress.ip_network(block)
        parts = network.subnets(new_prefix=network.max_prefixlen - int(bits))
        return [str(part) for part in itertools.islice(parts, int(count))]

    def _importvalue(self, argument):
        name = self.value(argument)
        for stack in self.stack.neighbours():
            for output in stack.outputs:
                if output.get("ExportName") == name:
                    self.stack.imports.add(name)
                    return output["OutputValue"]
        raise Failed(f"No export named {name} found")
