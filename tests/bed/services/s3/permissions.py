"""What IAM must allow for each of S3's actions."""

from bed.gate.access import Access, tag_dict
from bed.services.s3.objects import split_source
from bed.services.s3.service import SERVICE
from bed.services.s3.store import READS

NAMES = READS | {
    name: f"s3:{permission}"
    for permission, names in {
        "GetBucketCORS": ["GetBucketCors"],
        "GetBucketNotification": ["GetBucketNotificationConfiguration"],
        "GetBucketObjectLockConfiguration": ["GetObjectLockConfiguration"],
        "GetBucketPublicAccessBlock": ["GetPublicAccessBlock"],
        "GetEncryptionConfiguration": ["GetBucketEncryption"],
        "GetLifecycleConfiguration": ["GetBucketLifecycleConfiguration"],
        "ListBucketMultipartUploads": ["ListMultipartUploads"],
        "ListBucketVersions": ["ListObjectVersions"],
        "ListMultipartUploadParts": ["ListParts"],
        "PutBucketCORS": ["PutBucketCors", "DeleteBucketCors"],
        "PutBucketNotification": ["PutBucketNotificationConfiguration"],
        "PutBucketPublicAccessBlock": ["PutPublicAccessBlock", "DeletePublicAccessBlock"],
        "PutBucketTagging": ["DeleteBucketTagging"],
        "PutEncryptionConfiguration": ["PutBucketEncryption", "DeleteBucketEncryption"],
        "PutLifecycleConfiguration": ["PutBucketLifecycleConfiguration", "DeleteBucketLifecycle"],
        "PutObject": [
            *("CopyObject", "CreateMultipartUpload", "CompleteMultipartUpload"),
            *("UploadPart", "UploadPartCopy"),
        ],
    }.items()
    for name in names
}


def _access(call, action, bucket, key=None, version_id=None):
    arn = call.arn(bucket if key is None else f"{bucket}/{key}", region="", account="")
    asked = {f"s3:{name.lower()}": call.params.get(name) for name in ("Prefix", "Delimiter")}
    context = {name: text for name, text in asked.items() if text is not None}
    return Access(arn, action + ("Version" if version_id else ""), context=context)


@SERVICE.access()
def _any(call):
    params, action = call.params, NAMES.get(call.action, f"s3:{call.action}")
    yield _access(call, action, params["Bucket"], params.get("Key"), params.get("VersionId"))
    if "CopySource" in params:
        yield _access(call, "s3:GetObject", *split_source(call))
    if params.get("ACL", "private") != "private" and action == "s3:PutObject":
        yield _access(call, "s3:PutObjectAcl", params["Bucket"], params["Key"])
    if tag_dict(params.get("CreateBucketConfiguration", {}).get("Tags")):
        yield _access(call, "s3:TagResource", params["Bucket"])


@SERVICE.access("ListBuckets")
def _list_buckets(call):
    yield Access(action="s3:ListAllMyBuckets")


@SERVICE.access("DeleteObjects")
def _delete_objects(call):
    bucket = call.params["Bucket"]
    for each in call.params["Delete"]["Objects"]:
        yield _access(call, "s3:DeleteObject", bucket, each["Key"], each.get("VersionId"))
