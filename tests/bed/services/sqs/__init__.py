"""SQS: standard queues, with long polls, receipts that go stale, and AWS's limits."""

import re
import threading
import time

from bed.gate.access import Access
from bed.gate.cloud import LOCK
from bed.gate.errors import AwsError, NotInBed
from bed.gate.protocols import Json
from bed.gate.service import Service
from bed.services.sqs.queue import LONGEST_HOLD, NUMBERS, Queue

TEXTS = {"Policy", "SqsManagedSseEnabled"}
ILLEGAL = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
NAME_RESTS = 60
OLD_CODES = {
    "QueueDoesNotExist": "AWS.SimpleQueueService.NonExistentQueue",
    "QueueNameExists": "QueueAlreadyExists",
} | {
    code: f"AWS.SimpleQueueService.{code}"
    for code in (
        "BatchEntryIdsNotDistinct",
        "BatchRequestTooLong",
        "EmptyBatchRequest",
        "MessageNotInflight",
        "QueueDeletedRecently",
        "TooManyEntriesInBatchRequest",
    )
}
# A long poll waits on this, and so lets go of the lock.
ARRIVAL = threading.Condition(LOCK)


class QueryCompatibleJson(Json):
    def error(self, code, message, status):
        reply = super().error(f"com.amazonaws.sqs#{code}", message, status)
        reply.headers["x-amzn-query-error"] = f"{OLD_CODES.get(code, code)};Sender"
        return reply


class Sqs(Service):
    def handle(self, call):
        if call.action not in self.handlers:
            raise NotInBed(f"sqs:{call.action}")
        return super().handle(call)

    def page_limit(self, call):
        return 1000 if "MaxResults" in call.params else None


SERVICE = Sqs("sqs", QueryCompatibleJson)


def admits(cloud, queue_arn, service, source_arn, source_account):
    """Whether the queue exists, and its policy lets an AWS service send for that source."""
    queue = cloud.store("sqs").get(queue_arn)
    return queue is not None and queue.admits(service, source_arn, source_account)


def deliver(cloud, queue_arn, body):
    """Sends the event of a service that the queue admits."""
    cloud.store("sqs")[queue_arn].send(body)
    ARRIVAL.notify_all()


def _arn(call):
    if "QueueName" in call.params:
        return call.arn(call.params["QueueName"])
    account, _, name = "/".join(call.params["QueueUrl"].split("/")[-2:]).rpartition("/")
    return call.arn(name, account=account or None)


def _queue(call):
    if queue := call.cloud.store("sqs").get(_arn(call)):
        return queue
    raise AwsError("QueueDoesNotExist", "The specified queue does not exist.")


@SERVICE.access()
def _access(call):
    if call.action == "ListQueues":
        yield Access(call.arn("*"))
    else:
        yield Access(_arn(call), f"sqs:{call.action.removesuffix('Batch')}")


@SERVICE.inventory
def _inventory(cloud):
    return {
        arn: {"kind": "queue", "name": each.name, "region": each.region, "account": each.account}
        | {"tags": dict(each.tags)}
        for arn, each in cloud.store("sqs").items()
    }


def _within(name, value, least, most):
    if not least <= value <= most:
        span = f"between {least} and {most}" if least else f">= 0 and <= {most}"
        reason = f"Must be {span}, if provided."
        message = f"Value {value} for parameter {name} is invalid. Reason: {reason}"
        raise AwsError("InvalidParameterValue", message)
    return value


def _checked_attributes(call):
    attributes = call.params.get("Attributes", {})
    for name, value in attributes.items():
        if name not in NUMBERS.keys() | TEXTS:
            raise NotInBed(f"the queue attribute {name}")
        if name in NUMBERS and not NUMBERS[name][1] <= int(value) <= NUMBERS[name][2]:
            raise AwsError("InvalidAttributeValue", f"Invalid value for the parameter {name}.")
    return attributes


@SERVICE.action("CreateQueue")
def create_queue(call):
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,80}", call.params["QueueName"]):
        message = "Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 long"
        raise AwsError("InvalidParameterValue", message)
    arn, attributes = _arn(call), _checked_attributes(call)
    new = Queue(call.cloud, arn, attributes, call.params.get("tags", {}))
    if call.cloud.store("queues deleted").get(arn, 0) > new.now() - NAME_RESTS:
        message = "You must wait 60 seconds after deleting a queue before you can create another."
        raise AwsError("QueueDeletedRecently", message)
    queue = call.cloud.store("sqs").setdefault(arn, new)
    if not attributes.items() <= queue.attributes.items():
        raise AwsError("QueueNameExists", "A queue already exists with other attributes.")
    return {"QueueUrl": queue.url}


@SERVICE.action("DeleteQueue")
def delete_queue(call):
    queue = call.cloud.store("sqs").pop(_queue(call).arn)
    call.cloud.store("queues deleted")[queue.arn] = queue.now()
    return {}


@SERVICE.action("GetQueueUrl")
def get_queue_url(call):
    return {"QueueUrl": _queue(call).url}


