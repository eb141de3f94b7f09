"""What CloudFormation's own schemas, as cfn-lint ships them, say about each resource type."""

import functools
import importlib.util
import json
import runpy
from pathlib import Path

# Importing cfn-lint would take seconds, and only its data is needed.
DATA = Path(importlib.util.find_spec("cfnlint").origin).parent / "data" / "schemas"
CUSTOM = "AWS::CloudFormation::CustomResource"


class Mismatch(Exception):
    """Properties that a type's schema does not allow."""


@functools.cache
def _files():
    return runpy.run_path(str(DATA / "providers" / "us_east_1.py"))["types"]


def canonical(type_name):
    return CUSTOM if type_name.startswith("Custom::") else type_name


def exists(type_name):
    return canonical(type_name) in _files()


@functools.cache
def _schema(type_name):
    return json.loads((DATA / "resources" / f"{_files()[canonical(type_name)]}.json").read_text())


def _listed(type_name, key):
    return [path.split("/")[2:] for path in _schema(type_name).get(key, [])]


def has_attribute(type_name, attribute):
    """Some writable properties are attributes too, so this only refuses what is neither."""
    open_ended = canonical(type_name) in (CUSTOM, "AWS::CloudFormation::Stack")
    return open_ended or attribute.split(".")[0] in _schema(type_name)["properties"]


def unsupported(type_name, properties):
    """The names of those that the type does not have."""
    if canonical(type_name) == CUSTOM:
        return []
    return sorted(properties.keys() - _schema(type_name)["properties"].keys())


def _at(value, path):
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def recreation(type_name, name, old=None, new=None):
    """What a change of one property takes: Always, Conditionally or Never."""
    for key, word in (
        ("createOnlyProperties", "Always"),
        ("conditionalCreateOnlyProperties", "Conditionally"),
    ):
        for first, *rest in _listed(type_name, key):
            if first == name and (not rest or _at(old, rest) != _at(new, rest)):
                return word
    return "Never"


def text_of(value):
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _scalar(value, kinds, path):
    """CloudFormation holds every scalar as text, and converts it for the resource's handler."""
    text = text_of(value)
    if "string" in kinds:
        return text
    if "boolean" in kinds and text.lower() in ("true", "false"):
        return text.lower() == "true"
    for kind, convert in (("integer", int), ("number", float)):
        if kind in kinds:
            try:
                return convert(text)
            except ValueError:
                break
    raise Mismatch(f"{path}: expected type: {kinds[0]}, found: {text!r}")


def _members(value, part, root, path):
    known = part.get("properties", {})
    for name in part.get("required", []):
        if name not in value:
            raise Mismatch(f"{path}: required key [{name}] not found")
    closed = part.get("additionalProperties") is False and "patternProperties" not in part
    for name in value.keys() - known.keys() if closed else ():
        raise Mismatch(f"{path}: extraneous key [{name}] is not permitted")
    return {
        name: _typed(member, known.get(name, {}), root, f"{path}/{name}")
        for name, member in value.items()
    }


def _typed(value, part, root, path):
    while "$ref" in part:
        part = _at(root, part["$ref"].split("/")[1:]) or {}
    kinds = part.get("type") or []
    kinds = [kinds] if isinstance(kinds, str) else kinds
    if not kinds:
        return value
    if isinstance(value, dict) and "object" in kinds:
        return _members(value, part, root, path)
    if isinstance(value, list) and "array" in kinds:
        items = part.get("items", {})
        return [_typed(item, items, root, f"{path}/{n}") for n, item in enumerate(value)]
    if isinstance(value, dict | list):
        raise Mismatch(f"{path}: expected type: {kinds[0]}, found: {type(value).__name__}")
    return _scalar(value, kinds, path)


def _texts(value):
    if isinstance(value, dict):
        return {name: _texts(member) for name, member in value.items()}
    return [_texts(item) for item in value] if isinstance(value, list) else text_of(value)


def typed(type_name, properties):
    """The properties as the type's handler gets them."""
    if canonical(type_name) == CUSTOM:
        return _texts(properties)
    root = _schema(type_name)
    return _members(properties, root, root, "#")
