"""The bed's CloudFormation makes real resources, and refuses and fails as AWS does."""

import json
import urllib.request

import pytest

from bed.api import wait_until
from bed.selftest.helpers import UBUNTU, make_group, refused

NETWORK = f"""
Parameters:
  Image: {{Type: 'AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>', Default: {UBUNTU}}}
  Range: {{Type: String, Default: 10.9.0.0/24}}
Resources:
  Vpc: {{Type: AWS::EC2::VPC, Properties: {{CidrBlock: 10.9.0.0/16, EnableDnsHostnames: 'true'}}}}
  Subnet:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: !Ref Range
      AvailabilityZone: !Select [0, !GetAZs '']
  Gateway: {{Type: AWS::EC2::InternetGateway}}
  Attachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: {{VpcId: !Ref Vpc, InternetGatewayId: !Ref Gateway}}
  Table: {{Type: AWS::EC2::RouteTable, Properties: {{VpcId: !Ref Vpc}}}}
  Address: {{Type: AWS::EC2::EIP}}
  Nat:
    Type: AWS::EC2::NatGateway
    DependsOn: Attachment
    Properties: {{SubnetId: !Ref Subnet, AllocationId: !GetAtt Address.AllocationId}}
  Route:
    Type: AWS::EC2::Route
    Properties:
      RouteTableId: !Ref Table
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: !Ref Nat
  Link:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {{RouteTableId: !Ref Table, SubnetId: !Ref Subnet}}
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: test
      VpcId: !Ref Vpc
      SecurityGroupIngress: [{{IpProtocol: tcp, FromPort: '22', ToPort: 22, CidrIp: 10.0.0.0/8}}]
  Among:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: {{GroupId: !Ref Group, IpProtocol: -1, SourceSecurityGroupId: !Ref Group}}
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
          - {{Effect: Allow, Action: 'sts:AssumeRole', Principal: {{Service: ec2.amazonaws.com}}}}
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: 2012-10-17
            Statement: [{{Effect: Allow, Action: 'ec2:DescribeInstances', Resource: '*'}}]
  Profile: {{Type: AWS::IAM::InstanceProfile, Properties: {{Roles: [!Ref Role]}}}}
  Placement: {{Type: AWS::EC2::PlacementGroup, Properties: {{Strategy: cluster}}}}
  Key: {{Type: AWS::EC2::KeyPair, Properties: {{KeyName: made, KeyType: ed25519}}}}
  Launch:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: !Ref Image
        InstanceType: m5.large
        KeyName: !Ref Key
        IamInstanceProfile: {{Name: !Ref Profile}}
        NetworkInterfaces: [{{DeviceIndex: 0, SubnetId: !Ref Subnet, Groups: [!Ref Group]}}]
  Node:
    Type: AWS::EC2::Instance
    Properties:
      LaunchTemplate: {{LaunchTemplateId: !Ref Launch, Version: !GetAtt Launch.LatestVersionNumber}}
Outputs:
  Node: {{Value: !Sub '${{Node}} at ${{Node.PrivateIp}} in ${{Subnet.AvailabilityZone}}'}}
"""


@pytest.fixture
def cfn(user):
    return user("cloudformation")


def settled(cfn, stack):
    def described():
        (found,) = cfn.describe_stacks(StackName=stack)["Stacks"]
        return not found["StackStatus"].endswith("_IN_PROGRESS") and found

    return wait_until(described, "the stack to settle", 90)


def start(cfn, template, **params):
    body = template if isinstance(template, str) else json.dumps({"Resources": template})
    params = {"Capabilities": ["CAPABILITY_IAM"]} | params
    return cfn.create_stack(StackName="test", TemplateBody=body, **params)["StackId"]


def failures(cfn, stack):
    pages = cfn.get_paginator("describe_stack_events").paginate(StackName=stack)
    events = list(pages.search("StackEvents[?ResourceStatusReason]"))[::-1]
    return [each["ResourceStatusReason"] for each in events if "FAILED" in each["ResourceStatus"]]


