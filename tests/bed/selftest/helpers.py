"""Shorthands that the bed's own tests share."""

import contextlib
import http.client
import json

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import ClientError

from bed import layout

UBUNTU = "/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id"
GPU = "/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id"
AMAZON_LINUX = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
SPOT = {"MarketType": "spot"}
PERSISTENT = SPOT | {
    "SpotOptions": {"SpotInstanceType": "persistent", "InstanceInterruptionBehavior": "stop"}
}


@contextlib.contextmanager
def refused(code, status=None, saying=""):
    with pytest.raises(ClientError) as caught:
        yield
    reply = caught.value.response
    assert reply["Error"]["Code"] == code, reply["Error"]
    assert saying in reply["Error"]["Message"]
    assert status in (None, reply["ResponseMetadata"]["HTTPStatusCode"])


def run(ec2, count=1, image=UBUNTU, **params):
    defaults = {"ImageId": f"resolve:ssm:{image}", "InstanceType": "m5.large"}
    return ec2.run_instances(**defaults | {"MinCount": count, "MaxCount": count} | params)


def launch(ec2, count=1, image=UBUNTU, **params):
    return [each["InstanceId"] for each in run(ec2, count, image, **params)["Instances"]]


def make_group(ec2, name="group", **params):
    return ec2.create_security_group(GroupName=name, Description="test", **params)["GroupId"]


def tcp(port, source):
    ports = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port}
    if source.startswith("sg-"):
        return ports | {"UserIdGroupPairs": [{"GroupId": source}]}
    if ":" in source:
        return ports | {"Ipv6Ranges": [{"CidrIpv6": source}]}
    return ports | {"IpRanges": [{"CidrIp": source}]}


def allow(ec2, group, *permissions):
    return ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=permissions)


def tagged(kind, **tags):
    return {"ResourceType": kind, "Tags": [{"Key": k, "Value": v} for k, v in tags.items()]}


def listed(ec2, **filters):
    """The ids of the instances that match; an underscore in a name stands for a hyphen."""
    given = [{"Name": name.replace("_", "-"), "Values": [v]} for name, v in filters.items()]
    pages = ec2.get_paginator("describe_instances").paginate(Filters=given)
    return set(pages.search("Reservations[].Instances[].InstanceId"))


def post(service, body, headers=FORM, tamper=None):
    """Signs and sends a request that boto3 would not; returns the status and the text."""
    request = AWSRequest("POST", layout.GATE_URL + "/", dict(headers), body.encode())
    credentials = Credentials(layout.ACCESS_KEY, layout.SECRET_KEY)
    SigV4Auth(credentials, service, layout.REGION).add_auth(request)
    if tamper:
        tamper(request)
    with contextlib.closing(http.client.HTTPConnection(*layout.GATE)) as connection:
        connection.request("POST", "/", request.data, dict(request.headers))
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def make_role(bed, name, *statements):
    """Makes a role for EC2 and its instance profile, and returns a key of that role."""

    def policy(*given):
        allowing = [{"Effect": "Allow"} | each for each in given]
        return json.dumps({"Version": "2012-10-17", "Statement": allowing})

    iam = bed.client("iam")
    trust = policy({"Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}})
    iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)
    iam.put_role_policy(RoleName=name, PolicyName="own", PolicyDocument=policy(*statements))
    iam.create_instance_profile(InstanceProfileName=name)
    iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=name)
    return bed.add_key(role=name)
