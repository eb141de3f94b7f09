"""Writing, reading, copying and deleting objects."""

import hashlib
import re
import secrets
from urllib.parse import unquote

from bed.gate.errors import AwsError, NotInBed, Violation
from bed.services.s3 import events
from bed.services.s3.service import SERVICE
from bed.services.s3.store import Version, bucket_of, now

DETAILS = (
    *("CacheControl", "ContentDisposition", "ContentEncoding", "ContentLanguage", "ContentType"),
    *("Metadata", "StorageClass"),
)
CHECKSUMS = {"ContentMD5", "ChecksumCRC32", "ChecksumSHA1", "ChecksumSHA256"}
LONGEST_KEY = 1024
LARGEST_METADATA = 2048


def details_of(call):
    """What a call that writes an object gives it, checked."""
    params = call.params
    if len(params["Key"].encode()) > LONGEST_KEY:
        raise AwsError("KeyTooLongError", "Your key is too long")
    if sum(len(key + text) for key, text in params.get("Metadata", {}).items()) > LARGEST_METADATA:
        raise AwsError("MetadataTooLarge", "Your metadata headers exceed the maximum allowed size")
    if params.get("ACL", "private") not in ("private", "bucket-owner-full-control"):
        raise AwsError("AccessControlListNotSupported", "The bucket does not allow ACLs")
    for name in params.keys() & {"Tagging", "SSECustomerKey", "ObjectLockMode"}:
        raise NotInBed(f"an object's {name}")
    return {"ContentType": "binary/octet-stream"} | {n: params[n] for n in DETAILS if n in params}


def encryption_of(bucket):
    rules = bucket.settings.get("BucketEncryption", {}).get("Rules", [{}])
    return rules[0].get("ApplyServerSideEncryptionByDefault", {}).get("SSEAlgorithm", "AES256")


def etag_of(bucket, body):
    """Under KMS it says nothing about the content."""
    plain = encryption_of(bucket) == "AES256"
    return f'"{hashlib.md5(body).hexdigest() if plain else secrets.token_hex(16)}"'


def _no_such_key():
    return AwsError("NoSuchKey", "The specified key does not exist.", 404)


def _precondition_failed():
    message = "At least one of the pre-conditions you specified did not hold"
    return AwsError("PreconditionFailed", message, 412)


def _same(etag, version):
    return etag == "*" or etag.strip('"') == version.etag.strip('"')


def _named(bucket, version):
    about = {"ETag": version.etag, "ServerSideEncryption": encryption_of(bucket)}
    return about | ({"VersionId": version.id} if bucket.versioning else {})


def require_checksum(call, bucket, kind):
    """The hash in the signature does not count."""
    if bucket.retains and not call.params.keys() & CHECKSUMS:
        message = f"Content-MD5 OR x-amz-checksum- HTTP header is required for Put {kind} requests"
        raise AwsError("InvalidRequest", message + " with Object Lock parameters")


def write(call, bucket, version, event):
    key = call.params["Key"]
    old = bucket.current(key)
    if "IfMatch" in call.params and old is None:
        raise _no_such_key()
    if old and ("IfNoneMatch" in call.params or not _same(call.params.get("IfMatch", "*"), old)):
        raise _precondition_failed()
    bucket.add(key, version)
    events.announce(call, bucket, key, version, f"ObjectCreated:{event}")
    return _named(bucket, version)


@SERVICE.action("PutObject")
def put_object(call):
    bucket, body = bucket_of(call), call.params.get("Body", b"")
    body = body.encode() if isinstance(body, str) else body
    require_checksum(call, bucket, "Object")
    version = Version(now(call), body, etag_of(bucket, body), details_of(call))
    return write(call, bucket, version, "Put")


def _find(bucket, key, version_id):
    found = bucket.current(key)
    if version_id:
        found = next((each for each in bucket.keys.get(key, ()) if each.id == version_id), None)
    if found is None and version_id:
        raise AwsError("NoSuchVersion", "The specified version does not exist.", 404)
    if found is None or found.body is None:
        raise _no_such_key()
    return found


def split_source(call):
    """The bucket, key and version that a copy names."""
    path, _, version_id = call.params["CopySource"].partition("?versionId=")
    name, _, key = unquote(path).removeprefix("/").partition("/")
    return name, key, version_id


def source_of(call):
    name, key, version_id = split_source(call)
    return _find(bucket_of(call, name, "GetObject"), key, version_id)


def cut(body, wanted):
    """Returns the first and the last position of a range; None for one that S3 ignores."""
    match = re.fullmatch(r"bytes=(\d*)-(\d*)", wanted or "")
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    start = int(first) if first else max(0, len(body) - int(last))
    if start >= len(body):
        raise AwsError("InvalidRange", "The requested range is not satisfiable", 416)
    return start, min(int(last), len(body) - 1) if first and last else len(body) - 1


@SERVICE.action("GetObject", "HeadObject")
def get_object(call):
    bucket, params = bucket_of(call), call.params
    version = _find(bucket, params["Key"], params.get("VersionId"))
    if not _same(params.get("IfMatch", "*"), version):
        raise _precondition_failed()
    if "IfNoneMatch" in params and _same(params["IfNoneMatch"], version):
        raise AwsError("NotModified", "Not Modified", 304)
    body, result = version.body, version.details | _named(bucket, version)
    if span := cut(body, params.get("Range")):
        result["ContentRange"] = f"bytes {span[0]}-{span[1]}/{len(body)}"
        body = body[span[0] : span[1] + 1]
    result |= {"LastModified": version.modified, "AcceptRanges": "bytes"}
    return result | {"ContentLength": len(body), "Body": body}


@SERVICE.action("CopyObject")
def copy_object(call):
    bucket, source, given = bucket_of(call), source_of(call), details_of(call)
    replaces = call.params.get("MetadataDirective") == "REPLACE"
    if source is bucket.current(call.params["Key"]) and not replaces:
        raise AwsError("InvalidRequest", "This copy request is illegal because it changes nothing")
    details = given if replaces else source.details
    version = Version(now(call), source.body, etag_of(bucket, source.body), details)
    copied = {"ETag": version.etag, "LastModified": version.modified}
    return write(call, bucket, version, "Copy") | {"CopyObjectResult": copied}


def _delete(call, bucket, key, version_id):
    if version_id is None and bucket.versioning:
        marker = Version(now(call))
        bucket.add(key, marker)
        events.announce(call, bucket, key, marker, "ObjectRemoved:DeleteMarkerCreated")
        return {"DeleteMarker": True, "VersionId": marker.id}
    if any(each.retained and each.id == version_id for each in bucket.keys.get(key, ())):
        raise AwsError("AccessDenied", "Access Denied because object protected by object lock.")
    if key in bucket.keys:
        bucket.remove(key, version_id or "null")
        events.announce(call, bucket, key, None, "ObjectRemoved:Delete")
    return {"VersionId": version_id}


@SERVICE.action("DeleteObject")
def delete_object(call):
    return _delete(call, bucket_of(call), call.params["Key"], call.params.get("VersionId"))


@SERVICE.action("DeleteObjects")
def delete_objects(call):
    bucket, order = bucket_of(call), call.params["Delete"]
    if len(order["Objects"]) > 1000:
        raise Violation("malformed", "At most 1000 keys can be deleted at once")
    deleted, errors = [], []
    for each in order["Objects"]:
        try:
            _delete(call, bucket, each["Key"], each.get("VersionId"))
            deleted.append(each)
        except AwsError as error:
            errors.append(each | {"Code": error.code, "Message": error.message})
    return {"Deleted": [] if order.get("Quiet") else deleted, "Errors": errors}
