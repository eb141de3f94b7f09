"""IAM: moto's roles, instance profiles and policies, behind the gate's checks."""

from moto.iam.models import AWSManagedPolicy, iam_backends

from bed.gate import authorization, backend
from bed.gate.access import Access, tag_dict
from bed.gate.errors import AwsError, NotInBed
from bed.gate.policy import Question
from bed.gate.service import Service

SERVICE = Service("iam")


def _role(call, action=None):
    name = call.params["RoleName"]
    role = authorization.find_role(call.key.account, call.key.partition, name)
    arn = role.arn if role else call.arn(f"role{call.params.get('Path', '/')}{name}", region="")
    context = {
        "iam:PermissionsBoundary": call.params.get("PermissionsBoundary")
        or (role and role.permissions_boundary_arn),
        "iam:PolicyARN": call.params.get("PolicyArn"),
    }
    return Access(arn, action, tag_dict(role and role.tags), context=context)


@SERVICE.access()
def named_resource(call):
    params = call.params
    if name := params.get("InstanceProfileName"):
        profile = iam_backends[call.key.account][call.key.partition].instance_profiles.get(name)
        new = call.arn(f"instance-profile{params.get('Path', '/')}{name}", region="")
        yield Access(profile.arn if profile else new)
        if call.action == "AddRoleToInstanceProfile":
            yield _role(call, "iam:PassRole")
    elif "RoleName" in params:
        yield _role(call)
    else:
        yield Access(params.get("PolicyArn", "*"))


@SERVICE.action("RemoveRoleFromInstanceProfile")
def remove_role(call):
    """moto crashes on a role that the profile does not hold."""
    name, role = call.params["InstanceProfileName"], call.params["RoleName"]
    profile = iam_backends[call.key.account][call.key.partition].instance_profiles.get(name)
    if profile and role not in [each.name for each in profile.roles]:
        raise AwsError("NoSuchEntity", f"The role with name {role} cannot be found.", 404)
    return call.moto()


@SERVICE.action("SimulatePrincipalPolicy")
def simulate(call):
    """Judges as the gate would: users, and roles that IAM does not hold, may do everything."""
    params, source = call.params, call.params["PolicySourceArn"]
    resource, *others = params.get("ResourceArns", ["*"])
    if others:
        raise NotInBed("simulating several resources")
    if not source.split(":", 5)[-1].startswith(("user/", "group/", "role/")):
        message = f"Invalid Entity Arn: {source} does not clearly define entity type and name."
        raise AwsError("InvalidInput", message)
    name = source.rpartition("/")[2] if ":role/" in source else None
    role = authorization.find_role(call.key.account, call.key.partition, name)
    context = {e["ContextKeyName"]: e["ContextKeyValues"] for e in params.get("ContextEntries", [])}

    def result(action):
        question = Question(action, resource, context)
        decision = authorization.decide(role, question) if role else "allowed"
        about = {"EvalActionName": action, "EvalResourceName": resource}
        return about | {"EvalDecision": decision, "MissingContextValues": []}

    return {"EvaluationResults": [result(action) for action in params["ActionNames"]]}


@SERVICE.inventory
def identities(_cloud):
    """Service-linked roles are AWS's own."""
    found = {}
    for account, _, iam in backend.existing(iam_backends):
        roles = [r for r in iam.roles.values() if not r.path.startswith("/aws-service-role/")]
        policies = [p for p in iam.managed_policies.values() if not isinstance(p, AWSManagedPolicy)]
        things = [("role", each, each.tags) for each in roles]
        things += [("instance-profile", e, e.tags) for e in iam.instance_profiles.values()]
        things += [("policy", each, each.get_tags()) for each in policies]
        for kind, each, tags in things:
            place = {"region": None, "account": account}
            found[each.arn] = {"kind": kind, **place, "name": each.name, "tags": tag_dict(tags)}
    return found
