"""Reads a request's parameters by botocore's model, refusing whatever the model does not allow.

The result is what one would pass to boto3.
"""

import base64
import re
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from unicodedata import category

from bed.gate.errors import AwsError, Violation

# AWS adds to these lists faster than the model does, and users type the values.
OPEN_ENUMS = {"InstanceType"}
# What the patterns of tags are made of. Python lacks these classes.
JAVA_CLASSES = {r"\p{L}": "a-zA-Z", r"\p{N}": "0-9", r"\p{Z}": " "}
JSON_TYPES = {
    "structure": dict,
    "map": dict,
    "list": list,
    "string": str,
    "blob": str,
    "boolean": bool,
    "integer": int,
    "long": int,
    "float": (int, float),
    "double": (int, float),
    "timestamp": (int, float),
}


def _integer(text):
    if not re.fullmatch(r"-?[0-9]+", text):
        raise ValueError(text)
    return int(text)


def _blob(text):
    return base64.b64decode(text, validate=True)


def _timestamp(text):
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


FROM_TEXT = {
    "string": str,
    "blob": _blob,
    "boolean": {"true": True, "false": False}.__getitem__,
    "integer": _integer,
    "long": _integer,
    "float": float,
    "double": float,
    "timestamp": _timestamp,
}
FROM_JSON = {"blob": _blob, "timestamp": lambda epoch: datetime.fromtimestamp(epoch, timezone.utc)}


def _wrong_type(value, shape, path):
    return Violation("malformed", f"Value {value!r} for {path} is not a valid {shape.type_name}")


def _unknown(path):
    return Violation("unknown parameter", f"The parameter {path} is not recognized")


def _convert(converter, value, shape, path):
    try:
        return converter(value)
    except (KeyError, ValueError):
        raise _wrong_type(value, shape, path) from None


def _join(path, name):
    return f"{path}.{name}" if path else name


def _checked(value, shape, path):
    """Applies the model's constraints to a value whose type is right."""
    for name in shape.required_members if shape.type_name == "structure" else ():
        if name not in value:
            message = f"The request must contain the parameter {_join(path, name)}"
            raise Violation("missing parameter", message)
    choices = shape.metadata.get("enum")
    if choices and value not in choices and shape.name not in OPEN_ENUMS:
        raise Violation("bad value", f"Value ({value}) for parameter {path} is not in {choices}")
    if "min" in shape.metadata or "max" in shape.metadata:
        size = value if isinstance(value, int | float) else len(value)
        low, high = shape.metadata.get("min", size), shape.metadata.get("max", size)
        if not low <= size <= high:
            bound = f"at least {low}" if size < low else f"at most {high}"
            raise AwsError("bad value", f"Value at '{path}' must have a size of {bound}")
    if shape.type_name == "string" and not _fits(shape.metadata.get("pattern"), value):
        message = f"Value at '{path}' must match the pattern {shape.metadata['pattern']}"
        raise AwsError("bad value", message)
    return value


def _stand_in(character):
    """An ASCII character of the same class, for a pattern in which classes became ASCII's."""
    examples = {"L": "a", "N": "0", "Z": " "}
    return character if character.isascii() else examples.get(category(character)[0], "\0")


def _fits(pattern, text):
    if pattern and all(name in pattern for name in JAVA_CLASSES):
        for name, members in JAVA_CLASSES.items():
            pattern = pattern.replace(name, members)
        text = "".join(map(_stand_in, text))
    try:
        return pattern is None or re.fullmatch(pattern, text) is not None
    except re.error:  # some patterns are in Java's dialect
        return True


def from_json(value, shape, path="", given=None):
    """`given` holds the members that came outside the body."""
    kind = shape.type_name
    if not isinstance(value, JSON_TYPES[kind]) or isinstance(value, bool) != (kind == "boolean"):
        raise _wrong_type(value, shape, path or "the body")
    if kind == "structure":
        names = _body_names(shape)
        for name in value.keys() - names.keys():
            raise _unknown(_join(path, name))
        value = (given or {}) | {
            names[name]: from_json(member, shape.members[names[name]], _join(path, name))
            for name, member in value.items()
            if member is not None
        }
    elif kind == "list":
        value = [from_json(item, shape.member, path) for item in value]
    elif kind == "map":
        value = {key: from_json(item, shape.value, _join(path, key)) for key, item in value.items()}
    elif kind in FROM_JSON:
        value = _convert(FROM_JSON[kind], value, shape, path)
    return _checked(value, shape, path)


