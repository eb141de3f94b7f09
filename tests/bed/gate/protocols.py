"""AWS's wire protocols: how each names an action, and frames parameters, results and errors."""

import json
import re
import uuid
from dataclasses import dataclass
from email.message import Message
from urllib.parse import parse_qsl, urlsplit

from bed.gate import decode, encode
from bed.gate.encode import element, text_element
from bed.gate.errors import Violation


@dataclass
class HttpRequest:
    method: str
    target: str
    headers: Message
    body: bytes
    connection: int


@dataclass
class HttpReply:
    status: int
    headers: dict
    body: bytes


def _reply(status, content_type, text):
    headers = {"Content-Type": content_type, "x-amzn-RequestId": str(uuid.uuid4())}
    return HttpReply(status, headers, text.encode())


def _require_root(request):
    if urlsplit(request.target).path != "/":
        raise Violation("malformed", f"The path must be /, not {request.target}")


class Query:
    name = "query"

    def __init__(self, model):
        self.model = model

    def claims(self, request):
        """Whether an unsigned request is meant for this service."""
        version = f"Version={self.model.api_version}"
        return version in request.target or version.encode() in request.body

    def action(self, request):
        fields = self._fields(request)
        if fields.get("Version") != self.model.api_version:
            message = f"Version must be {self.model.api_version}, not {fields.get('Version')}"
            raise Violation("unknown action", message)
        return fields.get("Action")

    def params(self, request, operation):
        fields = self._fields(request)
        del fields["Action"], fields["Version"]
        return decode.from_form(fields, operation.input_shape, self.name)

    def result(self, operation, result):
        shape = operation.output_shape
        body = element(f"{operation.name}Result", encode.xml_members(result, shape))
        metadata = element("ResponseMetadata", element("RequestId", uuid.uuid4()))
        return self._document(200, f"{operation.name}Response", (body if shape else "") + metadata)

    def error(self, code, message, status):
        blame = element("Type", "Sender" if status < 500 else "Receiver")
        error = element("Error", blame + element("Code", code) + text_element("Message", message))
        return self._document(status, "ErrorResponse", error + element("RequestId", uuid.uuid4()))

    def _document(self, status, root, content):
        namespace = self.model.metadata["xmlNamespace"]
        return _reply(status, "text/xml", f'<{root} xmlns="{namespace}">\n{content}</{root}>\n')

    def _fields(self, request):
        _require_root(request)
        form = urlsplit(request.target).query
        if request.method == "POST":
            if request.headers.get_content_type() != "application/x-www-form-urlencoded":
                raise Violation("malformed", "The body must be application/x-www-form-urlencoded")
            form = "&".join(filter(None, [form, request.body.decode("latin-1")]))
        if stray := re.search(r"[^!-~]|%(?![0-9A-Fa-f]{2})", form):
            raise Violation("malformed", f"The form holds an unencoded {stray[0]!r}")
        try:
            pairs = parse_qsl(form, keep_blank_values=True, strict_parsing=True, errors="strict")
        except ValueError as error:
            raise Violation("malformed", f"The form cannot be decoded: {error}") from None
        fields = {}
        for name, value in pairs:
            if name in fields:
                raise Violation("malformed", f"The parameter {name} is given twice")
            fields[name] = value
        return fields


class Ec2(Query):
    name = "ec2"
    PROLOGUE = '<?xml version="1.0" encoding="UTF-8"?>\n'
    CONTENT_TYPE = "text/xml;charset=UTF-8"

    def result(self, operation, result):
        shape, root = operation.output_shape, f"{operation.name}Response"
        body = encode.xml_members(result, shape) if shape else element("return", "true")
        start = f'<{root} xmlns="http://ec2.amazonaws.com/doc/{self.model.api_version}/">\n'
        text = f"{self.PROLOGUE}{start}{element('requestId', uuid.uuid4())}{body}</{root}>"
        return _reply(200, self.CONTENT_TYPE, text)

    def error(self, code, message, status):
        error = element("Error", element("Code", code) + text_element("Message", message))
        text = element("Response", element("Errors", error) + element("RequestID", uuid.uuid4()))
        return _reply(status, self.CONTENT_TYPE, self.PROLOGUE + text)


class Json:
    name = "json"

    def __init__(self, model):
        self.prefix = model.metadata["targetPrefix"] + "."
        self.content_type = f"application/x-amz-json-{model.metadata['jsonVersion']}"

    def claims(self, request):
        return request.headers.get("X-Amz-Target", "").startswith(self.prefix)

    def action(self, request):
        _require_root(request)
        if request.method != "POST" or request.headers.get_content_type() != self.content_type:
            raise Violation("unknown action", f"The request must be a POST of {self.content_type}")
        if not self.claims(request):
            raise Violation("unknown action", f"X-Amz-Target must begin with {self.prefix}")
        return request.headers["X-Amz-Target"].removeprefix(self.prefix)

    def params(self, request, operation):
        try:
            document = json.loads(request.body.decode())
        except ValueError as error:
            raise Violation("malformed", f"The body is not JSON: {error}") from None
        return decode.from_json(document, operation.input_shape) if operation.input_shape else {}

    def result(self, operation, result):
        document = encode.to_json(result, operation.output_shape)
        return _reply(200, self.content_type, json.dumps(document))

    def error(self, code, message, status):
        document = {"__type": code} | ({"message": message} if message else {})
        return _reply(status, self.content_type, json.dumps(document))
