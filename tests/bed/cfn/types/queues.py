"""SQS's resource types."""

import json

from bed.cfn.resource import Resource, resource_type
from bed.gate.errors import AwsError


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)


def _unless_gone(resource, action, **params):
    try:
        resource.call(action, **params)
    except AwsError as error:
        if error.code != "QueueDoesNotExist":
            raise


@resource_type("AWS::SQS::Queue")
class Queue(Resource):
    service = "sqs"

    def _attributes(self):
        names = self.properties.keys() - {"QueueName", "Tags"}
        return {name: _text(self.properties[name]) for name in names}

    def create(self):
        name = self.name("QueueName", 80)
        if self.arn("sqs", name) in self.cloud.store("sqs"):
            raise AwsError(
                "AlreadyExists", f"Resource of type '{self.type}' {name} already exists."
            )
        made = self.call(
            "CreateQueue", QueueName=name, Attributes=self._attributes(), tags=self.tags()
        )
        self.id = made["QueueUrl"]
        self.attributes = {"Arn": self.arn("sqs", name), "QueueName": name, "QueueUrl": self.id}

    def update(self, old):
        self.call("SetQueueAttributes", QueueUrl=self.id, Attributes=self._attributes())
        self.call("TagQueue", QueueUrl=self.id, Tags=self.tags())

    def delete(self):
        _unless_gone(self, "DeleteQueue", QueueUrl=self.id)


@resource_type("AWS::SQS::QueuePolicy")
class QueuePolicy(Resource):
    service = "sqs"

    def create(self):
        self.id = self.id or self.name()
        policy = {"Policy": _text(self.properties["PolicyDocument"])}
        for url in self.properties["Queues"]:
            self.call("SetQueueAttributes", QueueUrl=url, Attributes=policy)

    def update(self, old):
        self._clear(old["Queues"])
        self.create()

    def delete(self):
        self._clear(self.properties["Queues"])

    def _clear(self, urls):
        for url in urls:
            _unless_gone(self, "SetQueueAttributes", QueueUrl=url, Attributes={"Policy": ""})