def parameter(value, **more):
    return {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": value} | more}


def test_a_stack_makes_its_resources_and_a_stray_group_blocks_its_deletion(bed, cfn):
    stack = start(cfn, NETWORK, Tags=[{"Key": "team", "Value": "vision"}])
    described = settled(cfn, stack)
    assert described["StackStatus"] == "CREATE_COMPLETE", failures(cfn, stack)
    (node,) = bed.instances()
    place = f"{node['InstanceId']} at {node['PrivateIpAddress']} in us-east-1a"
    assert described["Outputs"][0]["OutputValue"] == place
    assert {"Key": "team", "Value": "vision"} in node["Tags"]

    stray = make_group(bed.client("ec2"), VpcId=node["VpcId"])
    cfn.delete_stack(StackName=stack)
    assert settled(cfn, stack)["StackStatusReason"].endswith("failed to delete: [Vpc].")
    bed.client("ec2").delete_security_group(GroupId=stray)
    cfn.delete_stack(StackName=stack)
    assert settled(cfn, stack)["StackStatus"] == "DELETE_COMPLETE"
    assert bed.inventory() == {}
    with refused("ValidationError", saying="does not exist"):
        cfn.describe_stacks(StackName="test")


def test_a_failure_rolls_back_and_its_event_has_no_error_code(bed, cfn):
    bed.inject("RunInstances", error="InsufficientInstanceCapacity")
    stack = start(cfn, NETWORK)
    assert settled(cfn, stack)["StackStatus"] == "ROLLBACK_COMPLETE"
    cause = failures(cfn, stack)[0]
    assert "sufficient m5.large capacity" in cause
    assert "InsufficientInstanceCapacity" not in cause
    assert list(bed.inventory()) == [stack]


def test_what_aws_refuses_at_once(cfn):
    with refused("InsufficientCapabilitiesException", saying="CAPABILITY_IAM"):
        start(cfn, NETWORK, Capabilities=[])
    for template, saying in [
        ({"a-b": parameter("x")}, "non alphanumeric"),
        ({"A": parameter({"Ref": "B"})}, "Unresolved resource dependencies [B]"),
        ({"A": parameter({"Ref": "B"}), "B": parameter({"Ref": "A"})}, "Circular"),
        ({"A": {"Type": "AWS::No::Such"}}, "Unrecognized resource types"),
        ({"A": parameter("x" * 52_000)}, "51200"),
    ]:
        with refused("ValidationError", saying=saying):
            start(cfn, template)


def test_a_change_set_tells_replacement_and_a_failed_update_is_undone(bed, cfn):
    def resources(name, value):
        first = parameter(value, Name=name) | {"UpdateReplacePolicy": "Retain"}
        return {"A": first, "B": parameter({"Ref": "A"}, Name="b")}

    def plan(wanted):
        body = json.dumps({"Resources": wanted})
        made = cfn.create_change_set(StackName="test", ChangeSetName="next", TemplateBody=body)

        def described():
            found = cfn.describe_change_set(ChangeSetName=made["Id"])
            return found["Status"] != "CREATE_PENDING" and found

        return wait_until(described, "the change set")

    def values():
        found = bed.client("ssm").get_parameters(Names=["a", "b", "c", "d"])["Parameters"]
        return {each["Name"]: each["Value"] for each in found}

    stack = start(cfn, resources("a", "1"))
    settled(cfn, stack)
    empty = plan(resources("a", "1"))
    assert (empty["Status"], "didn't contain changes" in empty["StatusReason"]) == ("FAILED", True)
    cfn.delete_change_set(ChangeSetName=empty["ChangeSetId"])

    change = plan(resources("c", "2"))
    assert [each["ResourceChange"]["Replacement"] for each in change["Changes"]] == [
        "True",
        "False",
    ]
    cfn.execute_change_set(ChangeSetName=change["ChangeSetId"])
    assert settled(cfn, stack)["StackStatus"] == "UPDATE_COMPLETE"
    assert values() == {"a": "1", "b": "c", "c": "2"}

    clash = {"C": parameter("taken", Name="a") | {"DependsOn": "B"}}
    cfn.execute_change_set(ChangeSetName=plan(resources("d", "3") | clash)["ChangeSetId"])
    assert settled(cfn, stack)["StackStatus"] == "UPDATE_ROLLBACK_COMPLETE"
    assert values() == {"a": "1", "b": "c", "c": "2"}


@pytest.mark.parametrize("status", ["SUCCESS", "FAILURE"])
def test_a_wait_condition_ends_as_it_is_told(bed, cfn, status):
    wait = {"Handle": {"Ref": "Handle"}, "Timeout": "600"}
    stack = start(
        cfn,
        {
            "Handle": {"Type": "AWS::CloudFormation::WaitConditionHandle"},
            "Wait": {"Type": "AWS::CloudFormation::WaitCondition", "Properties": wait},
        },
    )

    def address():
        found = cfn.describe_stack_resources(StackName=stack)["StackResources"]
        return len(found) == 2 and found[0]["PhysicalResourceId"]

    url = bed.endpoint_url + "/" + wait_until(address, "the handle").split("/", 3)[3]
    signal = json.dumps({"Status": status, "UniqueId": "1", "Reason": "no disk", "Data": ""})
    urllib.request.urlopen(urllib.request.Request(url, signal.encode(), method="PUT")).close()
    settled(cfn, stack)
    told = ["WaitCondition received failed message: 'no disk'"] if status == "FAILURE" else []
    assert failures(cfn, stack) == told
