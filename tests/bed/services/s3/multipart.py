"""Uploads in parts."""

import base64
import hashlib
import secrets
from dataclasses import dataclass, field
from datetime import datetime

from bed.gate.errors import AwsError
from bed.services.s3 import objects
from bed.services.s3.protocol import DIGESTS
from bed.services.s3.service import SERVICE
from bed.services.s3.store import Version, bucket_of, now

SMALLEST_PART = 5 << 20
MOST_PARTS = 10000


@dataclass
class Upload:
    key: str
    began: datetime
    details: dict
    algorithm: str | None  # of the checksum that each part must have
    parts: dict = field(default_factory=dict)


def _upload_of(call):
    bucket = bucket_of(call)
    upload = bucket.uploads.get(call.params["UploadId"])
    if upload is None or upload.key != call.params["Key"]:
        causes = "The upload ID may be invalid, or the upload may have been aborted or completed."
        raise AwsError("NoSuchUpload", f"The specified upload does not exist. {causes}", 404)
    return bucket, upload


@SERVICE.action("CreateMultipartUpload")
def create_multipart_upload(call):
    bucket, key, upload_id = bucket_of(call), call.params["Key"], secrets.token_urlsafe(48)
    algorithm = call.params.get("ChecksumAlgorithm")
    bucket.uploads[upload_id] = Upload(key, now(call), objects.details_of(call), algorithm)
    return {"Bucket": bucket.name, "Key": key, "UploadId": upload_id}


def _checksums(params):
    return {name: params[name] for name in params.keys() & objects.CHECKSUMS - {"ContentMD5"}}


def _check_algorithm(call, upload):
    given = next(iter(_checksums(call.params)), "null").removeprefix("Checksum")
    if upload.algorithm not in (None, given):
        types = f"{upload.algorithm.lower()}, actual checksum Type: {given.lower()}"
        message = f"Checksum Type mismatch occurred, expected checksum Type: {types}"
        raise AwsError("InvalidRequest", message)


def _check_listed_checksum(upload, part, listed):
    name, number = upload.algorithm, listed["PartNumber"]
    if name and f"Checksum{name}" not in listed:
        raise AwsError(
            "InvalidRequest",
            f"The upload was created using a {name.lower()} checksum. The complete request must "
            f"include the checksum for each part. It was missing for part {number} in the request.",
        )
    if name and _checksums(listed) != part.details:
        raise _invalid_part()


def _invalid_part():
    return AwsError(
        "InvalidPart",
        "One or more of the specified parts could not be found.  The part may not have been "
        "uploaded, or the specified entity tag may not match the part's entity tag.",
    )


@SERVICE.action("UploadPart", "UploadPartCopy")
def upload_part(call):
    (bucket, upload), number = _upload_of(call), call.params["PartNumber"]
    if not 1 <= number <= MOST_PARTS:
        message = f"Part number must be an integer between 1 and {MOST_PARTS}, inclusive"
        raise AwsError("InvalidArgument", message)
    if call.action == "UploadPart":
        objects.require_checksum(call, bucket, "Part")
        _check_algorithm(call, upload)
    body = objects.source_of(call).body if "CopySource" in call.params else call.params["Body"]
    if span := objects.cut(body, call.params.get("CopySourceRange")):
        body = body[span[0] : span[1] + 1]
    sums = _checksums(call.params)
    if upload.algorithm and not sums:  # S3 works out that of a copy
        digest = DIGESTS[f"x-amz-checksum-{upload.algorithm.lower()}"](body)
        sums = {f"Checksum{upload.algorithm}": base64.b64encode(digest).decode()}
    part = upload.parts[number] = Version(now(call), body, objects.etag_of(bucket, body), sums)
    about = {"ETag": part.etag} | sums
    return about | {"CopyPartResult": about}


@SERVICE.action("CompleteMultipartUpload")
def complete_multipart_upload(call):
    bucket, upload = _upload_of(call)
    listed = call.params.get("MultipartUpload", {}).get("Parts", [])
    numbers = [each["PartNumber"] for each in listed]
    if not numbers:
        raise AwsError("InvalidRequest", "You must specify at least one part")
    if numbers != sorted(set(numbers)):
        rule = "Parts must be ordered by part number."
        raise AwsError("InvalidPartOrder", f"The list of parts was not in ascending order. {rule}")
    parts = [upload.parts.get(number) for number in numbers]
    for part, each in zip(parts, listed, strict=True):
        if part is None or part.etag.strip('"') != each["ETag"].strip('"'):
            raise _invalid_part()
        _check_listed_checksum(upload, part, each)
    if any(len(part.body) < SMALLEST_PART for part in parts[:-1]):
        message = "Your proposed upload is smaller than the minimum allowed size"
        raise AwsError("EntityTooSmall", message)
    digests = b"".join(bytes.fromhex(part.etag.strip('"')) for part in parts)
    etag = f'"{hashlib.md5(digests).hexdigest()}-{len(parts)}"'
    version = Version(upload.began, b"".join(part.body for part in parts), etag, upload.details)
    result = objects.write(call, bucket, version, "CompleteMultipartUpload")
    del bucket.uploads[call.params["UploadId"]]
    return result | {"Bucket": bucket.name, "Key": upload.key}


@SERVICE.action("AbortMultipartUpload")
def abort_multipart_upload(call):
    del _upload_of(call)[0].uploads[call.params["UploadId"]]
    return {}


@SERVICE.action("ListParts")
def list_parts(call):
    parts = [
        {"PartNumber": number, "ETag": part.etag, "Size": len(part.body)}
        for number, part in sorted(_upload_of(call)[1].parts.items())
    ]
    return {"Parts": parts, "IsTruncated": False}
