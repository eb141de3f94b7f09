"""Judges calls that are signed with the keys of roles, by those roles' policies in IAM."""

import json

from moto.iam.models import iam_backends

from bed.gate.access import tag_dict
from bed.gate.errors import AwsError
from bed.gate.policy import Question, as_list

KEY_SECONDS = 6 * 3600
FREE_TO_ALL = {"sts:GetCallerIdentity", "sts:GetSessionToken"}
CODES = {
    "ec2": ("UnauthorizedOperation", 403),
    "json": ("AccessDeniedException", 400),
    "rest-json": ("AccessDeniedException", 403),
}


def _iam(account, partition):
    """None for an account that has not used IAM, whose managed policies are slow to load."""
    return iam_backends.get(account, {}).get(partition)


def find_role(account, partition, name):
    iam = _iam(account, partition)
    return iam and next((role for role in iam.roles.values() if role.name == name), None)


def _trusts(role, service):
    statements = as_list(json.loads(role.assume_role_policy_document).get("Statement", []))
    return any(
        each["Effect"] == "Allow"
        and {"sts:AssumeRole", "sts:*", "*"} & set(as_list(each.get("Action")))
        and isinstance(each.get("Principal"), dict)
        and service in as_list(each["Principal"].get("Service"))
        for each in statements
    )


def role_key(cloud, role_arn, session, service, context=None):
    """A key with which an AWS service acts in a role, or None if it may not. `context` holds
    condition keys that go with every call."""
    _, partition, _, _, account, path = role_arn.split(":", 5)
    role = find_role(account, partition, path.rpartition("/")[2])
    if role is None or not _trusts(role, service):
        return None
    key = cloud.keys.add(
        account, role=role.name, session=session, expires_in=KEY_SECONDS, partition=partition
    )
    cloud.store("judged keys")[key.access_key] = context or {}
    return key


def _document(policy):
    return next(v.document for v in policy.versions if v.version_id == policy.default_version_id)


def _refusal(role, question):
    """Why a role may not do something, in AWS's words, or None."""
    if role is None:
        return "because the role no longer exists"
    managed = map(_document, role.managed_policies.values())
    layers = [("identity-based policy", "an", [*role.policies.values(), *managed])]
    if role.permissions_boundary_arn:
        iam = _iam(role.account_id, role.partition)
        boundary = iam.managed_policies.get(role.permissions_boundary_arn)
        layers.append(("permissions boundary", "a", [_document(boundary)] if boundary else []))
    for kind, article, documents in layers:
        verdict = question.verdict(documents)
        if verdict == "Deny":
            return f"with an explicit deny in {article} {kind}"
        if verdict is None:
            return f"because no {kind} allows the {question.action} action"
    return None


def decide(role, question):
    """The decision, in the words of IAM's simulator."""
    if (reason := _refusal(role, question)) is None:
        return "allowed"
    return "explicitDeny" if "explicit deny" in reason else "implicitDeny"


def _caller_context(call, role):
    context = {
        "aws:RequestedRegion": call.region,
        "aws:PrincipalAccount": call.key.account,
        "aws:ResourceAccount": call.key.account,
        "aws:PrincipalType": "AssumedRole",
        "aws:userid": call.key.user_id,
        "aws:SecureTransport": True,
    }
    if role:
        context["aws:PrincipalArn"] = role.arn
        context |= {f"aws:PrincipalTag/{k}": v for k, v in tag_dict(role.tags).items()}
    return context


def _question(call, access, context):
    action = access.action or f"{call.service.iam_prefix}:{call.action}"
    new_tags = tag_dict(call.params.get("Tags")) if access.new_tags is None else access.new_tags
    context = context | {"aws:TagKeys": list(new_tags)}
    context |= {f"aws:RequestTag/{key}": value for key, value in new_tags.items()}
    for prefix in ("aws", action.partition(":")[0]):
        context |= {f"{prefix}:ResourceTag/{key}": value for key, value in access.tags.items()}
    return Question(action, access.resource, context | access.context)


def allows(call, access):
    """Whether the caller has a right that a service uses on its behalf, after it has answered."""
    try:
        check(call, [access])
    except AwsError:
        return False
    return True


def check(call, accesses=None):
    """Raises AWS's refusal. Users, and roles that IAM has never held, may do everything."""
    key, judged = call.key, call.cloud.store("judged keys")
    if key is None or ":assumed-role/" not in key.arn:
        return
    role = find_role(key.account, key.partition, key.arn.split("/")[1])
    if role is None and key.access_key not in judged:
        return
    context = _caller_context(call, role) | judged.setdefault(key.access_key, {})
    for access in accesses or call.service.accesses(call):
        question = _question(call, access, context)
        if question.action not in FREE_TO_ALL and (reason := _refusal(role, question)):
            message = (
                f"User: {key.arn} is not authorized to perform: {question.action} "
                f"on resource: {question.resource} {reason}"
            )
            call.cloud.denials.append(message)
            code, status = CODES.get(call.service.protocol.name, ("AccessDenied", 403))
            raise AwsError(code, message, status)
