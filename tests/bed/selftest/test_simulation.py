"""IAM's simulator, and the keys of disks."""

import json


def test_the_simulator_judges_a_role_as_the_gate_does(bed):
    iam = bed.client("iam")
    allow = {"Effect": "Allow", "Action": "ec2:S*", "Resource": "*"}
    deny = {"Effect": "Deny", "Action": "ec2:StopInstances", "Resource": "*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [allow, deny]})
    arn = iam.create_role(RoleName="some", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    iam.put_role_policy(RoleName="some", PolicyName="all", PolicyDocument=policy)
    actions = ["ec2:StartInstances", "ec2:StopInstances", "ec2:RunInstances"]
    found = iam.simulate_principal_policy(PolicySourceArn=arn, ActionNames=actions)
    decisions = [each["EvalDecision"] for each in found["EvaluationResults"]]
    assert decisions == ["allowed", "explicitDeny", "implicitDeny"]


def test_the_default_key_of_disks_is_managed_by_aws(bed):
    key = bed.client("ec2").get_ebs_default_kms_key_id()["KmsKeyId"]
    assert bed.client("kms").describe_key(KeyId=key)["KeyMetadata"]["KeyManager"] == "AWS"
