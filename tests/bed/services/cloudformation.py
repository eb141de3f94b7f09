"""CloudFormation's actions. The engine behind them is in bed/cfn."""

import json
import re
import uuid
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

import bed.cfn.types  # noqa: F401 (they register themselves)
from bed.cfn import changes, operations, parameters, template, validation
from bed.cfn.intrinsics import references
from bed.cfn.resource import Failed
from bed.cfn.stack import Stack, Version, everywhere
from bed.cfn.template import invalid
from bed.gate import authorization
from bed.gate.access import Access
from bed.gate.errors import AwsError, NotInBed
from bed.gate.service import Service

NAME = re.compile(r"[A-Za-z][-A-Za-z0-9]{0,127}")
UPDATABLE = ("CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE")
PLANNING_SECONDS = 0.05


class CloudFormation(Service):
    def handle(self, call):
        if call.action not in self.handlers:
            raise NotInBed(f"cloudformation:{call.action}")
        try:
            return super().handle(call)
        except Failed as error:
            raise invalid(str(error)) from None


SERVICE = CloudFormation("cloudformation")


@dataclass
class ChangeSet:
    id: str
    name: str
    version: Version
    role: str | None
    changes: list
    errors: list
    status: str = "CREATE_PENDING"
    reason: str | None = None


def _here(call):
    place = call.key.account, call.region
    return [
        each for each in everywhere(call.cloud).values() if (each.account, each.region) == place
    ]


def _look_up(call):
    """A deleted stack answers only to its id."""
    name = call.params["StackName"]
    live = (each for each in _here(call) if each.status != "DELETE_COMPLETE" or each.id == name)
    return next((each for each in live if name in (each.id, each.name)), None)


def _stack(call):
    if stack := _look_up(call):
        return stack
    name = call.params["StackName"]
    bracketed = call.action == "DescribeStackEvents" or call.action.endswith("ChangeSet")
    raise invalid(f"Stack {f'[{name}]' if bracketed else f'with id {name}'} does not exist")


def _fetch(stack, url):
    parts = urlsplit(url)
    host = re.fullmatch(r"(?:(.+)\.)?s3[.-]([a-z0-9-]+\.)?amazonaws\.com(\.cn)?", parts.netloc)
    if parts.scheme != "https" or not host:
        raise invalid("TemplateURL must be a supported URL.")
    path = unquote(parts.path[1:])
    bucket, key = (host[1], path) if host[1] else path.split("/", 1)
    try:
        body = stack.call("s3", "GetObject", Bucket=bucket, Key=key)["Body"]
    except AwsError as error:
        raise invalid(f"S3 error: {error.message}") from None
    if len(body) > template.LARGEST_OBJECT:
        raise invalid(f"Template may not exceed {template.LARGEST_OBJECT} bytes in size.")
    return body.decode()


def _body(stack, params):
    if (
        sum(bool(params.get(n)) for n in ("TemplateBody", "TemplateURL", "UsePreviousTemplate"))
        != 1
    ):
        raise invalid("Exactly one of TemplateBody or TemplateUrl must be specified.")
    if len(params.get("TemplateBody", "").encode()) > template.LARGEST_BODY:
        raise invalid(
            "Value at 'templateBody' failed to satisfy constraint: Member must have length less "
            f"than or equal to {template.LARGEST_BODY}"
        )
    if "TemplateURL" in params:
        return _fetch(stack, params["TemplateURL"])
    return params.get("TemplateBody", stack.version.body)


def _check_conditions(scope):
    wanted = scope.present("Resources")
    absent = scope.template["Resources"].keys() - wanted.keys()
    for entry in (*wanted.values(), *scope.present("Outputs").values()):
        used = {name for name, _ in references(list(entry.values()), scope.holds)}
        if missing := sorted(absent & (used | template.depends_on(entry))):
            raise template.malformed(f"Unresolved resource dependencies {missing}")


