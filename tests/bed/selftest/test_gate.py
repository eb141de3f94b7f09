"""Signatures, keys, the model check, paging and the log."""

import json
from dataclasses import replace

import pytest

from bed.selftest.helpers import FORM, GPU, UBUNTU, launch, post, refused

EC2 = "Version=2016-11-15&Action="
SSM = {"Content-Type": "application/x-amz-json-1.1", "X-Amz-Target": "AmazonSSM.GetParameter"}


def test_wire_names_are_decoded_into_the_log(bed):
    body = "DescribeInstances&Filter.1.Name=tag%3Aa&Filter.1.Value.1=x%20y&MaxResults=5"
    assert post("ec2", EC2 + body)[0] == 200
    (line,) = bed.requests()
    assert (line.service, line.region, line.status) == ("ec2", "us-east-1", 200)
    assert line.params == {"Filters": [{"Name": "tag:a", "Values": ["x y"]}], "MaxResults": 5}


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("DescribeInstances&Filters.1.Name=x", "UnknownParameter"),
        ("DescribeInstances&InstanceId.0=i-12345678", "UnknownParameter"),
        ("DescribeInstances&InstanceId.member.1=i-12345678", "UnknownParameter"),
        ("DescribeInstances&InstanceId=i-12345678", "InvalidParameterValue"),
        ("DescribeInstances&MaxResults=many", "InvalidParameterValue"),
        ("DescribeInstances&MaxResults=4", "InvalidParameterValue"),
        ("DescribeInstances&MaxResults=5&InstanceId.1=i-12345678", "InvalidParameterCombination"),
        ("DescribeInstances&DryRun=1", "InvalidParameterValue"),
        ("DescribeInstances&DryRun=true&DryRun=true", "InvalidParameterValue"),
        ("DescribeInstances&Filter.1.Name=a b", "InvalidParameterValue"),
        ("DescribeInstances&Filter.1.Name=colour&Filter.1.Value.1=x", "InvalidParameterValue"),
        ("CreateSecurityGroup&GroupName=a&Description=b", "UnknownParameter"),
        ("CreateSecurityGroup&GroupName=a", "MissingParameter"),
        ("ImportKeyPair&KeyName=a&PublicKeyMaterial=not+base64", "InvalidParameterValue"),
        (
            "RunInstances&MinCount=1&MaxCount=1&MetadataOptions.HttpTokens=2",
            "InvalidParameterValue",
        ),
        ("MakeCoffee", "InvalidAction"),
        ("DescribeVerifiedAccessGroups", "NotImplementedInTestBed"),
    ],
)
def test_what_the_model_forbids_is_a_violation(bed, body, code):
    status, text = post("ec2", EC2 + body)
    assert (status, f"<Code>{code}</Code>" in text) == (400, True), text
    assert len(bed.take_violations()) == 1


@pytest.mark.parametrize(
    ("service", "body", "headers"),
    [
        ("ec2", "Version=2011-06-15&Action=DescribeVpcs", FORM),
        ("ec2", EC2 + "DescribeVpcs", {"Content-Type": "text/plain"}),
        ("sts", "Version=2011-06-15&Action=GetCallerIdentity&Extra=1", FORM),
        ("sns", "Version=2010-03-31&Action=ListTopics", FORM),
        ("ssm", "", SSM),
        ("ssm", "{}", SSM),
        ("ssm", '{"Name": "a", "name": "a"}', SSM),
        ("ssm", '{"Name": "a", "WithDecryption": "true"}', SSM),
        ("ssm", '{"Name": "a"}', SSM | {"Content-Type": "application/json"}),
    ],
)
def test_other_malformed_requests_are_violations(bed, service, body, headers):
    assert post(service, body, headers)[0] == 400
    assert len(bed.take_violations()) == 1


@pytest.mark.parametrize(
    "tamper",
    [
        lambda request: setattr(request, "data", request.data + b"&DryRun=false"),
        lambda request: request.headers.replace_header("Content-Type", FORM["Content-Type"] + ";"),
        lambda request: request.headers.add_header("X-Amz-Security-Token", "unsigned"),
        lambda request: request.headers.replace_header("Authorization", "AWS4-HMAC-SHA256 x"),
        lambda request: request.headers.__delitem__("Authorization"),
    ],
)
def test_a_bad_signature_is_a_violation(bed, tamper):
    assert post("ec2", EC2 + "DescribeVpcs", tamper=tamper)[0] in (400, 401, 403)
    assert len(bed.take_violations()) == 1


def test_keys_that_are_unknown_expired_or_lack_their_token(bed):
    key = bed.add_key(role="worker")
    assert bed.client("sts", key=key).get_caller_identity()["Arn"].endswith("role/worker/session")
    with refused("AuthFailure", 401):
        bed.client("ec2", key=replace(key, access_key="AKIAUNKNOWN")).describe_vpcs()
    with refused("InvalidClientTokenId", 403):
        bed.client("sts", key=replace(key, token=None)).get_caller_identity()
    bed.expire_key(key.access_key)
    with refused("RequestExpired", 400):
        bed.client("ec2", key=key).describe_vpcs()
    with refused("ExpiredTokenException", 400):
        bed.client("ssm", key=key).get_parameter(Name=UBUNTU)


