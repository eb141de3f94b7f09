"""A standard queue and its messages."""

import hashlib
import json
import secrets
import uuid
from dataclasses import dataclass, field

from bed.gate.errors import AwsError
from bed.gate.policy import Question, as_list

LONGEST_HOLD = 12 * 3600
# The default, least and most of each numeric attribute.
NUMBERS = {
    "DelaySeconds": (0, 0, 900),
    "MaximumMessageSize": (1048576, 1024, 1048576),
    "MessageRetentionPeriod": (4 * 86400, 60, 14 * 86400),
    "ReceiveMessageWaitTimeSeconds": (0, 0, 20),
    "VisibilityTimeout": (30, 0, LONGEST_HOLD),
}


@dataclass
class Message:
    body: str
    sent: float
    visible: float
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    receipt: str | None = None
    received: float = 0
    receives: int = 0

    @property
    def digest(self):
        return hashlib.md5(self.body.encode()).hexdigest()


class Queue:
    """Its time is AWS's clock, and the setting `queue_offset` moves it on."""

    def __init__(self, cloud, arn, attributes, tags):
        self.cloud, self.arn, self.attributes, self.tags = cloud, arn, attributes, tags
        _, _, _, self.region, self.account, self.name = arn.split(":")
        self.url = f"https://sqs.{self.region}.amazonaws.com/{self.account}/{self.name}"
        self._messages = {}

    def number(self, name):
        return int(self.attributes.get(name, NUMBERS[name][0]))

    def now(self):
        return self.cloud.now() + self.cloud.settings.queue_offset

    def messages(self):
        oldest = self.now() - self.number("MessageRetentionPeriod")
        self._messages = {key: each for key, each in self._messages.items() if each.sent > oldest}
        return list(self._messages.values())

    def counts(self):
        now, messages = self.now(), self.messages()
        hidden = [each for each in messages if each.visible > now]
        in_flight = sum(1 for each in hidden if each.receives)
        return {
            "ApproximateNumberOfMessages": len(messages) - len(hidden),
            "ApproximateNumberOfMessagesNotVisible": in_flight,
            "ApproximateNumberOfMessagesDelayed": len(hidden) - in_flight,
        }

    def send(self, body, delay=None):
        delay = self.number("DelaySeconds") if delay is None else delay
        message = Message(body, self.now(), self.now() + delay)
        self._messages[message.id] = message
        return message

    def receive(self, most, hold):
        now = self.now()
        taken = [each for each in self.messages() if each.visible <= now][:most]
        for each in taken:
            each.receipt = f"{each.id}+/{secrets.token_urlsafe(60)}=="
            each.received, each.visible, each.receives = now, now + hold, each.receives + 1
        return taken

    def _held_by(self, receipt):
        key, mark, _ = receipt.partition("+/")
        if not mark:
            raise AwsError("ReceiptHandleIsInvalid", f"{receipt} is not a valid receipt handle.")
        message = self._messages.get(key)
        return message if message and message.receipt == receipt else None

    def hold(self, receipt, seconds):
        message, now = self._held_by(receipt), self.now()
        if message is None:
            reason = "Message does not exist or is not available for visibility timeout change."
            raise AwsError("InvalidParameterValue", f"ReceiptHandle is invalid. Reason: {reason}")
        if message.visible <= now:
            raise AwsError("MessageNotInflight", "The message referred to isn't in flight.")
        if seconds < 0 or now + seconds - message.received > LONGEST_HOLD:
            reason = f"Total VisibilityTimeout is beyond the limit [{LONGEST_HOLD} seconds]."
            raise AwsError("InvalidParameterValue", f"Value {seconds} is invalid. Reason: {reason}")
        message.visible = now + seconds

    def delete(self, receipt):
        """With any but the newest receipt it succeeds, and the message stays."""
        if message := self._held_by(receipt):
            del self._messages[message.id]

    def purge(self):
        self._messages.clear()

    def admits(self, service, source_arn, source_account):
        """Whether its policy lets an AWS service send, on behalf of one of its resources."""
        statements = as_list(json.loads(self.attributes.get("Policy") or "{}").get("Statement", []))
        concerning = [
            {name: value for name, value in each.items() if name != "Principal"}
            for each in statements
            if each.get("Principal") in ("*", {"AWS": "*"})
            or service in as_list(each.get("Principal", {}).get("Service"))
        ]
        context = {
            "aws:SourceArn": source_arn,
            "aws:SourceAccount": source_account,
            "aws:SecureTransport": True,
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": concerning})
        return Question("sqs:SendMessage", self.arn, context).verdict([policy]) == "Allow"