def _version(stack, params):
    body = _body(stack, params)
    document = template.read(body)
    template.check_capabilities(document, params.get("Capabilities", []))
    texts = parameters.choose(document, params.get("Parameters", []), stack.version.texts)
    tags = {tag["Key"]: tag["Value"] for tag in params["Tags"]} if "Tags" in params else stack.tags
    values = parameters.resolve(stack, document, texts)
    version = Version(body, document, texts, values, tags, params.get("Capabilities", []))
    _check_conditions(stack.scope(version))
    return version


def _key_for(call, role):
    if role is None:
        return call.key
    key = authorization.role_key(call.cloud, role, "cfn", "cloudformation.amazonaws.com")
    if key is None:
        raise invalid(f"Role {role} is invalid or cannot be assumed")
    return key


def _take_over(stack, call, role):
    """A stack keeps its service role; without one it acts as whoever asked last."""
    stack.key = _key_for(call, role or stack.role)
    stack.role, stack.token = role or stack.role, call.params.get("ClientRequestToken")


@SERVICE.action("CreateStack")
def create_stack(call):
    params, name = call.params, call.params["StackName"]
    if not NAME.fullmatch(name):
        raise invalid(f"Value '{name}' at 'stackName' must match {NAME.pattern}")
    if "OnFailure" in params and "DisableRollback" in params:
        raise invalid("Either DisableRollback or OnFailure can be specified, but not both.")
    if other := _look_up(call):
        if other.first_token and other.first_token == params.get("ClientRequestToken"):
            return {"StackId": other.id}
        raise AwsError("AlreadyExistsException", f"Stack [{name}] already exists")
    stack = Stack(call, name)
    stack.version = _version(stack, params)
    _take_over(stack, call, params.get("RoleARN"))
    stack.first_token = stack.token
    stack.protected = params.get("EnableTerminationProtection", False)
    everywhere(call.cloud)[stack.id] = stack
    stack.become("CREATE_IN_PROGRESS", "User Initiated")
    on_failure = "DO_NOTHING" if params.get("DisableRollback") else params.get("OnFailure")
    stack.begin(operations.create(stack, on_failure, not params.get("RetainExceptOnCreate")))
    return {"StackId": stack.id}


def _updatable(call):
    stack = _stack(call)
    if stack.status not in UPDATABLE:
        raise invalid(f"Stack:{stack.id} is in {stack.status} state and can not be updated.")
    return stack


def _begin_update(stack, call, version, role):
    _take_over(stack, call, role)
    stack.change_sets.clear()
    stack.become("UPDATE_IN_PROGRESS", "User Initiated")
    stack.begin(operations.Update(stack, version).run(not call.params.get("RetainExceptOnCreate")))


@SERVICE.action("UpdateStack")
def update_stack(call):
    stack = _updatable(call)
    version = _version(stack, call.params)
    if changes.are_none(stack, version, changes.between(stack, version)):
        raise invalid("No updates are to be performed.")
    _begin_update(stack, call, version, call.params.get("RoleARN"))
    return {"StackId": stack.id}


@SERVICE.action("CancelUpdateStack")
def cancel_update(call):
    stack = _stack(call)
    if stack.status != "UPDATE_IN_PROGRESS":
        raise invalid("CancelUpdateStack cannot be called from current stack status")
    stack.interrupted = "User Initiated"
    return {}


def _importers(call, export):
    live = (each for each in _here(call) if each.status != "DELETE_COMPLETE")
    return [each.name for each in live if export in each.imports]


@SERVICE.action("ListImports")
def list_imports(call):
    if found := _importers(call, call.params["ExportName"]):
        return {"Imports": found}
    raise invalid(f"Export '{call.params['ExportName']}' is not imported by any stack.")


@SERVICE.action("DeleteStack")
def delete_stack(call):
    stack, retained = _look_up(call), call.params.get("RetainResources", [])
    if stack is None or stack.status in ("DELETE_COMPLETE", "DELETE_IN_PROGRESS"):
        return {}
    if stack.protected:
        reason = "cannot be deleted while TerminationProtection is enabled"
        raise invalid(f"Stack [{stack.name}] {reason}")
    if stack.status.startswith("UPDATE") and stack.status.endswith("_IN_PROGRESS"):
        raise invalid(f"Stack [{stack.id}] cannot be deleted while in status {stack.status}")
    if retained and stack.status != "DELETE_FAILED":
        raise invalid("Specify which resources to retain only in the DELETE_FAILED state.")
    _take_over(stack, call, call.params.get("RoleARN"))
    before = stack.status
    stack.become("DELETE_IN_PROGRESS", "User Initiated")
    for export in (output.get("ExportName") for output in stack.outputs):
        if users := _importers(call, export):
            stack.become(before, f"Export {export} cannot be deleted as it is in use by {users[0]}")
            return {}
    stack.begin(operations.delete(stack, retained))
    return {}