def test_a_skewed_clock_is_refused(bed, ec2):
    bed.configure(clock_offset=900)
    with refused("RequestExpired"):
        ec2.describe_vpcs()


def test_an_assumed_role_works_in_its_own_account(bed, user, ec2):
    launch(ec2)
    arn = "arn:aws:iam::210987654321:role/other"
    given = user("sts").assume_role(RoleArn=arn, RoleSessionName="test")["Credentials"]
    secrets = {"secret_key": given["SecretAccessKey"], "token": given["SessionToken"]}
    key = replace(bed.add_key(), access_key=given["AccessKeyId"], **secrets)
    assert bed.client("sts", key=key).get_caller_identity()["Account"] == "210987654321"
    assert bed.client("ec2", key=key).describe_instances()["Reservations"] == []
    with refused("ValidationError", saying="RoleSessionName"):
        user("sts").assume_role(RoleArn=arn, RoleSessionName="a b")
    unsigned = user("sts").assume_role_with_web_identity(
        RoleArn=arn, RoleSessionName="test", WebIdentityToken="token"
    )
    assert unsigned["AssumedRoleUser"]["Arn"].endswith(":assumed-role/other/test")


def test_some_regions_need_an_opt_in(bed, user, ec2):
    assert len(ec2.describe_regions()["Regions"]) == 17
    everything = ec2.describe_regions(AllRegions=True)["Regions"]
    assert {r["RegionName"]: r["OptInStatus"] for r in everything}["af-south-1"] == "not-opted-in"
    with refused("AuthFailure"):
        user("ec2", "af-south-1").describe_vpcs()
    bed.configure(opted_in=["af-south-1"])
    assert len(user("ec2", "af-south-1").describe_vpcs()["Vpcs"]) == 1


def test_lists_come_in_small_pages_and_a_filtered_one_starts_empty(bed, ec2):
    filters = [{"Name": "default-for-az", "Values": ["true"]}]
    pages = list(ec2.get_paginator("describe_subnets").paginate(Filters=filters))
    assert [len(page["Subnets"]) for page in pages] == [0, 2, 2, 2]
    with refused("InvalidPaginationToken"):
        ec2.describe_subnets(NextToken=pages[0]["NextToken"])
    ids = [subnet["SubnetId"] for page in pages for subnet in page["Subnets"]]
    assert len(ec2.describe_subnets(SubnetIds=ids)["Subnets"]) == 6
    assert len(bed.client("ec2").describe_subnets(Filters=filters)["Subnets"]) == 6
    assert len(ec2.describe_instance_types()["InstanceTypes"]) == 100


def test_the_log_shows_kept_connections_and_not_the_tests_own_calls(bed, ec2):
    ec2.describe_vpcs()
    bed.client("ec2").describe_vpcs()
    ec2.describe_vpcs()
    post("ec2", EC2 + "DescribeVpcs")
    first, second, third = (line.connection for line in bed.requests("DescribeVpcs"))
    assert first == second != third


def test_public_parameters_name_images_that_exist(user, ec2):
    ssm, missing = user("ssm"), UBUNTU.replace("24.04", "22.04")  # that one is under ebs-gp2
    reply = ssm.get_parameters(Names=[GPU, missing])
    assert reply["InvalidParameters"] == [missing]
    image_id = reply["Parameters"][0]["Value"]
    (image,) = ec2.describe_images(ImageIds=[image_id])["Images"]
    assert (image["Architecture"], image["RootDeviceName"]) == ("x86_64", "/dev/sda1")
    assert image["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"] == 75
    filters = {"owner-alias": "amazon", "is-public": "true", "name": image["Name"]}
    query = {"Filters": [{"Name": name, "Values": [value]} for name, value in filters.items()]}
    pages = ec2.get_paginator("describe_images").paginate(**query)
    assert list(pages.search("Images[].ImageId")) == [image_id]
    with refused("InvalidAMIID.NotFound"):
        user("ec2", "us-west-2").describe_images(ImageIds=[image_id])
    with refused("ParameterNotFound"):
        ssm.get_parameter(Name=missing)
    ecs = "/aws/service/ecs/optimized-ami/amazon-linux-2023/gpu/recommended"
    whole, part = (
        ssm.get_parameter(Name=n)["Parameter"]["Value"] for n in (ecs, ecs + "/image_id")
    )
    assert json.loads(whole)["image_id"] == part


def test_own_parameters_go_through_moto(user):
    names = [f"/mine/{number:02}" for number in range(12)]
    for name in names:
        user("ssm").put_parameter(Name=name, Value="x", Type="String")
    pages = user("ssm").get_paginator("get_parameters_by_path").paginate(Path="/mine")
    assert sorted(pages.search("Parameters[].Name")) == names
    with refused("ValidationException"):
        user("ssm").get_parameters(Names=names)
