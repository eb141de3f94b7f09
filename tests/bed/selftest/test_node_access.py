"""What nodes reach: the gate, their metadata, downloads and FUSE."""

import json
import shlex

import pytest

from bed import layout
from bed.records import Key
from bed.selftest.helpers import SPOT, launch, make_role, tagged

CURL = "curl -sS --max-time 20"
METADATA = "$AWS_EC2_METADATA_SERVICE_ENDPOINT/latest"
SESSION = f"{CURL} -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' {METADATA}/api/token"


def boot(nodes, ec2, **params):
    (key,) = launch(ec2, **params)
    nodes.wait_for_boot(key)
    return key


def metadata(nodes, key, path):
    command = f'{CURL} -f -H "X-aws-ec2-metadata-token: $({SESSION})" {METADATA}/{path}'
    done = nodes.run_on_node(key, command, check=False)
    return None if done.returncode else done.stdout


def calls(nodes, key, service, seconds=20):
    """Whether the gate answers a node's request for a service; its key is unknown to the gate."""
    target = {"sts": "GetCallerIdentity&Version=2011-06-15", "iam": "ListRoles&Version=2010-05-08"}
    command = (
        f"curl -s --max-time {seconds} --aws-sigv4 aws:amz:us-east-1:{service} -u nobody:x"
        f" -d {shlex.quote('Action=' + target[service])} $AWS_ENDPOINT_URL/"
    )
    return "InvalidClientTokenId" in nodes.run_on_node(key, command, check=False).stdout


def test_metadata_describes_the_instance_to_those_with_a_token(nodes, ec2):
    options = {"HttpTokens": "required", "InstanceMetadataTags": "enabled"}
    tags = [tagged("instance", team="vision")]
    key = boot(
        nodes, ec2, MetadataOptions=options, TagSpecifications=tags, InstanceMarketOptions=SPOT
    )
    assert "401" in nodes.run_on_node(key, f"{CURL} -i {METADATA}/meta-data/instance-id").stdout
    assert metadata(nodes, key, "meta-data/instance-id") == key
    assert metadata(nodes, key, "meta-data/tags/instance/team") == "vision"
    assert "placement/" in metadata(nodes, key, "meta-data/").split()
    document = json.loads(metadata(nodes, key, "dynamic/instance-identity/document"))
    assert (document["instanceId"], document["region"]) == (key, layout.REGION)
    assert metadata(nodes, key, "meta-data/iam/security-credentials/") is None
    assert metadata(nodes, key, "meta-data/spot/instance-action") is None
    nodes.reclaim(key, notice=600)
    assert '"terminate"' in metadata(nodes, key, "meta-data/spot/instance-action")
    nodes.reclaim(key, notice=0.1)
    nodes.wait_for_state(key, "terminated")


def test_a_node_gets_the_keys_of_its_role(nodes, ec2):
    make_role(nodes, "worker", {"Action": "ssm:PutParameter", "Resource": "*"})
    key = boot(nodes, ec2, IamInstanceProfile={"Name": "worker"})
    assert metadata(nodes, key, "meta-data/iam/security-credentials/") == "worker"
    got = json.loads(metadata(nodes, key, "meta-data/iam/security-credentials/worker"))
    keys = Key(got["AccessKeyId"], got["SecretAccessKey"], token=got["Token"])
    assert nodes.client("sts", key=keys).get_caller_identity()["Arn"].endswith(f"/worker/{key}")
    nodes.client("ssm", key=keys).put_parameter(Name="/a", Value="b", Type="String")
    with pytest.raises(Exception, match="UnauthorizedOperation"):
        nodes.client("ec2", key=keys).describe_instances()


def test_user_data_su_and_sudo_know_the_addresses(nodes, ec2):
    key = boot(nodes, ec2, UserData="#!/bin/sh\nprintenv AWS_ENDPOINT_URL >/seen\n")
    ask = "printenv AWS_ENDPOINT_URL"
    said = nodes.run_on_node(key, f"cat /seen; env -i sudo {ask}; su - ubuntu -c '{ask}'").stdout
    assert said.split() == [layout.NODE_GATE_URL] * 3


def test_the_gate_needs_a_way_out_or_an_endpoint(nodes, ec2, downloads, tmp_path):
    key = boot(nodes, ec2)
    (tmp_path / "a file").write_text("content")
    fetch = f"{CURL} -f {downloads(tmp_path).url}/a%20file"
    assert calls(nodes, key, "sts") and nodes.run_on_node(key, fetch).stdout == "content"
    (table,) = ec2.describe_route_tables()["RouteTables"]
    ec2.delete_route(RouteTableId=table["RouteTableId"], DestinationCidrBlock="0.0.0.0/0")
    assert not calls(nodes, key, "sts", seconds=0.5)
    service = {"ServiceName": "com.amazonaws.us-east-1.sts", "VpcEndpointType": "Interface"}
    ec2.create_vpc_endpoint(VpcId=table["VpcId"], **service)
    assert calls(nodes, key, "sts") and not calls(nodes, key, "iam")


def test_any_user_may_open_fuse(fuse, ec2):
    fuse.run_on_node(boot(fuse, ec2), "su ubuntu -c ': <>/dev/fuse'")
