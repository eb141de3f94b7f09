"""IAM's judgement of calls that are made in a role, and its part of the inventory."""

import json

import pytest

from bed.gate.policy import Question
from bed.selftest.helpers import launch, make_role, refused, tagged

ALL = {"Action": "*", "Resource": "*"}
CONTEXT = {"aws:userid": "me", "aws:TagKeys": ["a", "b"], "s3:max-keys": 5}


@pytest.mark.parametrize(
    ("statement", "allowed"),
    [
        ({"Action": "S3:get*", "Resource": "arn:aws:s3:::data/*"}, True),
        ({"Action": "s3:GetObject", "Resource": "arn:aws:s3:::data"}, False),
        ({"Action": "s3:GetObject", "Resource": "arn:aws:s3:::DATA/*"}, False),
        ({"NotAction": "s3:*", "Resource": "*"}, False),
        ({"Action": "*", "NotResource": "arn:aws:s3:::other/*"}, True),
        ({"Action": "*", "Resource": "arn:aws:s3:::data/${aws:userid}/?"}, True),
        ({"Action": "*", "Resource": "arn:aws:s3:::data/${aws:username}*"}, False),
        ({"Action": "*", "Resource": "arn:aws:s3:::data/me/${*}"}, False),
        (ALL | {"Condition": {"StringEquals": {"aws:UserId": ["you", "me"]}}}, True),
        (ALL | {"Condition": {"StringEquals": {"aws:userid": "m*"}}}, False),
        (ALL | {"Condition": {"StringNotLike": {"aws:userid": "m*"}}}, False),
        (ALL | {"Condition": {"StringEquals": {"absent": "x"}}}, False),
        (ALL | {"Condition": {"StringNotEquals": {"absent": "x"}}}, True),
        (ALL | {"Condition": {"StringEqualsIfExists": {"absent": "x"}}}, True),
        (ALL | {"Condition": {"Null": {"absent": False}}}, False),
        (ALL | {"Condition": {"NumericLessThan": {"s3:max-keys": 6}}}, True),
        (ALL | {"Condition": {"ForAllValues:StringEquals": {"aws:TagKeys": "a"}}}, False),
        (ALL | {"Condition": {"ForAnyValue:StringEquals": {"aws:TagKeys": "a"}}}, True),
    ],
)
def test_the_policy_language(statement, allowed):
    document = {"Version": "2012-10-17", "Statement": {"Effect": "Allow"} | statement}
    verdict = Question("s3:GetObject", "arn:aws:s3:::data/me/x", CONTEXT).verdict([document])
    assert verdict == ("Allow" if allowed else None)


def test_managed_policies_denials_and_boundaries(bed):
    iam = bed.client("iam")
    deny = {"Effect": "Deny", "Action": "ssm:*", "Resource": "arn:aws:ssm:*:*:parameter/secret"}
    key = make_role(bed, "worker", deny)
    ssm = bed.client("ssm", key=key)

    def put(name):
        ssm.put_parameter(Name=name, Value="x", Type="String", Overwrite=True)

    with refused("AccessDeniedException", saying="no identity-based policy allows"):
        put("/a")
    full = "arn:aws:iam::aws:policy/AmazonSSMFullAccess"
    iam.attach_role_policy(RoleName="worker", PolicyArn=full)
    put("/a")
    with refused("AccessDeniedException", saying="explicit deny"):
        put("/secret")
    only_s3 = {"Effect": "Allow", "Action": "s3:*", "Resource": "*"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [only_s3]})
    limit = iam.create_policy(PolicyName="limit", PolicyDocument=document)["Policy"]["Arn"]
    iam.put_role_permissions_boundary(RoleName="worker", PermissionsBoundary=limit)
    with refused("AccessDeniedException", saying="no permissions boundary allows"):
        put("/a")
    assert len(bed.denials()) == 3
    kinds = sorted(each["kind"] for each in bed.inventory().values())
    assert kinds == ["instance-profile", "parameter", "policy", "role"]


def test_ec2_goes_by_tags_and_a_launch_must_pass_its_role(bed, ec2):
    ours = {"StringEquals": {"aws:ResourceTag/team": "a"}}
    key = make_role(
        bed,
        "head",
        {"Action": "ec2:TerminateInstances", "Resource": "*", "Condition": ours},
        {"Action": "ec2:RunInstances", "Resource": "*"},
    )
    head = bed.client("ec2", key=key)
    head.terminate_instances(
        InstanceIds=launch(ec2, TagSpecifications=[tagged("instance", team="a")])
    )
    with refused("UnauthorizedOperation", 403, "ec2:TerminateInstances"):
        head.terminate_instances(InstanceIds=launch(head))
    with refused("UnauthorizedOperation", saying="ec2:CreateTags"):
        launch(head, TagSpecifications=[tagged("instance", team="a")])
    with refused("UnauthorizedOperation", saying="iam:PassRole"):
        launch(head, IamInstanceProfile={"Name": "head"})
