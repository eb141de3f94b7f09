"""The calls that CloudFormation makes to other services, for its caller."""

import copy
import json
import time

from botocore.validate import ParamValidator

from bed.gate import authorization, decode
from bed.gate.errors import AwsError, NotInBed
from bed.gate.service import Call
from bed.records import Request

# The other faults are those of a connection, which these calls do not have.
EFFECTS = ("error", "vcpu_quota", "die", "reclaim_after")
NO_FACTS = {"zone": None, "instance_type": None, "market": None}
READ_ONLY = ("Describe", "Get", "List", "Head")


def service_named(name):
    from bed import services  # they import this package while they load

    for service in services.BY_SIGNING_NAME.values():
        if service.name == name:
            return service
    raise NotInBed(f"the service {name}")


def shaped(value, shape, path=""):
    """A property's value as the API's member of that shape takes it."""
    match shape.type_name:
        case "structure":
            names = {name.lower(): name for name in shape.members}
            for name in value:
                if name.lower() not in names:
                    raise NotInBed(f"the property {path}.{name}")
            pairs = ((names[name.lower()], member) for name, member in value.items())
            return {
                name: shaped(member, shape.members[name], f"{path}.{name}")
                for name, member in pairs
            }
        case "list":
            return [shaped(item, shape.member, path) for item in value]
        case "map":
            return {key: shaped(item, shape.value, path) for key, item in value.items()}
        case "string" if not isinstance(value, str):
            return json.dumps(value)
        case "integer" | "long":
            return int(value)
        case "boolean":
            return str(value).lower() == "true"
    return value


def _check_values(value, shape, path):
    if shape.type_name == "structure":
        for name, member in value.items():
            _check_values(member, shape.members[name], f"{path}.{name}".lstrip("."))
    elif shape.type_name == "list":
        for item in value:
            _check_values(item, shape.member, path)
    elif shape.type_name in ("string", "integer", "long"):
        decode.from_json(value, shape, path)


def _check(params, operation):
    if operation.input_shape:
        report = ParamValidator().validate(params, operation.input_shape)
        if report.has_errors():
            raise AwsError("ValidationError", report.generate_report())
        _check_values(params, operation.input_shape, "")


def _carry_out(call, line):
    facts = NO_FACTS | call.service.facts(call)
    facts |= {"service": call.service.name, "action": call.action, "region": call.region}
    facts["sender"] = "cloudformation"
    faults = [f for f in call.cloud.faults if any(getattr(f.order, e) is not None for e in EFFECTS)]
    struck = [fault for fault in faults if fault.strikes(call, facts)]
    call.orders = [fault.order for fault in struck]
    try:
        authorization.check(call)
        for fault in struck:
            if error := fault.error(call, facts):
                raise error
        return call.service.handle(call)
    finally:
        for fault in struck:
            fault.finish(line)


def send(cloud, key, region, service_name, action, params):
    """Takes and returns what boto3 would. A call that changes something is logged."""
    service = service_named(service_name)
    operation = service.operation(action)
    params = {name: value for name, value in params.items() if value is not None}
    _check(params, operation)
    call = Call(cloud, service, operation, copy.deepcopy(params), region, key)
    line = Request(0, time.time(), service.name, region, action, params, key.access_key, 200)
    line.caller = key.arn
    if action.startswith(READ_ONLY):
        authorization.check(call)
        return service.handle(call)
    cloud.log.append(line)
    try:
        return _carry_out(call, line)
    except AwsError as error:
        line.error, line.status = error.resolve("query")
        raise
