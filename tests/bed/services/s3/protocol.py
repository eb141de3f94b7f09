"""Where S3 departs from REST-XML."""

import base64
import dataclasses
import hashlib
import re
import uuid
import zlib

from bed.gate.encode import element, text_element
from bed.gate.errors import AwsError, NotInBed, Violation
from bed.gate.protocols import HttpReply
from bed.gate.rest import PROLOGUE, RestXml

ROOTS = {
    "CompleteMultipartUpload": "CompleteMultipartUploadResult",
    "CreateMultipartUpload": "InitiateMultipartUploadResult",
    "DeleteObjects": "DeleteResult",
    "GetBucketNotificationConfiguration": "NotificationConfiguration",
    "GetBucketLifecycleConfiguration": "LifecycleConfiguration",
    "GetBucketTagging": "Tagging",
    "GetBucketVersioning": "VersioningConfiguration",
    "ListBuckets": "ListAllMyBucketsResult",
    "ListObjects": "ListBucketResult",
    "ListObjectsV2": "ListBucketResult",
    "ListObjectVersions": "ListVersionsResult",
}
DIGESTS = {
    "Content-MD5": lambda body: hashlib.md5(body).digest(),
    "x-amz-checksum-crc32": lambda body: zlib.crc32(body).to_bytes(4),
    "x-amz-checksum-sha1": lambda body: hashlib.sha1(body).digest(),
    "x-amz-checksum-sha256": lambda body: hashlib.sha256(body).digest(),
}


def _by_path(request):
    """The same request, with its bucket in the path if that was in the host."""
    match = re.match(r"(.+)\.s3\.[a-z0-9-]+\.amazonaws\.com", request.headers.get("Host", ""))
    return dataclasses.replace(request, target=f"/{match[1]}{request.target}") if match else request


def _mismatch(header):
    if header == "Content-MD5":
        return "The Content-MD5 you specified did not match what we received."
    algorithm = header.removeprefix("x-amz-checksum-").upper()
    return f"The {algorithm} you specified did not match the calculated checksum."


class S3Protocol(RestXml):
    name = "s3"
    content_type = "application/xml"
    namespace = "http://s3.amazonaws.com/doc/2006-03-01/"
    needs_namespace = False
    ignored_query = ("x-id",)

    def claims(self, request):
        return _by_path(request).target.partition("?")[0] != "/"

    def action(self, request):
        return super().action(_by_path(request))

    def params(self, request, operation):
        if "aws-chunked" in request.headers.get("Content-Encoding", ""):
            raise NotInBed("aws-chunked bodies, which clients send only over https")
        given = [name for name in DIGESTS if name in request.headers]
        if not given and operation.http_checksum.get("requestChecksumRequired"):
            raise Violation("InvalidRequest", "Missing required header: Content-MD5")
        for name in given if operation.name != "CompleteMultipartUpload" else ():
            if base64.b64encode(DIGESTS[name](request.body)).decode() != request.headers[name]:
                raise AwsError("BadDigest", _mismatch(name))
        try:
            return super().params(_by_path(request), operation)
        except UnicodeDecodeError as error:  # as AWS answers; gaul/s3proxy issue 201 has a trace
            raise AwsError("InvalidURI", "Couldn't parse the specified URI.", status=400) from error

    def _is_known(self, header, known):
        """S3 ignores others, and rclone sends x-amz-acl with nearly everything."""
        return header in known or header in DIGESTS or header == "x-amz-acl"

    def result(self, operation, result):
        reply = super().result(operation, result)
        if "ContentRange" in result:
            reply.status = 206
        return reply

    def _root(self, operation, shape, payload):
        return payload or ROOTS.get(operation.name, f"{operation.name}Result")

    def _write(self, operation, shape, result, payload):
        if operation.name == "GetBucketLocation":
            return PROLOGUE + element("LocationConstraint", result["LocationConstraint"])
        return super()._write(operation, shape, result, payload)

    def error(self, code, message, status):
        parts = element("Code", code) + text_element("Message", message)
        text = PROLOGUE + element("Error", parts + element("RequestId", uuid.uuid4().hex))
        body = b"" if status == 304 else text.encode()
        return HttpReply(status, {"Content-Type": self.content_type}, body)
