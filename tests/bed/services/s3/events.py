"""Event notifications, to SQS."""

import itertools
import json
import time
from fnmatch import fnmatchcase
from urllib.parse import quote_plus

from bed import services
from bed.gate.errors import AwsError, NotInBed
from bed.services.s3.store import now

PRINCIPAL = "s3.amazonaws.com"


def _send(cloud, bucket, queue_arn, document):
    """Returns whether the queue took it."""
    in_region = queue_arn.split(":")[3:4] == [bucket.region] and not queue_arn.endswith(".fifo")
    sqs = services.sqs
    if not in_region or not sqs.admits(cloud, queue_arn, PRINCIPAL, bucket.arn, bucket.account):
        return False
    sqs.deliver(cloud, queue_arn, json.dumps(document))
    return True


def _ends(target):
    rules = target.get("Filter", {}).get("Key", {}).get("FilterRules", ())
    values = {rule["Name"].lower(): rule["Value"] for rule in rules}
    return values.get("prefix", ""), values.get("suffix", "")


def _overlap(one, other):
    (start, end), (other_start, other_end) = _ends(one), _ends(other)
    pairs = itertools.product(one["Events"], other["Events"])
    return (
        any(fnmatchcase(left, right) or fnmatchcase(right, left) for left, right in pairs)
        and (start.startswith(other_start) or other_start.startswith(start))
        and (end.endswith(other_end) or other_end.endswith(end))
    )


def check(call, bucket, configuration):
    """Refuses what S3 would, and sends the test event."""
    for kind in configuration.keys() - {"QueueConfigurations"}:
        raise NotInBed(f"S3's {kind}")
    targets = configuration.get("QueueConfigurations", ())
    if any(itertools.starmap(_overlap, itertools.combinations(targets, 2))):
        raise AwsError("InvalidArgument", "Configuration is ambiguously defined.")
    test = {"Service": "Amazon S3", "Event": "s3:TestEvent", "Bucket": bucket.name}
    for target in targets:
        if not _send(call.cloud, bucket, target["QueueArn"], test):
            message = "Unable to validate the following destination configurations"
            raise AwsError("InvalidArgument", message)


def announce(call, bucket, key, version, name):
    encoded = quote_plus(key, safe="/")
    thing = {"key": encoded, "sequencer": f"{time.time_ns():018X}"}
    if version and version.body is not None:
        thing |= {"size": len(version.body), "eTag": version.etag.strip('"')}
    if version and version.id != "null":
        thing["versionId"] = version.id
    configuration = bucket.settings.get("BucketNotificationConfiguration", {})
    for target in configuration.get("QueueConfigurations", ()):
        start, end = _ends(target)
        wanted = any(fnmatchcase(f"s3:{name}", pattern) for pattern in target["Events"])
        if wanted and encoded.startswith(start) and encoded.endswith(end):
            record = {
                "eventVersion": "2.1",
                "eventSource": "aws:s3",
                "awsRegion": bucket.region,
                "eventTime": now(call).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
                "eventName": name,
                "userIdentity": {"principalId": f"AWS:{call.key.user_id}"},
                "s3": {
                    "s3SchemaVersion": "1.0",
                    "configurationId": target.get("Id", "unnamed"),
                    "bucket": {"name": bucket.name, "arn": bucket.arn},
                    "object": thing,
                },
            }
            _send(call.cloud, bucket, target["QueueArn"], {"Records": [record]})
