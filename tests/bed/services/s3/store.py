"""Buckets and what they hold, and who may reach them."""

import json
import secrets
from dataclasses import dataclass, field
from datetime import datetime, timezone
from fnmatch import fnmatchcase

from bed.gate import regions
from bed.gate.errors import AwsError
from bed.gate.policy import as_list

READS = {
    "GetObject": "s3:GetObject",
    "HeadObject": "s3:GetObject",
    "HeadBucket": "s3:ListBucket",
    "ListObjects": "s3:ListBucket",
    "ListObjectsV2": "s3:ListBucket",
}


@dataclass
class Version:
    """An object, or with no body a delete marker. `details` are the members that come back."""

    modified: datetime
    body: bytes | None = None
    etag: str | None = None
    details: dict = field(default_factory=dict)
    id: str = "null"
    retained: bool = False  # by Object Lock, whose periods outlast any test


@dataclass
class Bucket:
    name: str
    region: str
    account: str
    created: datetime
    tags: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)  # by the name that follows Put or Get
    keys: dict = field(default_factory=dict)  # lists of versions, oldest first
    uploads: dict = field(default_factory=dict)

    @property
    def arn(self):
        return f"arn:{regions.partition_of(self.region)}:s3:::{self.name}"

    @property
    def versioning(self):
        return self.settings.get("BucketVersioning", {}).get("Status")

    @property
    def retains(self):
        """Whether Object Lock gives new objects a retention period."""
        return "Rule" in self.settings.get("ObjectLockConfiguration", {})

    def current(self, key):
        """The object, or None."""
        versions = self.keys.get(key)
        return versions[-1] if versions and versions[-1].body is not None else None

    def add(self, key, version):
        if self.versioning == "Enabled":
            version.id = secrets.token_urlsafe(24)
        version.retained = self.retains and version.body is not None
        self.remove(key, version.id)
        self.keys.setdefault(key, []).append(version)

    def remove(self, key, version_id):
        self.keys[key] = [each for each in self.keys.get(key, ()) if each.id != version_id]
        if not self.keys[key]:
            del self.keys[key]

    def is_open_for(self, action):
        """Whether its policy lets everybody do that. Nothing else of a policy is evaluated."""
        policy = json.loads(self.settings.get("BucketPolicy", "{}"))
        return any(
            statement["Effect"] == "Allow"
            and statement.get("Principal") in ("*", {"AWS": "*"})
            and "Condition" not in statement
            and any(fnmatchcase(action, each) for each in as_list(statement["Action"]))
            for statement in as_list(policy.get("Statement", []))
        )


def now(call):
    return datetime.fromtimestamp(int(call.cloud.now()), timezone.utc)


def all_buckets(cloud):
    return cloud.store("buckets")


def read(cloud, bucket, key):
    """An object's bytes or None, for other services."""
    found = all_buckets(cloud).get(bucket)
    version = found and found.current(key)
    return version and version.body


def bucket_of(call, name=None, action=None):
    """The bucket of a call, or the error that S3 gives. Observers reach it from any region."""
    bucket = all_buckets(call.cloud).get(name or call.params["Bucket"])
    if bucket is None:
        raise AwsError("NoSuchBucket", "The specified bucket does not exist", 404)
    where = {"x-amz-bucket-region": bucket.region}
    anywhere = name or call.key is None or call.observed or call.action == "GetBucketLocation"
    if call.region != bucket.region and not anywhere:
        message = "The bucket must be addressed using the specified endpoint."
        raise AwsError("PermanentRedirect", message, 301, where)
    stranger = call.key is None or call.key.account != bucket.account
    if call.params.get("ExpectedBucketOwner", bucket.account) != bucket.account or (
        stranger and not bucket.is_open_for(READS.get(action or call.action, ""))
    ):
        raise AwsError("AccessDenied", "Access Denied", 403, where)
    return bucket
