"""The REST protocols, in which a method, a path and a query name the action."""

import json
import re
import uuid
from email.utils import format_datetime
from urllib.parse import parse_qsl, unquote
from xml.etree import ElementTree

from bed.gate import decode, encode
from bed.gate.encode import element, text_element
from bed.gate.errors import Violation
from bed.gate.protocols import HttpReply

PROLOGUE = '<?xml version="1.0" encoding="UTF-8"?>\n'
SIGNING_HEADERS = {"x-amz-date", "x-amz-security-token", "x-amz-content-sha256", "x-amz-user-agent"}


def _placed(shape, location):
    """The members of a shape that travel in that place, by their names there."""
    return {
        member.serialization.get("name", name): (name, member)
        for name, member in (shape.members.items() if shape else ())
        if member.serialization.get("location") == location
    }


def _split(request):
    """Returns the path as sent, and the decoded query."""
    path, _, query = request.target.partition("?")
    if stray := re.search(r"[^!-~]|%(?![0-9A-Fa-f]{2})", request.target):
        raise Violation("malformed", f"The URL holds an unencoded {stray[0]!r}")
    return path, parse_qsl(query, keep_blank_values=True, errors="strict")


class Route:
    """What a request for one action looks like."""

    def __init__(self, operation):
        self.name, self.method = operation.name, operation.http["method"]
        path, _, query = operation.http["requestUri"].partition("?")
        pattern = re.sub(r"\{(\w+)\+\}", r"(?P<\1>.+)", path.rstrip("/"))
        self.path = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", pattern) + "/?")
        self.fixed = dict(parse_qsl(query, keep_blank_values=True))
        shape = operation.input_shape
        self.query, self.headers = (
            {
                wire
                for wire, (name, _) in _placed(shape, at).items()
                if name in shape.required_members
            }
            for at in ("querystring", "header")
        )
        marks = len(self.fixed) + len(self.query) + len(self.headers)
        self.rank = (-marks, path.count("{"), len(self.name))

    def fits(self, request, path, query):
        return (
            request.method == self.method
            and self.path.fullmatch(path)
            and self.fixed.items() <= query.items()
            and self.query <= query.keys()
            and all(name in request.headers for name in self.headers)
        )


class Rest:
    ignored_query = ()

    def __init__(self, model):
        self.model = model
        self._routes = None

    @property
    def routes(self):
        if self._routes is None:
            operations = map(self.model.operation_model, self.model.operation_names)
            routes = [Route(operation) for operation in operations if not operation.deprecated]
            self._routes = {each.name: each for each in sorted(routes, key=lambda it: it.rank)}
        return self._routes

    def claims(self, request):
        return False

    def action(self, request):
        path, pairs = _split(request)
        query = dict(pairs)
        for route in self.routes.values():
            if route.fits(request, path, query):
                return route.name
        raise Violation("unknown action", f"No action is {request.method} {request.target}")

    def params(self, request, operation):
        shape, route = operation.input_shape, self.routes[operation.name]
        path, pairs = _split(request)
        given = self._from_headers(request, shape) | self._from_query(pairs, shape, route)
        for wire, (name, member) in _placed(shape, "uri").items():
            text = unquote(route.path.fullmatch(path)[wire], errors="strict")
            given[name] = decode.from_text(text, member, name)
        if shape is None:
            return given
        payload = shape.serialization.get("payload")
        if payload is None:
            return self._document(request.body, operation, shape, given)
        member = shape.members[payload]
        if member.type_name == "blob":
            given[payload] = request.body
        elif member.type_name == "string":
            given[payload] = request.body.decode()
        elif request.body or payload in shape.required_members:
            given[payload] = self._document(request.body, operation, member, {})
        return given

    def _from_query(self, pairs, shape, route):
        given, members = {}, _placed(shape, "querystring")
        for wire, text in pairs:
            name, member = members.get(wire, (None, None))
            if member and member.type_name == "list":
                given.setdefault(name, []).append(decode.from_text(text, member.member, wire))
            elif member and name not in given:
                given[name] = decode.from_text(text, member, wire)
            elif wire not in route.fixed and wire not in self.ignored_query:
                raise Violation("unknown parameter", f"The parameter {wire} is not recognized")
        return given

    def _from_headers(self, request, shape):
        given, known = {}, set(SIGNING_HEADERS)
        for wire, (name, member) in _placed(shape, "header").items():
            known.add(wire.lower())
            if (text := request.headers.get(wire)) is not None:
                listed = member.type_name == "list"
                given[name] = text.split(",") if listed else decode.from_text(text, member, wire)
        for prefix, (name, _) in _placed(shape, "headers").items():
            for wire, text in request.headers.items():
                if wire.lower().startswith(prefix):
                    known.add(wire.lower())
                    given.setdefault(name, {})[wire.lower().removeprefix(prefix)] = text
        for wire in request.headers:
            if wire.lower().startswith("x-amz-") and not self._is_known(wire.lower(), known):
                raise Violation("unknown parameter", f"The header {wire} is not recognized")
        return given

    def _is_known(self, header, known):
        return header in known

    def result(self, operation, result):
        shape, status = operation.output_shape, operation.http.get("responseCode", 200)
        headers = {"x-amzn-RequestId": str(uuid.uuid4())}
        for wire, (name, member) in _placed(shape, "header").items():
            if (value := result.get(name)) is not None:
                headers[wire] = _header_text(value, member)
        for prefix, (name, _) in _placed(shape, "headers").items():
            headers |= {prefix + key: text for key, text in result.get(name, {}).items()}
        for name, _ in _placed(shape, "statusCode").values():
            status = result.get(name, status)
        payload = shape and shape.serialization.get("payload")
        if payload:
            shape, result = shape.members[payload], result.get(payload)
        if payload and shape.type_name != "structure":
            body = result.encode() if isinstance(result, str) else result or b""
        elif shape is None or status == 204 or result is None:
            body = b""
        else:
            body = self._write(operation, shape, result, payload).encode()
        return HttpReply(status, {"Content-Type": self.content_type} | headers, body)


