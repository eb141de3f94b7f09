"""EventBridge: rules that invoke functions at a fixed rate."""

import json
import re
import time
import uuid
from dataclasses import dataclass, field

from bed.gate.access import Access, tag_dict
from bed.gate.errors import AwsError, NotInBed
from bed.gate.service import Service

MINUTES = {"minute": 1, "hour": 60, "day": 1440}


class Events(Service):
    def handle(self, call):
        if call.action not in self.handlers:
            raise NotInBed(f"events:{call.action}")
        return super().handle(call)


SERVICE = Events("events")


@dataclass
class Rule:
    arn: str
    tags: dict
    described: dict = field(default_factory=dict)
    minutes: int = 1
    targets: dict = field(default_factory=dict)
    fired: float = field(default_factory=time.monotonic)


def _arn(call):
    return call.arn(f"rule/{call.params.get('Name') or call.params.get('Rule', '*')}")


def _rule(call):
    if rule := call.cloud.store("events").get(_arn(call)):
        return rule
    raise AwsError("ResourceNotFoundException", f"Rule {_arn(call)} does not exist.")


@SERVICE.access()
def _access(call):
    yield Access(_arn(call))


@SERVICE.inventory
def _inventory(cloud):
    return {
        arn: {"kind": "rule", "name": rule.described["Name"], "tags": dict(rule.tags)}
        | dict(zip(("region", "account"), arn.split(":")[3:5], strict=True))
        for arn, rule in cloud.store("events").items()
    }


def _fire(cloud, rule):
    """A function that does not admit the rule is passed over in silence, as on AWS."""
    event = {"version": "0", "id": str(uuid.uuid4()), "source": "aws.events", "detail": {}}
    event |= {"detail-type": "Scheduled Event", "resources": [rule.arn]}
    for target in rule.targets.values():
        function = cloud.store("lambda").get(target["Arn"])
        if function and function.admits("events.amazonaws.com", rule.arn):
            function.start(json.loads(target["Input"]) if "Input" in target else event)


def _keep_time(cloud, rule):
    if cloud.store("events").get(rule.arn) is not rule:
        return
    period = rule.minutes * cloud.settings.minute
    if time.monotonic() >= rule.fired + period and rule.described["State"] == "ENABLED":
        rule.fired = time.monotonic()
        _fire(cloud, rule)
    cloud.later(min(period, 1), lambda: _keep_time(cloud, rule))


def _minutes(expression):
    if not expression.startswith("rate("):
        raise NotInBed("rules without a rate")
    match = re.fullmatch(r"rate\(([1-9][0-9]*) (minute|hour|day)(s?)\)", expression)
    if not match or (match[1] == "1") == bool(match[3]):
        raise AwsError("ValidationException", "Parameter ScheduleExpression is not valid.")
    return int(match[1]) * MINUTES[match[2]]


@SERVICE.action("PutRule")
def put_rule(call):
    minutes, arn = _minutes(call.params.get("ScheduleExpression", "")), _arn(call)
    new = Rule(arn, tag_dict(call.params.pop("Tags", None)))
    rule = call.cloud.store("events").setdefault(arn, new)
    rule.described, rule.minutes = {"State": "ENABLED", "Arn": arn} | call.params, minutes
    if rule is new:
        _keep_time(call.cloud, rule)
    return {"RuleArn": arn}


@SERVICE.action("DescribeRule")
def describe_rule(call):
    return _rule(call).described


@SERVICE.action("ListRules")
def list_rules(call):
    start = call.arn(f"rule/{call.params.get('NamePrefix', '')}")
    rules = sorted(call.cloud.store("events").items())
    return {"Rules": [rule.described for arn, rule in rules if arn.startswith(start)]}


@SERVICE.action("EnableRule", "DisableRule")
def switch_rule(call):
    _rule(call).described["State"] = "ENABLED" if call.action == "EnableRule" else "DISABLED"
    return {}


@SERVICE.action("DeleteRule")
def delete_rule(call):
    rule = call.cloud.store("events").get(_arn(call))
    if rule and rule.targets:
        raise AwsError("ValidationException", "Rule can't be deleted since it has targets.")
    call.cloud.store("events").pop(_arn(call), None)
    return {}


@SERVICE.action("PutTargets")
def put_targets(call):
    for target in call.params["Targets"]:
        if ":function:" not in target["Arn"]:
            raise NotInBed("targets other than functions")
        _rule(call).targets[target["Id"]] = target
    return {"FailedEntryCount": 0, "FailedEntries": []}


@SERVICE.action("RemoveTargets")
def remove_targets(call):
    for name in call.params["Ids"]:
        _rule(call).targets.pop(name, None)
    return {"FailedEntryCount": 0, "FailedEntries": []}


@SERVICE.action("ListTargetsByRule")
def list_targets_by_rule(call):
    return {"Targets": list(_rule(call).targets.values())}
