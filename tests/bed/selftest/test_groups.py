"""EC2's rules for security groups and key pairs."""

import subprocess

import pytest

from bed.selftest.helpers import allow, launch, make_group, refused, tcp


def ingress(bed, group):
    return bed.inventory()[group]["ingress"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("sg-mine", "x"), ("default", "x"), ("é", "x"), ("x" * 256, "x"), ("mine", "Bob's")],
)
def test_illegal_names_and_descriptions(ec2, name, text):
    with refused("InvalidParameterValue"):
        ec2.create_security_group(GroupName=name, Description=text)


def test_names_are_unique_in_a_vpc_whatever_their_case(ec2):
    first = make_group(ec2, "web")
    with refused("InvalidGroup.Duplicate"):
        make_group(ec2, "WEB")
    other = make_group(ec2, "web", VpcId=ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"])
    with refused("InvalidGroup.NotFound", saying="different networks"):
        allow(ec2, first, tcp(22, other))
    with refused("InvalidParameter", saying="different networks"):
        launch(ec2, SecurityGroupIds=[other])


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (tcp(22, "10.0.0.0/8"), "InvalidPermission.Duplicate"),
        (tcp(80, "10.0.0.0/8"), "InvalidParameterValue"),
        (tcp(81, "10.0.0.1"), "InvalidParameterValue"),
        (tcp(65536, "10.0.0.0/8"), "InvalidParameterValue"),
        (tcp(81, "sg-12345678"), "InvalidGroup.NotFound"),
    ],
)
def test_a_batch_is_all_or_nothing(bed, ec2, bad, code):
    group = make_group(ec2)
    allow(ec2, group, tcp(22, "10.1.2.3/8"))
    with refused(code):
        allow(ec2, group, tcp(80, "10.0.0.0/8"), bad)
    assert ingress(bed, group) == [("tcp", 22, 22, "10.0.0.0/8")]


def test_sixty_rules_for_each_address_family(bed, ec2):
    group = make_group(ec2)
    allow(ec2, group, *(tcp(port, "10.0.0.0/8") for port in range(60)))
    allow(ec2, group, tcp(99, "::/0"))
    with refused("RulesPerSecurityGroupLimitExceeded"):
        allow(ec2, group, tcp(99, "10.0.0.0/8"))
    assert len(ingress(bed, group)) == 61


def test_rules_for_all_protocols_lose_their_ports(ec2):
    group = make_group(ec2)
    allow(ec2, group, tcp(22, group) | {"IpProtocol": "-1"})
    (rule,) = ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"][0]["IpPermissions"]
    assert "FromPort" not in rule and rule["UserIdGroupPairs"][0]["GroupId"] == group


def test_a_revoke_must_match_and_only_other_vpcs_say_so(bed, ec2):
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    group, other = make_group(ec2), make_group(ec2, VpcId=vpc)
    (rule,) = allow(ec2, group, tcp(22, "10.0.0.0/8"))["SecurityGroupRules"]
    near_miss = {"IpPermissions": [tcp(22, "10.0.0.0/9")]}
    assert ec2.revoke_security_group_ingress(GroupId=group, **near_miss)["UnknownIpPermissions"]
    assert len(ingress(bed, group)) == 1
    with refused("InvalidPermission.NotFound"):
        ec2.revoke_security_group_ingress(GroupId=other, **near_miss)
    ids = [rule["SecurityGroupRuleId"]]
    ec2.revoke_security_group_ingress(GroupId=group, SecurityGroupRuleIds=ids)
    assert ingress(bed, group) == []


def test_a_group_in_use_cannot_be_deleted(bed, ec2):
    used, citing = make_group(ec2, "used"), make_group(ec2, "citing")
    allow(ec2, citing, tcp(22, used), tcp(22, citing))
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=used)
    ec2.delete_security_group(GroupId=citing)
    bed.configure(shutting_down=60)
    ec2.terminate_instances(InstanceIds=launch(ec2, SecurityGroupIds=[used]))
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=used)


def test_a_change_to_the_default_group_is_in_the_inventory(bed, ec2):
    (default,) = ec2.describe_security_groups(GroupNames=["default"])["SecurityGroups"]
    assert bed.inventory() == {}
    allow(ec2, default["GroupId"], tcp(22, "10.0.0.0/8"))
    assert list(bed.inventory()) == [default["GroupId"]]


def test_key_pairs_are_ed25519_or_rsa(ec2, tmp_path):
    for kind in ("ed25519", "ecdsa"):
        subprocess.run(["ssh-keygen", "-qt", kind, "-N", "", "-f", tmp_path / kind], check=True)
    good, bad = tmp_path / "ed25519.pub", tmp_path / "ecdsa.pub"
    with refused("InvalidKey.Format"):
        ec2.import_key_pair(KeyName="mine", PublicKeyMaterial=bad.read_bytes())
    ec2.import_key_pair(KeyName="mine", PublicKeyMaterial=good.read_bytes())
    with refused("InvalidKeyPair.Duplicate"):
        ec2.import_key_pair(KeyName="mine", PublicKeyMaterial=good.read_bytes())
    (pair,) = ec2.describe_key_pairs(KeyNames=["mine"], IncludePublicKey=True)["KeyPairs"]
    assert pair["PublicKey"].split() == [*good.read_text().split()[:2], "mine"]
    printed = subprocess.check_output(["ssh-keygen", "-lf", good], text=True).split()[1]
    assert printed == "SHA256:" + pair["KeyFingerprint"].rstrip("=")
