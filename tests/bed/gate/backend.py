"""Calls moto, which lives in the gate's own process."""

import functools
from urllib.parse import urlencode

from botocore import parsers, serialize
from moto.core.base_backend import BackendDict
from moto.core.model_instances import reset_model_data
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.test import Client

from bed.gate.errors import AwsError, NotInBed
from bed.gate.protocols import HttpReply
from bed.gate.wording import as_aws_says

FRAMING = {"content-length", "connection", "date", "host", "server", "transfer-encoding"}


@functools.cache
def _client(service):
    return Client(create_backend_app(service), use_cookies=False)


def reset():
    BackendDict.reset()
    reset_model_data()


def existing(backends):
    """Yields the account, region and backend of each of a moto service's backends in use."""
    for account, by_region in backends.items():
        for region, backend in by_region.items():
            yield account, region, backend


def send(service, region, account, method, target, headers, body):
    """Gives moto an HTTP request as it is."""
    headers = {name: value for name, value in headers.items() if name.lower() not in FRAMING}
    reply = _client(service).open(
        target,
        base_url=f"https://{service}.{region}.amazonaws.com",
        method=method,
        headers=headers | {"x-moto-account-id": account},
        data=body,
    )
    kept = {name: value for name, value in reply.headers if name.lower() not in FRAMING}
    return HttpReply(reply.status_code, kept, reply.get_data())


def invoke(call):
    """Returns moto's result as boto3 would, or raises its error."""
    protocol = call.service.protocol.name
    serializer = serialize.create_serializer(protocol, include_validation=False)
    request = serializer.serialize_to_request(call.params, call.operation)
    body, target = request["body"], request["url_path"]
    if query := request["query_string"]:
        target += ("&" if "?" in target else "?") + urlencode(query, doseq=True)
    try:
        reply = send(
            call.service.name,
            call.region,
            call.key.account,
            request["method"],
            target,
            request["headers"],
            urlencode(body) if isinstance(body, dict) else body,
        )
    except NotImplementedError as error:
        raise NotInBed(f"this use of {call.action} ({error})") from error
    raw = {"status_code": reply.status, "headers": reply.headers, "body": reply.body}
    result = parsers.create_parser(protocol).parse(raw, call.operation.output_shape)
    if reply.status >= 300:
        message = as_aws_says(result["Error"]["Message"] or "")
        raise AwsError(result["Error"]["Code"], message, reply.status)
    del result["ResponseMetadata"]
    return result
