"""One stack: what it consists of, its events, and the operation that it has in progress."""

import traceback
import uuid
from dataclasses import dataclass, field
from datetime import datetime, timezone

from bed.cfn import calls
from bed.cfn.intrinsics import Scope
from bed.gate import regions

TYPE = "AWS::CloudFormation::Stack"
BUSY_PAUSE, IDLE_PAUSE = 0.01, 0.1


@dataclass
class Version:
    """What a request says that a stack is to be."""

    body: str = ""
    template: dict = field(default_factory=dict)
    texts: dict = field(default_factory=dict)
    values: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    capabilities: list = field(default_factory=list)


def everywhere(cloud):
    """Every stack there has been, by id."""
    return cloud.store("cloudformation")


class Stack:
    def __init__(self, call, name):
        self.cloud, self.region, self.name = call.cloud, call.region, name
        self.account, self.partition = call.key.account, regions.partition_of(call.region)
        self.id = self.arn(f"stack/{name}/{uuid.uuid4()}")
        self.key, self.role, self.token = call.key, None, None
        self.version = Version()
        self.resources, self.change_sets = {}, {}
        self.events, self.outputs, self.imports = [], [], set()
        self.status = self.reason = None
        self.created, self.protected = self.now(), False
        self.first_token, self.validation_errors = None, []
        self.interrupted = None  # why the operation in progress is to give up
        self._operation = None

    @property
    def tags(self):
        return self.version.tags

    def arn(self, resource):
        return f"arn:{self.partition}:cloudformation:{self.region}:{self.account}:{resource}"

    def now(self):
        return datetime.fromtimestamp(self.cloud.now(), timezone.utc)

    def scope(self, version=None):
        version = version or self.version
        return Scope(self, version.template, version.values)

    def call(self, service, action, **params):
        return calls.send(self.cloud, self.key, self.region, service, action, params)

    def neighbours(self):
        return [
            each
            for each in everywhere(self.cloud).values()
            if (each.account, each.region) == (self.account, self.region)
            and each.status != "DELETE_COMPLETE"
        ]

    def pseudo_parameters(self):
        china = self.partition == "aws-cn"
        return {
            "AWS::AccountId": self.account,
            "AWS::NotificationARNs": [],
            "AWS::Partition": self.partition,
            "AWS::Region": self.region,
            "AWS::StackId": self.id,
            "AWS::StackName": self.name,
            "AWS::URLSuffix": "amazonaws.com.cn" if china else "amazonaws.com",
        }

    def _event(self, name, kind, physical_id, status, reason):
        self.events.append(
            {
                "EventId": str(uuid.uuid4()),
                "StackId": self.id,
                "StackName": self.name,
                "Timestamp": self.now(),
                "LogicalResourceId": name,
                "PhysicalResourceId": physical_id or "",
                "ResourceType": kind,
                "ResourceStatus": status,
                "ResourceStatusReason": reason,
                "ClientRequestToken": self.token,
            }
        )

    def become(self, status, reason=None):
        self.status, self.reason = status, reason
        self._event(self.name, TYPE, self.id, status, reason)

    def report(self, resource, status, reason=None):
        resource.status, resource.reason, resource.changed = status, reason, self.now()
        self._event(resource.logical_id, resource.type, resource.id, status, reason)

    def begin(self, operation):
        """Has a generator go on in the background, in place of the one before."""
        self._operation, self.interrupted = operation, None
        self.cloud.later(BUSY_PAUSE, lambda: self._advance(operation))

    def _advance(self, operation):
        if operation is not self._operation:
            return
        before = len(self.events)
        try:
            next(operation)
        except StopIteration:
            return
        except Exception:
            self.cloud.violations.append(f"the stack {self.name}:\n{traceback.format_exc(-6)}")
            self.become("DELETE_FAILED", "Internal Failure")
            return
        pause = BUSY_PAUSE if len(self.events) > before else IDLE_PAUSE
        self.cloud.later(pause, lambda: self._advance(operation))