def from_text(text, shape, path):
    """Decodes a value of a path, a query, a header or an XML element."""
    converter = _any_timestamp if shape.type_name == "timestamp" else FROM_TEXT[shape.type_name]
    return _checked(_convert(converter, text, shape, path), shape, path)


def _any_timestamp(text):
    return parsedate_to_datetime(text) if text.endswith("GMT") else _timestamp(text)


def local_name(element):
    return element.tag.rpartition("}")[2]


def from_xml(element, shape, path, given=None):
    """`given` holds the members that came outside the body."""
    if shape.type_name in FROM_TEXT:
        if len(element):
            raise _unknown(_join(path, local_name(element[0])))
        return from_text(element.text or "", shape, path)
    if (element.text or "").strip():
        raise _wrong_type(element.text, shape, path)
    if shape.type_name == "list":
        for child in element:
            if local_name(child) != shape.member.serialization.get("name", "member"):
                raise _unknown(_join(path, local_name(child)))
        return _checked([from_xml(child, shape.member, path) for child in element], shape, path)
    value, names = dict(given or {}), _body_names(shape)
    for child in element:
        name, where = names.get(local_name(child)), _join(path, local_name(child))
        member = shape.members.get(name)
        if member and member.serialization.get("flattened"):
            value.setdefault(name, []).append(from_xml(child, member.member, where))
        elif member and name not in value:
            value[name] = from_xml(child, member, where)
        else:
            raise _unknown(where)
    return _checked(value, shape, path)


def _body_names(shape):
    """A structure's members by their names in a body."""
    return {
        member.serialization.get("name", name): name
        for name, member in shape.members.items()
        if "location" not in member.serialization
    }


def from_form(fields, shape, protocol):
    """Decodes the fields of an ec2 or query request, less Action and Version."""
    tree = {}
    for name, text in fields.items():
        node = tree
        *branches, leaf = name.split(".")
        for branch in branches:
            node = node.setdefault(branch, {})
            if not isinstance(node, dict):
                raise _unknown(name)
        if leaf in node:
            raise _unknown(name)
        node[leaf] = text
    if shape is None:
        for name in fields:
            raise _unknown(name)
        return {}
    return _from_tree(tree, shape, protocol == "ec2", "")


def _wire_name(name, shape, ec2):
    given = shape.serialization.get("name", name)
    return shape.serialization.get("queryName", given[0].upper() + given[1:]) if ec2 else given


def _numbered(node, wrapper, path):
    """Returns the items of a list, with their paths, in order."""
    if wrapper:
        for name in node.keys() - {wrapper}:
            raise _unknown(_join(path, name))
        node, path = node[wrapper], _join(path, wrapper)
    if not isinstance(node, dict):
        raise _unknown(path)
    for index in node:
        if not re.fullmatch(r"[1-9][0-9]*", index):
            raise _unknown(_join(path, index))
    return [(node[index], _join(path, index)) for index in sorted(node, key=int)]


def _from_tree(node, shape, ec2, path):
    kind = shape.type_name
    if kind == "list" and node == "" and not ec2:
        value = []
    elif isinstance(node, dict) == (kind in FROM_TEXT):
        raise _wrong_type(node, shape, path)
    elif kind == "structure":
        names = {_wire_name(name, member, ec2): name for name, member in shape.members.items()}
        for wire in node.keys() - names.keys():
            raise _unknown(_join(path, wire))
        value = {
            names[wire]: _from_tree(child, shape.members[names[wire]], ec2, _join(path, wire))
            for wire, child in node.items()
        }
    elif kind == "list":
        flat = ec2 or shape.serialization.get("flattened")
        wrapper = None if flat else shape.member.serialization.get("name", "member")
        items = _numbered(node, wrapper, path)
        value = [_from_tree(item, shape.member, ec2, where) for item, where in items]
    elif kind == "map":
        value = {}
        for entry, where in _numbered(node, "entry", path):
            if not isinstance(entry, dict) or entry.keys() != {"key", "value"}:
                raise _wrong_type(entry, shape, where)
            value[entry["key"]] = _from_tree(entry["value"], shape.value, ec2, where)
    else:
        value = _convert(FROM_TEXT[kind], node, shape, path)
    return _checked(value, shape, path)
