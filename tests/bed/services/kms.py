"""KMS: moto's keys, and the one that AWS manages for an account's disks."""

from bed.gate.service import Service

SERVICE = Service("kms")
EBS_KEY = "00000000-0000-4000-8000-000000000eb5"


@SERVICE.action("DescribeKey")
def describe_key(call):
    if not call.params["KeyId"].endswith((EBS_KEY, "alias/aws/ebs")):
        return call.moto()
    facts = {"KeyId": EBS_KEY, "Arn": call.arn(f"key/{EBS_KEY}"), "KeyManager": "AWS"}
    facts |= {"Enabled": True, "Description": "Default key that protects my EBS volumes"}
    return {"KeyMetadata": facts | {"KeyState": "Enabled", "KeySpec": "SYMMETRIC_DEFAULT"}}