@SERVICE.action("UpdateTerminationProtection")
def protect(call):
    stack = _stack(call)
    stack.protected = call.params["EnableTerminationProtection"]
    return {"StackId": stack.id}


def _parameter_list(version):
    declared = version.template.get("Parameters", {})
    return [
        {
            "ParameterKey": name,
            "ParameterValue": "****" if declared[name].get("NoEcho") in (True, "true") else text,
        }
        for name, text in version.texts.items()
    ]


def _describe(stack):
    return {
        "StackId": stack.id,
        "StackName": stack.name,
        "Description": stack.version.template.get("Description"),
        "CreationTime": stack.created,
        "StackStatus": stack.status,
        "StackStatusReason": stack.reason,
        "Parameters": _parameter_list(stack.version) or None,
        "Outputs": stack.outputs or None,
        "Capabilities": stack.version.capabilities or None,
        "Tags": [{"Key": key, "Value": value} for key, value in stack.tags.items()],
        "RoleARN": stack.role,
        "EnableTerminationProtection": stack.protected,
    }


@SERVICE.action("DescribeStacks")
def describe_stacks(call):
    live = [each for each in _here(call) if each.status != "DELETE_COMPLETE"]
    return {"Stacks": list(map(_describe, [_stack(call)] if "StackName" in call.params else live))}


@SERVICE.action("ListStacks")
def list_stacks(call):
    wanted = call.params.get("StackStatusFilter")
    return {
        "StackSummaries": [_describe(s) for s in _here(call) if not wanted or s.status in wanted]
    }


@SERVICE.action("DescribeStackEvents")
def describe_events(call):
    return {"StackEvents": _stack(call).events[::-1]}


@SERVICE.action("GetTemplate")
def get_template(call):
    return {"TemplateBody": _stack(call).version.body}


def _summaries(stack):
    return [
        {
            "StackId": stack.id,
            "StackName": stack.name,
            "LogicalResourceId": name,
            "PhysicalResourceId": resource.id,
            "ResourceType": resource.type,
            "ResourceStatus": resource.status,
            "ResourceStatusReason": resource.reason,
            "Metadata": json.dumps(resource.metadata) if resource.metadata else None,
            "Timestamp": resource.changed,
            "LastUpdatedTimestamp": resource.changed,
        }
        for name, resource in sorted(stack.resources.items())
    ]


@SERVICE.action("ListStackResources")
def list_resources(call):
    return {"StackResourceSummaries": _summaries(_stack(call))}


@SERVICE.action("DescribeStackResources")
def describe_resources(call):
    name = call.params.get("LogicalResourceId")
    found = [each for each in _summaries(_stack(call)) if name in (None, each["LogicalResourceId"])]
    return {"StackResources": found[:100]}


@SERVICE.action("DescribeStackResource")
def describe_resource(call):
    for found in describe_resources(call)["StackResources"]:
        return {"StackResourceDetail": found}
    raise invalid(f"Resource {call.params['LogicalResourceId']} does not exist for this stack")


@SERVICE.action("SignalResource")
def signal_resource(call):
    stack, name = _stack(call), call.params["LogicalResourceId"]
    resource = stack.resources.get(name)
    if resource is None or not resource.status.endswith("_IN_PROGRESS"):
        raise invalid(f"Stack {stack.id} is in {stack.status} state and cannot be signaled")
    resource.signals[call.params["UniqueId"]] = call.params["Status"]
    return {}