def _header_text(value, shape):
    if shape.type_name == "timestamp":
        return format_datetime(encode.utc(value), usegmt=True)
    return str(value).lower() if shape.type_name == "boolean" else str(value)


class RestJson(Rest):
    name = "rest-json"
    content_type = "application/json"

    def _document(self, body, operation, shape, given):
        try:
            document = json.loads(body.decode() or "{}")
        except ValueError as error:
            raise Violation("malformed", f"The body is not JSON: {error}") from None
        return decode.from_json(document, shape, given=given)

    def _write(self, operation, shape, result, payload):
        return json.dumps(encode.to_json(result, shape))

    def error(self, code, message, status):
        headers = {"Content-Type": self.content_type, "x-amzn-ErrorType": code}
        return HttpReply(status, headers, json.dumps({"message": message}).encode())


class RestXml(Rest):
    name = "rest-xml"
    content_type = "text/xml"
    needs_namespace = True

    @property
    def namespace(self):
        return f"https://{self.model.endpoint_prefix}.amazonaws.com/doc/{self.model.api_version}/"

    def _document(self, body, operation, shape, given):
        name = shape.serialization.get("name", shape.name)
        try:
            root = ElementTree.fromstring(body) if body else ElementTree.Element(name)
        except ElementTree.ParseError as error:
            raise Violation("malformed", f"The body is not XML: {error}") from None
        tags = [f"{{{self.namespace}}}{name}"] + ([] if body and self.needs_namespace else [name])
        if root.tag not in tags:
            raise Violation("malformed", f"The root must be {tags[0]}, not {root.tag}")
        return decode.from_xml(root, shape, "", given)

    def _root(self, operation, shape, payload):
        return shape.serialization.get("name", payload) if payload else f"{operation.name}Response"

    def _write(self, operation, shape, result, payload):
        if all("location" in member.serialization for member in shape.members.values()):
            return ""
        root, content = self._root(operation, shape, payload), encode.xml_members(result, shape)
        return f'{PROLOGUE}<{root} xmlns="{self.namespace}">{content}</{root}>'

    def error(self, code, message, status):
        blame = element("Type", "Sender" if status < 500 else "Receiver")
        error = element("Error", blame + element("Code", code) + text_element("Message", message))
        text = PROLOGUE + element("ErrorResponse", error + element("RequestId", uuid.uuid4()))
        return HttpReply(status, {"Content-Type": self.content_type}, text.encode())
