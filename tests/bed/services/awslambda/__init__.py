"""Lambda: Python functions that really run, with their role's keys."""

import json
import threading

from bed.gate import authorization
from bed.gate.access import Access
from bed.gate.cloud import LOCK
from bed.gate.errors import AwsError, NotInBed
from bed.gate.service import Service
from bed.services.awslambda.function import PRINCIPAL, Function

RUNTIMES = {f"python3.{minor}" for minor in range(10, 15)}
DEFAULTS = {"Timeout": 3, "MemorySize": 128, "State": "Active", "Version": "$LATEST"}
RESERVED = {"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}
ASYNCHRONOUS_RETRIES = 2


class Lambda(Service):
    def handle(self, call):
        if call.action not in self.handlers:
            raise NotInBed(f"lambda:{call.action}")
        return super().handle(call)


SERVICE = Lambda("lambda")


def _arn(call):
    name = call.params.get("FunctionName") or call.params["Resource"]
    return name if name.startswith("arn:") else call.arn(f"function:{name}")


def _function(call):
    if function := call.cloud.store("lambda").get(_arn(call)):
        return function
    raise AwsError("ResourceNotFoundException", f"Function not found: {_arn(call)}", 404)


@SERVICE.access()
def _access(call):
    action = "lambda:InvokeFunction" if call.action == "Invoke" else None
    yield Access("*" if call.action == "ListFunctions" else _arn(call), action)
    if "Role" in call.params:
        yield Access(
            call.params["Role"], "iam:PassRole", context={"iam:PassedToService": PRINCIPAL}
        )


@SERVICE.inventory
def _inventory(cloud):
    return {
        arn: {"kind": "function", "name": each.name, "region": each.region}
        | {"account": each.account, "tags": dict(each.tags)}
        for arn, each in cloud.store("lambda").items()
    }


def _checked(call, config):
    variables = config.get("Environment", {}).get("Variables", {})
    if config.get("Runtime") not in RUNTIMES:
        problem = f"The runtime parameter of {config.get('Runtime')} is not supported."
    elif not authorization.role_key(call.cloud, config["Role"], "check", PRINCIPAL):
        problem = "The role defined for the function cannot be assumed by Lambda."
    elif variables.keys() & RESERVED:
        problem = "The environment variables contain reserved keys."
    elif len(json.dumps(variables)) > 4096:
        problem = "The environment variables exceeded the 4KB limit."
    else:
        return config
    raise AwsError("InvalidParameterValueException", problem)


def _code(call, source):
    if "ZipFile" in source:
        return source["ZipFile"]
    raise NotInBed(f"code that {call.action} takes from anywhere but ZipFile")


@SERVICE.action("CreateFunction")
def create_function(call):
    params, functions = call.params, call.cloud.store("lambda")
    code, tags = _code(call, params.pop("Code")), params.pop("Tags", {})
    if _arn(call) in functions:
        message = f"Function already exist: {params['FunctionName']}"
        raise AwsError("ResourceConflictException", message, 409)
    config = _checked(call, DEFAULTS | params | {"FunctionArn": _arn(call)})
    functions[_arn(call)] = Function(call.cloud, config, code, tags)
    return config


@SERVICE.action("UpdateFunctionConfiguration", "UpdateFunctionCode")
def update_function(call):
    function, changes = _function(call), {}
    if call.action == "UpdateFunctionCode":
        function.code = _code(call, call.params)
    else:
        changes = call.params | {"FunctionName": function.name}
    function.config = _checked(call, function.config | changes)
    function.cool()
    return function.config


@SERVICE.action("DeleteFunction")
def delete_function(call):
    call.cloud.store("lambda").pop(_function(call).arn).cool()
    return {}


@SERVICE.action("GetFunction")
def get_function(call):
    return {"Configuration": _function(call).config, "Tags": dict(_function(call).tags)}


@SERVICE.action("GetFunctionConfiguration")
def get_function_configuration(call):
    return _function(call).config


@SERVICE.action("ListFunctions")
def list_functions(call):
    functions = sorted(call.cloud.store("lambda").items())
    return {"Functions": [each.config for arn, each in functions if arn.startswith(call.arn(""))]}


@SERVICE.action("TagResource")
def tag_resource(call):
    _function(call).tags.update(call.params["Tags"])
    return {}


@SERVICE.action("AddPermission")
def add_permission(call):
    permissions, name = _function(call).permissions, call.params["StatementId"]
    if name in permissions:
        raise AwsError("ResourceConflictException", f"The statement id {name} exists.", 409)
    permissions[name] = call.params
    return {"Statement": json.dumps({"Sid": name})}


@SERVICE.action("RemovePermission")
def remove_permission(call):
    if _function(call).permissions.pop(call.params["StatementId"], None) is None:
        raise AwsError("ResourceNotFoundException", "No policy has that statement.", 404)
    return {}


@SERVICE.action("Invoke")
def invoke(call):
    function, kind = _function(call), call.params.get("InvocationType", "RequestResponse")
    try:
        event = json.loads(call.params.get("Payload") or "{}")
    except ValueError as error:
        raise AwsError("InvalidRequestContentException", f"Could not parse: {error}") from None
    if kind == "DryRun":
        return {"StatusCode": 204}
    if kind == "Event":
        function.start(event, ASYNCHRONOUS_RETRIES)
        return {"StatusCode": 202}
    run, pause = function.start(event), threading.Condition(LOCK)
    while not run.done():
        pause.wait(0.02)  # without the lock, which the function's own calls need
    if error := run.result()["error"]:
        payload = json.dumps({"errorMessage": error}).encode()
        return {"StatusCode": 200, "FunctionError": "Unhandled", "Payload": payload}
    return {"StatusCode": 200, "Payload": json.dumps(run.result()["result"]).encode()}