@SERVICE.action("CreateChangeSet")
def create_change_set(call):
    params, name = call.params, call.params["ChangeSetName"]
    if params.get("ChangeSetType", "UPDATE") != "UPDATE":
        raise NotInBed(f"change sets of the type {params['ChangeSetType']}")
    stack = _updatable(call)
    if any(each.name == name for each in stack.change_sets.values()):
        raise AwsError("AlreadyExistsException", f"ChangeSet {name} already exists")
    version = _version(stack, params)
    arn = stack.arn(f"changeSet/{name}/{uuid.uuid4()}")
    errors = [
        *validation.property_errors(stack, version),
        *validation.name_conflicts(stack, version),
    ]
    planned = changes.between(stack, version)
    made = ChangeSet(arn, name, version, params.get("RoleARN"), planned, errors)
    stack.change_sets[arn] = made
    empty = changes.are_none(stack, version, made.changes)

    def finish():
        made.status = "FAILED" if empty or errors else "CREATE_COMPLETE"
        made.reason = changes.NO_CHANGES if empty else None
        if errors:
            made.reason = validation.change_set_reason(errors)

    call.cloud.later(PLANNING_SECONDS, finish)
    return {"Id": arn, "StackId": stack.id}


def _change_set(call):
    name = call.params["ChangeSetName"]
    for stack in [_stack(call)] if "StackName" in call.params else _here(call):
        for each in stack.change_sets.values():
            if name == each.id or (name == each.name and "StackName" in call.params):
                return stack, each
    raise AwsError("ChangeSetNotFound", f"ChangeSet [{name}] does not exist", 404)


@SERVICE.action("DescribeChangeSet")
def describe_change_set(call):
    stack, found = _change_set(call)
    ready = found.status == "CREATE_COMPLETE"
    return {
        "ChangeSetId": found.id,
        "ChangeSetName": found.name,
        "StackId": stack.id,
        "StackName": stack.name,
        "Status": found.status,
        "StatusReason": found.reason,
        "ExecutionStatus": "AVAILABLE" if ready else "UNAVAILABLE",
        "Changes": found.changes if ready else [],
    }


@SERVICE.action("DescribeEvents")
def describe_operation_events(call):
    if "OperationId" in call.params or not call.params.get("Filters", {}).get("FailedEvents"):
        raise NotInBed("DescribeEvents, other than for the failures of a stack or a change set")
    if "ChangeSetName" in call.params:
        return {"OperationEvents": _change_set(call)[1].errors}
    return {"OperationEvents": _stack(call).validation_errors}


@SERVICE.action("ListChangeSets")
def list_change_sets(call):
    found = _stack(call).change_sets.values()
    return {"Summaries": [{"ChangeSetId": c.id, "ChangeSetName": c.name} for c in found]}


@SERVICE.action("DeleteChangeSet")
def delete_change_set(call):
    stack, found = _change_set(call)
    del stack.change_sets[found.id]
    return {}


@SERVICE.action("ExecuteChangeSet")
def execute_change_set(call):
    token = call.params.get("ClientRequestToken")
    if token and any(each.token == token for each in _here(call)):
        return {}
    stack, found = _change_set(call)
    if found.status != "CREATE_COMPLETE" or stack.status not in UPDATABLE:
        message = f"ChangeSet [{found.id}] cannot be executed in its current status"
        raise AwsError("InvalidChangeSetStatus", message)
    _begin_update(stack, call, found.version, found.role)
    return {}


@SERVICE.access()
def _access(call):
    stack = _look_up(call) if "StackName" in call.params else None
    name = call.params.get("StackName", "*")
    arn, tags = (stack.id, stack.tags) if stack else (call.arn(f"stack/{name}/*"), {})
    yield Access(arn, tags=tags)
    if call.params.get("Tags"):
        context = {"cloudformation:CreateAction": call.action}
        yield Access(arn, "cloudformation:TagResource", tags, context=context)


@SERVICE.inventory
def _inventory(cloud):
    return {
        stack.id: {
            "kind": "stack",
            "region": stack.region,
            "account": stack.account,
            "name": stack.name,
            "tags": dict(stack.tags),
        }
        for stack in everywhere(cloud).values()
        if stack.status != "DELETE_COMPLETE"
    }