@SERVICE.action("ListQueues")
def list_queues(call):
    start = call.arn(call.params.get("QueueNamePrefix", ""))
    queues = sorted(call.cloud.store("sqs").items())
    return {"QueueUrls": [each.url for arn, each in queues if arn.startswith(start)]}


@SERVICE.action("GetQueueAttributes")
def get_queue_attributes(call):
    queue, asked = _queue(call), call.params.get("AttributeNames", [])
    known = {name: queue.number(name) for name in NUMBERS} | queue.attributes | queue.counts()
    known["QueueArn"] = queue.arn
    return {"Attributes": {k: str(v) for k, v in known.items() if k in asked or "All" in asked}}


@SERVICE.action("SetQueueAttributes")
def set_queue_attributes(call):
    _queue(call).attributes.update(_checked_attributes(call))
    return {}


@SERVICE.action("TagQueue")
def tag_queue(call):
    _queue(call).tags.update(call.params["Tags"])
    return {}


@SERVICE.action("ListQueueTags")
def list_queue_tags(call):
    return {"Tags": dict(_queue(call).tags)}


@SERVICE.action("PurgeQueue")
def purge_queue(call):
    _queue(call).purge()
    return {}


def _send(queue, entry):
    body = entry["MessageBody"]
    if entry.keys() & {"MessageAttributes", "MessageGroupId", "MessageDeduplicationId"}:
        raise NotInBed("a message's attributes or group")
    if ILLEGAL.search(body):
        raise AwsError("InvalidMessageContents", "Invalid binary character in the message body.")
    _within("MessageBody", len(body.encode()), 1, queue.number("MaximumMessageSize"))
    _within("DelaySeconds", entry.get("DelaySeconds", 0), *NUMBERS["DelaySeconds"][1:])
    message = queue.send(body, entry.get("DelaySeconds"))
    ARRIVAL.notify_all()
    return {"MessageId": message.id, "MD5OfMessageBody": message.digest}


def _hold(queue, entry):
    queue.hold(entry["ReceiptHandle"], entry["VisibilityTimeout"])
    return {}


def _delete(queue, entry):
    queue.delete(entry["ReceiptHandle"])
    return {}


ONE_MESSAGE = {"SendMessage": _send, "ChangeMessageVisibility": _hold, "DeleteMessage": _delete}


@SERVICE.action(*ONE_MESSAGE)
def one_message(call):
    return ONE_MESSAGE[call.action](_queue(call), call.params)


@SERVICE.action(*(f"{name}Batch" for name in ONE_MESSAGE))
def many_messages(call):
    queue, entries = _queue(call), call.params["Entries"]
    if not entries:
        raise AwsError("EmptyBatchRequest", "There should be at least one entry in the request.")
    if len(entries) > 10:
        message = f"Maximum number of entries per request are 10. You have sent {len(entries)}."
        raise AwsError("TooManyEntriesInBatchRequest", message)
    if len({each["Id"] for each in entries}) < len(entries):
        raise AwsError("BatchEntryIdsNotDistinct", "Two batch entries have the same Id.")
    if (size := sum(len(each.get("MessageBody", "").encode()) for each in entries)) > 1048576:
        message = f"Batch requests cannot be longer than 1048576 bytes. You have sent {size} bytes."
        raise AwsError("BatchRequestTooLong", message)
    result = {"Successful": [], "Failed": []}
    for entry in entries:
        try:
            done = ONE_MESSAGE[call.action.removesuffix("Batch")](queue, entry)
            result["Successful"].append({"Id": entry["Id"]} | done)
        except NotInBed:
            raise
        except AwsError as error:
            failure = {"Code": error.code, "Message": error.message, "SenderFault": True}
            result["Failed"].append({"Id": entry["Id"]} | failure)
    return result | {"Failed": result["Failed"] or None}


def _described(message, asked):
    known = {"ApproximateReceiveCount": message.receives, "SentTimestamp": int(message.sent * 1000)}
    return {
        "MessageId": message.id,
        "ReceiptHandle": message.receipt,
        "MD5OfBody": message.digest,
        "Body": message.body,
        "Attributes": {k: str(v) for k, v in known.items() if k in asked or "All" in asked} or None,
    }


@SERVICE.action("ReceiveMessage")
def receive_message(call):
    queue, params = _queue(call), call.params
    most = _within("MaxNumberOfMessages", params.get("MaxNumberOfMessages", 1), 1, 10)
    hold = params.get("VisibilityTimeout", queue.number("VisibilityTimeout"))
    wait = params.get("WaitTimeSeconds", queue.number("ReceiveMessageWaitTimeSeconds"))
    _within("VisibilityTimeout", hold, 0, LONGEST_HOLD)
    deadline = time.monotonic() + _within("WaitTimeSeconds", wait, 0, 20)
    if call.cloud.settings.paging and not call.observed:  # AWS may give fewer than it has
        most = min(most, 3)
    while not (taken := queue.receive(most, hold)):
        if call.cloud.closed or time.monotonic() >= deadline:
            return {}
        ARRIVAL.wait(0.25)
    asked = params.get("AttributeNames", []) + params.get("MessageSystemAttributeNames", [])
    return {"Messages": [_described(each, asked) for each in taken]}
