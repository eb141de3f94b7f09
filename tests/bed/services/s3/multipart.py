"""Uploads in parts."""

import hashlib
import secrets
from dataclasses import dataclass, field
from datetime import datetime

from bed.gate.errors import AwsError
from bed.services.s3 import objects
from bed.services.s3.service import SERVICE
from bed.services.s3.store import Version, bucket_of, now

SMALLEST_PART = 5 << 20
MOST_PARTS = 10000


@dataclass
class Upload:
    key: str
    began: datetime
    details: dict
    parts: dict = field(default_factory=dict)


def _upload_of(call):
    bucket = bucket_of(call)
    upload = bucket.uploads.get(call.params["UploadId"])
    if upload is None or upload.key != call.params["Key"]:
        raise AwsError("NoSuchUpload", "The specified upload does not exist.", 404)
    return bucket, upload


@SERVICE.action("CreateMultipartUpload")
def create_multipart_upload(call):
    bucket, key, upload_id = bucket_of(call), call.params["Key"], secrets.token_urlsafe(48)
    bucket.uploads[upload_id] = Upload(key, now(call), objects.details_of(call))
    return {"Bucket": bucket.name, "Key": key, "UploadId": upload_id}


@SERVICE.action("UploadPart", "UploadPartCopy")
def upload_part(call):
    (bucket, upload), number = _upload_of(call), call.params["PartNumber"]
    if not 1 <= number <= MOST_PARTS:
        raise AwsError("InvalidArgument", f"Part number must be between 1 and {MOST_PARTS}")
    body = objects.source_of(call).body if "CopySource" in call.params else call.params["Body"]
    if span := objects.cut(body, call.params.get("CopySourceRange")):
        body = body[span[0] : span[1] + 1]
    part = upload.parts[number] = Version(now(call), body, objects.etag_of(bucket, body))
    about = {"ETag": part.etag, "ChecksumCRC32": call.params.get("ChecksumCRC32")}
    return about | {"CopyPartResult": about}


@SERVICE.action("CompleteMultipartUpload")
def complete_multipart_upload(call):
    bucket, upload = _upload_of(call)
    listed = call.params.get("MultipartUpload", {}).get("Parts", [])
    numbers = [each["PartNumber"] for each in listed]
    if not numbers or numbers != sorted(set(numbers)):
        raise AwsError("InvalidPartOrder", "The list of parts was not in ascending order.")
    parts = [upload.parts.get(number) for number in numbers]
    for part, each in zip(parts, listed, strict=True):
        if part is None or part.etag.strip('"') != each["ETag"].strip('"'):
            raise AwsError("InvalidPart", "One or more of the specified parts could not be found.")
    if any(len(part.body) < SMALLEST_PART for part in parts[:-1]):
        raise AwsError("EntityTooSmall", "Your proposed upload is smaller than the minimum size")
    digests = b"".join(bytes.fromhex(part.etag.strip('"')) for part in parts)
    etag = f'"{hashlib.md5(digests).hexdigest()}-{len(parts)}"'
    version = Version(upload.began, b"".join(part.body for part in parts), etag, upload.details)
    result = objects.write(call, bucket, version, "CompleteMultipartUpload")
    del bucket.uploads[call.params["UploadId"]]
    return result | {"Bucket": bucket.name}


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
