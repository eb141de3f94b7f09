"""The presigned addresses to which wait conditions and custom resources are answered."""

import json
import secrets

from bed.gate.cloud import LOCK
from bed.gate.protocols import HttpReply

PATH = "/cloudformation-response/"


def open_address(cloud, gate_url):
    """Returns an address, and the list that receives the documents that are put there."""
    target = f"{PATH}{secrets.token_hex(16)}?X-Amz-Signature={secrets.token_hex(32)}"
    return gate_url + target, cloud.store("callbacks").setdefault(target, [])


def answer(cloud, request):
    with LOCK:
        received = cloud.store("callbacks").get(request.target)
        if received is None or request.method != "PUT":
            return HttpReply(403, {}, b"<Error><Code>SignatureDoesNotMatch</Code></Error>")
        try:
            received.append(json.loads(request.body))
        except ValueError:
            cloud.violations.append(f"a response to CloudFormation is no JSON: {request.body!r}")
        return HttpReply(200, {}, b"")
