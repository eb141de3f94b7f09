"""Early validation: what CloudFormation refuses before it has touched any resource.

The operation's own reason names neither resource nor cause. Only DescribeEvents does.
"""

import uuid

from bed.cfn import schema
from bed.gate.errors import AwsError

CHECKS = {
    "NAME_CONFLICT_VALIDATION": "AWS::EarlyValidation::ResourceExistenceCheck",
    "PROPERTY_VALIDATION": "AWS::EarlyValidation::PropertyValidation",
}
# For a type: the property that names it, and the call that finds one of that name.
LOOK_UPS = {
    "AWS::DynamoDB::Table": ("TableName", "dynamodb", "DescribeTable", "TableName"),
    "AWS::IAM::Role": ("RoleName", "iam", "GetRole", "RoleName"),
    "AWS::S3::Bucket": ("BucketName", "s3", "HeadBucket", "Bucket"),
    "AWS::SQS::Queue": ("QueueName", "sqs", "GetQueueUrl", "QueueName"),
}


def _error(stack, name, kind, check, reason, path):
    return {
        "EventId": str(uuid.uuid4()),
        "StackId": stack.id,
        "EventType": "VALIDATION_ERROR",
        "Timestamp": stack.now(),
        "LogicalResourceId": name,
        "ResourceType": kind,
        "ValidationName": check,
        "ValidationStatus": "FAILED",
        "ValidationFailureMode": "FAIL",
        "ValidationStatusReason": reason,
        "ValidationPath": f"/Resources/{name}{path}",
    }


def property_errors(stack, version):
    return [
        _error(
            stack,
            name,
            each["Type"],
            "PROPERTY_VALIDATION",
            f"Unsupported property [{member}]",
            f"/Properties/{member}",
        )
        for name, each in stack.scope(version).present("Resources").items()
        for member in schema.unsupported(each["Type"], each.get("Properties", {}))
    ]


def name_conflicts(stack, version):
    """Of the resources that a change set would add, those whose literal name is taken."""
    for name, each in stack.scope(version).present("Resources").items():
        kind = each["Type"]
        if name in stack.resources or kind not in LOOK_UPS:
            continue
        member, service, action, parameter = LOOK_UPS[kind]
        wanted = each.get("Properties", {}).get(member)
        if not isinstance(wanted, str):
            continue
        try:
            stack.call(service, action, **{parameter: wanted})
        except AwsError:
            continue
        reason = f"Resource of type '{kind}' with identifier '{wanted}' already exists."
        yield _error(stack, name, kind, "NAME_CONFLICT_VALIDATION", reason, "")


def change_set_reason(errors):
    checks = ", ".join(sorted({CHECKS[each["ValidationName"]] for each in errors}))
    return (
        f"The following hook(s)/validation failed: [{checks}]. To troubleshoot Early Validation "
        "errors, use the DescribeEvents API for detailed failure information."
    )


def stack_reason(errors):
    return (
        f"Validation failed with {len(errors)} error(s). Call DescribeEvents to retrieve the full "
        "list of issues with resource and property details, resolve each error, then retry the "
        "operation."
    )
