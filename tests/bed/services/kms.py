"""KMS: moto's keys, the one that AWS manages for an account's disks, and who may use them."""

import json

from moto.core.exceptions import JsonRESTError
from moto.kms.models import kms_backends

from bed.gate import authorization
from bed.gate.access import Access
from bed.gate.policy import Question, as_list
from bed.gate.service import Service

SERVICE = Service("kms")
EBS_KEY = "00000000-0000-4000-8000-000000000eb5"
SCALING_ROLE = "role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"
DISK_OPERATIONS = ("CreateGrant", "Decrypt", "GenerateDataKeyWithoutPlaintext", "ReEncryptTo")


def is_aws_key(name):
    return name.endswith((EBS_KEY, "alias/aws/ebs"))


@SERVICE.action("DescribeKey")
def describe_key(call):
    if not is_aws_key(call.params["KeyId"]):
        return call.moto()
    facts = {"KeyId": EBS_KEY, "Arn": call.arn(f"key/{EBS_KEY}"), "KeyManager": "AWS"}
    facts |= {"Enabled": True, "Description": "Default key that protects my EBS volumes"}
    return {"KeyMetadata": facts | {"KeyState": "Enabled", "KeySpec": "SYMMETRIC_DEFAULT"}}


def _find(call, name):
    owner = name.split(":")[4] if name.startswith("arn:") else call.key.account
    backend = kms_backends[owner][call.region]
    try:
        key = backend.describe_key(name)
    except (KeyError, JsonRESTError):
        return None, []
    return key, list(key.aliases)


def _principal(call):
    """A group launches in its service-linked role."""
    key = call.key
    if key.access_key == "autoscaling":
        return f"arn:{key.partition}:iam::{key.account}:{SCALING_ROLE}"
    if ":assumed-role/" not in key.arn:
        return key.arn
    role = authorization.find_role(key.account, key.partition, key.arn.split("/")[1])
    return role.arn if role else key.arn


def _key_policy_verdict(key, question, principals):
    def names_one(statement):
        named = statement.get("Principal", {})
        return principals & set(as_list(named if named == "*" else named.get("AWS", [])))

    policy = json.loads(key.policy)
    statements = list(filter(names_one, as_list(policy["Statement"])))
    return question.verdict([policy | {"Statement": statements}])


def serves_disks(call, name):
    """Whether EC2 can use a key for the caller. The key's policy or a grant must name the caller,
    or the policy must name the account, whose IAM policies then decide. Auto Scaling's has none."""
    if is_aws_key(name):
        return True
    key, aliases = _find(call, name)
    if key is None or not key.enabled:
        return False
    who, account = _principal(call), call.key.account
    root = f"arn:{call.key.partition}:iam::{account}:root"
    context = {
        "kms:ViaService": f"ec2.{call.region}.amazonaws.com",
        "kms:CallerAccount": account,
        "kms:GrantIsForAWSResource": True,
        "kms:ResourceAliases": aliases,
    }
    granted = {
        operation
        for grant in key.grants.values()
        if grant.grantee_principal == who
        for operation in grant.operations
    }

    def allowed(operation):
        question = Question(f"kms:{operation}", key.arn, context)
        if direct := _key_policy_verdict(key, question, {who, "*"}):
            return direct == "Allow"
        return operation in granted or (
            _key_policy_verdict(key, question, {root, account}) == "Allow"
            and not who.endswith(SCALING_ROLE)
            and authorization.allows(call, Access(key.arn, question.action, {}, {}, context))
        )

    return all(map(allowed, DISK_OPERATIONS))
