"""Creating, changing and deleting one resource, with its events. Each function is a generator."""

import re
import traceback
import uuid

from bed.cfn import schema
from bed.cfn.resource import TYPES, Failed, Resource, steps
from bed.gate.errors import AwsError, NotInBed, Violation

GONE = re.compile(r"NotFound|NoSuch|NonExistent|DoesNotExist")
DURATION = re.compile(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?")


def _reason(resource, error):
    """As AWS words it, which leaves out the service's error code."""
    if isinstance(error, Failed):
        return str(error)
    if isinstance(error, schema.Mismatch):
        return f"Properties validation failed for resource {resource.logical_id}: [{error}]"
    if isinstance(error, Violation) or not isinstance(error, AwsError):
        told = error.message if isinstance(error, AwsError) else traceback.format_exc(-4)
        resource.cloud.violations.append(f"{resource.type} {resource.logical_id}: {told}")
        return told
    status = error.resolve("query")[1]
    code = "AccessDenied" if status == 403 else "GeneralServiceException"
    return (
        f'Resource handler returned message: "{error.message} (Service: '
        f"{(resource.service or '').title()}, Status Code: {status}, Request ID: {uuid.uuid4()}) "
        f'(SDK Attempt Count: 1)" (RequestToken: {uuid.uuid4()}, HandlerErrorCode: {code})'
    )


def _reported(resource, verb, work):
    """Returns whether the work succeeded."""
    resource.stack.report(resource, f"{verb}_IN_PROGRESS")
    try:
        yield from work
    except GeneratorExit:
        if resource.status.endswith("_IN_PROGRESS") and not resource.cloud.closed:
            noun = {"CREATE": "creation", "UPDATE": "update", "DELETE": "deletion"}[verb]
            resource.stack.report(resource, f"{verb}_FAILED", f"Resource {noun} cancelled")
        raise
    except Exception as error:
        resource.stack.report(resource, f"{verb}_FAILED", _reason(resource, error))
        return False
    resource.stack.report(resource, f"{verb}_COMPLETE")
    return True


def properties_of(scope, definition):
    return schema.typed(definition["Type"], scope.value(definition.get("Properties", {})))


def new_resource(stack, name, definition):
    return TYPES.get(schema.canonical(definition["Type"]), Resource)(stack, name, definition, {})


def await_signals(resource, count, seconds):
    def enough():
        for sender, status in resource.signals.items():
            if status != "SUCCESS":
                raise Failed(f"Received FAILURE signal with UniqueId {sender}")
        return len(resource.signals) >= count

    late = f"Failed to receive {count} resource signal(s) within the specified duration"
    yield from resource.until(enough, seconds * resource.cloud.settings.stack_timeouts, late)


def _creation(resource, scope):
    if type(resource) is Resource:
        raise NotInBed(f"the resource type {resource.type}")
    resource.properties = properties_of(scope, resource.definition)
    resource.metadata = scope.value(resource.definition.get("Metadata", {}))
    yield from steps(resource.create())
    policy = scope.value(resource.definition.get("CreationPolicy", {})).get("ResourceSignal")
    if policy is not None:
        parts = DURATION.fullmatch(policy.get("Timeout", "PT5M")).groups("0")
        seconds = sum(int(part) * unit for part, unit in zip(parts, (3600, 60, 1), strict=True))
        yield from await_signals(resource, int(policy.get("Count", 1)), seconds)


def create(resource, scope, verb="CREATE"):
    return (yield from _reported(resource, verb, _creation(resource, scope)))


def _change(resource, properties, metadata):
    old, resource.properties, resource.metadata = resource.properties, properties, metadata
    if old != properties:
        yield from steps(resource.update(old))


def update(resource, properties, metadata):
    return (yield from _reported(resource, "UPDATE", _change(resource, properties, metadata)))


def fail(resource, error):
    resource.stack.report(resource, "UPDATE_FAILED", _reason(resource, error))


def _deletion(resource):
    try:
        yield from steps(resource.delete() if resource.id and not resource.foreign else None)
    except AwsError as error:
        if not GONE.search(error.code):
            raise


def delete(resource, keep):
    if keep and resource.id:
        resource.stack.report(resource, "DELETE_SKIPPED")
        return True
    return (yield from _reported(resource, "DELETE", _deletion(resource)))
