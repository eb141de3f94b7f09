"""Writes a result, given as boto3 would return it, as XML or JSON by botocore's model."""

import base64
from datetime import timezone
from xml.sax.saxutils import escape


def _members(value, shape):
    for name, member in shape.members.items() if shape else ():
        if value.get(name) is not None and "location" not in member.serialization:
            yield member.serialization.get("name", name), value[name], member


def utc(moment):
    return moment.astimezone(timezone.utc) if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def element(name, content):
    return f"<{name}>{content}</{name}>\n" if content else f"<{name}/>\n"


def text_element(name, text):
    return element(name, escape(text, {'"': "&quot;", "\r": "&#xD;"}))


def xml_members(value, shape):
    return "".join(_xml(*member) for member in _members(value, shape))


def _xml(name, value, shape):
    match shape.type_name:
        case "structure":
            return element(name, xml_members(value, shape))
        case "list" if shape.serialization.get("flattened"):
            return "".join(_xml(name, item, shape.member) for item in value)
        case "list":
            item_name = shape.member.serialization.get("name", "member")
            return element(name, "".join(_xml(item_name, item, shape.member) for item in value))
        case "map":
            entries = [
                element("entry", text_element("key", key) + _xml("value", item, shape.value))
                for key, item in value.items()
            ]
            return element(name, "".join(entries))
        case "boolean":
            return element(name, "true" if value else "false")
        case "blob":
            return element(name, base64.b64encode(value).decode())
        case "timestamp":
            return element(name, utc(value).strftime("%Y-%m-%dT%H:%M:%S.000Z"))
    return text_element(name, str(value))


def to_json(value, shape):
    match shape.type_name if shape else "structure":
        case "structure":
            return {name: to_json(item, member) for name, item, member in _members(value, shape)}
        case "list":
            return [to_json(item, shape.member) for item in value]
        case "map":
            return {key: to_json(item, shape.value) for key, item in value.items()}
        case "blob":
            return base64.b64encode(value).decode()
        case "timestamp":
            return round(utc(value).timestamp(), 3)
    return value
