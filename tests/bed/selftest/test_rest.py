"""The gate's REST protocols, held against botocore's serializers and parsers."""

from datetime import datetime, timezone
from email.message import Message
from urllib.parse import quote, urlencode

import pytest
from botocore import parsers, serialize

from bed.gate.errors import Violation
from bed.gate.protocols import HttpRequest
from bed.gate.service import Service

MOMENT = datetime(2026, 1, 2, tzinfo=timezone.utc)
RECORD = {"Name": "a<b.", "Type": "A", "TTL": 5, "ResourceRecords": [{"Value": "10.0.0.1"}]}
BATCH = {"Changes": [{"Action": "UPSERT", "ResourceRecordSet": RECORD}]}
CASES = [
    (
        ("route53", "ChangeResourceRecordSets"),
        {"HostedZoneId": "Z1", "ChangeBatch": BATCH},
        {"ChangeInfo": {"Id": "C1", "Status": "PENDING", "SubmittedAt": MOMENT}},
    ),
    (
        ("route53", "ListResourceRecordSets"),
        {"HostedZoneId": "Z1", "StartRecordName": "a b+c", "MaxItems": "2"},
        {"ResourceRecordSets": [RECORD], "IsTruncated": False, "MaxItems": "2"},
    ),
    (
        ("lambda", "Invoke"),
        {"FunctionName": "f", "InvocationType": "Event", "Payload": b"{}"},
        {"StatusCode": 202, "FunctionError": "Unhandled", "Payload": "null"},
    ),
    (
        ("efs", "CreateFileSystem"),
        {"CreationToken": "t", "Encrypted": True, "Tags": [{"Key": "k", "Value": "v"}]},
        {"FileSystemId": "fs-1", "CreationTime": MOMENT},
    ),
]


def request_of(service, action, params):
    operation = service.operation(action)
    sent = serialize.create_serializer(service.protocol.name).serialize_to_request(
        params, operation
    )
    headers = Message()
    for name, value in sent["headers"].items():
        headers[name] = value
    query = urlencode(sent["query_string"], quote_via=quote)
    return HttpRequest(sent["method"], f"{sent['url_path']}?{query}", headers, sent["body"], 1)


@pytest.mark.parametrize(("names", "params", "result"), CASES)
def test_both_directions_agree_with_botocore(names, params, result):
    service, action = Service(names[0]), names[1]
    operation, request = service.operation(action), request_of(service, action, params)
    assert service.protocol.action(request) == action
    assert service.protocol.params(request, operation) == params
    reply = service.protocol.result(operation, result)
    raw = {"status_code": reply.status, "headers": reply.headers, "body": reply.body}
    parsed = parsers.create_parser(service.protocol.name).parse(raw, operation.output_shape)
    del parsed["ResponseMetadata"]
    assert parsed == result


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (b"TTL>", b"Ttl>", "Ttl is not recognized"),
        (b"UPSERT", b"MERGE", "is not in"),
        (b"<Type>A</Type>", b"", "must contain the parameter"),
        (b"route53.amazonaws.com", b"example.com", "The root must be"),
    ],
)
def test_a_body_that_the_model_forbids_is_a_violation(old, new, said):
    (name, action), params, _ = CASES[0]
    service = Service(name)
    request = request_of(service, action, params)
    request.body = request.body.replace(old, new)
    with pytest.raises(Violation, match=said):
        service.protocol.params(request, service.operation(action))
