"""Making, configuring and deleting buckets."""

import json
import re

from bed import layout
from bed.gate.access import tag_dict
from bed.gate.errors import AwsError
from bed.services.s3 import events
from bed.services.s3.service import SERVICE
from bed.services.s3.store import Bucket, all_buckets, bucket_of, now

LEGAL_NAME = re.compile(
    r"(?!xn--|sthree-|amzn-s3-demo-|.*\.\.|(\d+\.){3}\d+$|.*(-s3alias|--ol-s3|--x-s3|\.mrap)$)"
    r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]"
)
LEGAL_TAG = re.compile(r"[\w\s.:/=+@-]*")
BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")
# By the name that follows Put or Get: the member that holds it, and the error when there is none.
SETTINGS = {
    "BucketCors": ("CORSConfiguration", "NoSuchCORSConfiguration"),
    "BucketEncryption": ("ServerSideEncryptionConfiguration", None),
    "BucketLifecycleConfiguration": ("LifecycleConfiguration", "NoSuchLifecycleConfiguration"),
    "BucketNotificationConfiguration": ("NotificationConfiguration", None),
    "BucketOwnershipControls": ("OwnershipControls", "OwnershipControlsNotFoundError"),
    "BucketPolicy": ("Policy", "NoSuchBucketPolicy"),
    "BucketVersioning": ("VersioningConfiguration", None),
    "ObjectLockConfiguration": ("ObjectLockConfiguration", "ObjectLockConfigurationNotFoundError"),
    "PublicAccessBlock": ("PublicAccessBlockConfiguration", "NoSuchPublicAccessBlockConfiguration"),
}
DEFAULTS = {
    "BucketEncryption": {
        "Rules": [{"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}]
    },
    "BucketOwnershipControls": {"Rules": [{"ObjectOwnership": "BucketOwnerEnforced"}]},
    "PublicAccessBlock": dict.fromkeys(BLOCKS, True),
}


def _checked_tags(tags):
    found = tag_dict(tags)
    if len(found) < len(tags or ()):
        raise AwsError("InvalidTag", "Cannot provide multiple Tags with the same key")
    if any(re.match("aws:(?!cloudformation:)", key) for key in found):  # stacks use this call too
        raise AwsError("InvalidTag", "System tags cannot be added/updated by requester")
    if not all(map(LEGAL_TAG.fullmatch, found)):
        raise AwsError("InvalidTag", "The TagKey you have provided is invalid")
    if len(found) > 50 or not all(map(LEGAL_TAG.fullmatch, found.values())):
        raise AwsError("InvalidTag", "The TagValue you have provided is invalid")
    return found


def _check_location(call, constraint):
    if call.region == layout.REGION and constraint == layout.REGION:
        message = "The specified location-constraint is not valid"
        raise AwsError("InvalidLocationConstraint", message)
    if call.region not in (layout.REGION, constraint):
        message = f"The {constraint or 'unspecified'} location constraint is incompatible"
        raise AwsError("IllegalLocationConstraintException", message + " with this endpoint.")


@SERVICE.action("CreateBucket")
def create_bucket(call):
    name, wishes = call.params["Bucket"], call.params.get("CreateBucketConfiguration", {})
    if call.key is None:
        raise AwsError("AccessDenied", "Anonymous users cannot invoke this API.")
    if not LEGAL_NAME.fullmatch(name):
        raise AwsError("InvalidBucketName", "The specified bucket is not valid.")
    _check_location(call, wishes.get("LocationConstraint"))
    region = wishes.get("LocationConstraint", call.region)
    new = Bucket(name, region, call.key.account, now(call), _checked_tags(wishes.get("Tags")))
    new.settings |= DEFAULTS
    bucket = all_buckets(call.cloud).setdefault(name, new)
    if bucket.account != call.key.account:
        raise AwsError("BucketAlreadyExists", "The requested bucket name is not available.", 409)
    if bucket is not new and {region, bucket.region} != {layout.REGION}:
        raise AwsError("BucketAlreadyOwnedByYou", "You already own the named bucket.", 409)
    return {"Location": f"/{name}"}


@SERVICE.action("DeleteBucket")
def delete_bucket(call):
    bucket = bucket_of(call)
    if bucket.keys:
        advice = ". You must delete all versions in the bucket." if bucket.versioning else ""
        raise AwsError(
            "BucketNotEmpty", f"The bucket you tried to delete is not empty{advice}", 409
        )
    del all_buckets(call.cloud)[bucket.name]
    return {}


@SERVICE.action("HeadBucket")
def head_bucket(call):
    return {"BucketRegion": bucket_of(call).region}


@SERVICE.action("GetBucketLocation")
def get_bucket_location(call):
    region = bucket_of(call).region
    return {"LocationConstraint": "" if region == layout.REGION else region}


@SERVICE.action("PutBucketTagging", "DeleteBucketTagging")
def put_bucket_tagging(call):
    bucket_of(call).tags = _checked_tags(call.params.get("Tagging", {}).get("TagSet"))
    return {}


@SERVICE.action("GetBucketTagging")
def get_bucket_tagging(call):
    if tags := bucket_of(call).tags:
        return {"TagSet": [{"Key": key, "Value": value} for key, value in tags.items()]}
    raise AwsError("NoSuchTagSet", "The TagSet does not exist", 404)


def _check_policy(bucket, text):
    try:
        json.loads(text)["Statement"]
    except (ValueError, KeyError, TypeError):
        raise AwsError("MalformedPolicy", "Policies must be valid JSON") from None
    trial = Bucket("", "", "", bucket.created, settings={"BucketPolicy": text})
    public = any(map(trial.is_open_for, ("s3:GetObject", "s3:PutObject", "s3:ListBucket")))
    if public and bucket.settings.get("PublicAccessBlock", {}).get("BlockPublicPolicy"):
        raise AwsError("AccessDenied", "Public policies are blocked by BlockPublicPolicy")


@SERVICE.action(*(f"Put{name}" for name in SETTINGS))
def put_setting(call):
    bucket, name = bucket_of(call), call.action.removeprefix("Put")
    value = call.params.get(SETTINGS[name][0], {})
    if name == "BucketPolicy":
        _check_policy(bucket, value)
    if name == "ObjectLockConfiguration" and bucket.versioning != "Enabled":
        message = "Versioning must be 'Enabled' on the bucket to apply a Object Lock configuration"
        raise AwsError("InvalidBucketState", message, 409)
    if name == "BucketNotificationConfiguration":
        events.check(call, bucket, value)
    bucket.settings[name] = value
    return {}


@SERVICE.action(*(f"Get{name}" for name in SETTINGS))
def get_setting(call):
    bucket, name = bucket_of(call), call.action.removeprefix("Get")
    member, error = SETTINGS[name]
    if error and name not in bucket.settings:
        raise AwsError(error, f"The bucket has no {member}", 404)
    value = bucket.settings.get(name, DEFAULTS.get(name, {}))
    return {member: value} if member in call.operation.output_shape.members else dict(value)


@SERVICE.action(*(f"Delete{name.removesuffix('Configuration')}" for name in SETTINGS))
def delete_setting(call):
    settings, name = bucket_of(call).settings, call.action.removeprefix("Delete")
    settings.pop(name if name in SETTINGS else f"{name}Configuration", None)
    return {}
