"""Wait conditions and custom resources, which end when somebody answers."""

import json
import uuid

from bed import layout
from bed.cfn import callbacks, lifecycle
from bed.cfn.resource import Failed, Resource, resource_type

ECHOED = ("StackId", "RequestId", "LogicalResourceId")


@resource_type("AWS::CloudFormation::WaitConditionHandle")
class Handle(Resource):
    def create(self):
        self.id, self.received = callbacks.open_address(self.cloud, layout.NODE_GATE_URL)


@resource_type("AWS::CloudFormation::WaitCondition")
class WaitCondition(Resource):
    def create(self):
        self.id = f"{self.stack.id}/{self.logical_id}"
        if "Handle" not in self.properties:
            return
        handles = self.stack.resources.values()
        received = next(each for each in handles if each.id == self.properties["Handle"]).received
        count, seconds = self.properties.get("Count", 1), int(self.properties["Timeout"])
        for _ in lifecycle.await_signals(self, count, seconds):
            for signal in received:
                if signal["Status"] != "SUCCESS":
                    raise Failed(f"WaitCondition received failed message: '{signal['Reason']}'")
                self.signals[signal["UniqueId"]] = signal["Status"]
            yield
        self.attributes["Data"] = json.dumps({s["UniqueId"]: s.get("Data") for s in received})

    def update(self, old):
        raise Failed("Update to resource type AWS::CloudFormation::WaitCondition is not supported")


@resource_type("AWS::CloudFormation::CustomResource")
class Custom(Resource):
    service = "lambda"

    def _ask(self, request_type, properties, **more):
        url, received = callbacks.open_address(self.cloud, layout.GATE_URL)
        event = {
            "RequestType": request_type,
            "ServiceToken": properties["ServiceToken"],
            "ResponseURL": url,
            "StackId": self.stack.id,
            "RequestId": str(uuid.uuid4()),
            "LogicalResourceId": self.logical_id,
            "ResourceType": self.type,
            "ResourceProperties": properties,
        } | more
        function, payload = event["ServiceToken"], json.dumps(event).encode()
        self.call("Invoke", FunctionName=function, InvocationType="Event", Payload=payload)
        seconds = int(properties.get("ServiceTimeout", 3600)) * self.cloud.settings.stack_timeouts
        late = "CloudFormation did not receive a response from your Custom Resource."
        (response, *_) = yield from self.until(lambda: received, seconds, late)
        if any(response.get(name) != event[name] for name in ECHOED):
            raise Failed(f"The response does not repeat the request's {', '.join(ECHOED)}")
        if not response.get("PhysicalResourceId"):
            raise Failed("Invalid PhysicalResourceId")
        self.id, self.attributes = response["PhysicalResourceId"], response.get("Data") or {}
        if response.get("Status") != "SUCCESS":
            told = f"[{response.get('Status')}] from custom resource"
            raise Failed(f"Received response status {told}. Message returned: {response['Reason']}")

    def create(self):
        yield from self._ask("Create", self.properties)

    def update(self, old):
        before = self.id
        yield from self._ask(
            "Update", self.properties, PhysicalResourceId=before, OldResourceProperties=old
        )
        if self.id != before:
            after = self.id, self.attributes
            yield from self._ask("Delete", old, PhysicalResourceId=before)
            self.id, self.attributes = after

    def delete(self):
        yield from self._ask("Delete", self.properties, PhysicalResourceId=self.id)
