"""EC2's rules for launching instances, and their lives."""

import pytest

from bed.api import wait_until
from bed.selftest.helpers import (
    GPU,
    PERSISTENT,
    SPOT,
    launch,
    listed,
    make_group,
    refused,
    run,
    tagged,
)

VALUE, COMBINATION = "InvalidParameterValue", "InvalidParameterCombination"
FIRST = {"DeviceIndex": 0}


def root(**ebs):
    return {"BlockDeviceMappings": [{"DeviceName": "/dev/sda1", "Ebs": ebs}]}


def zone(letter):
    return {"Placement": {"AvailabilityZone": f"us-east-1{letter}"}}


def spot(**options):
    return {"InstanceMarketOptions": SPOT | {"SpotOptions": options}}


BAD_LAUNCHES = [
    ({"ImageId": "ami-0123456789abcdef0"}, "InvalidAMIID.NotFound"),
    ({"InstanceType": "z9.huge"}, VALUE),
    ({"InstanceType": "g5g.xlarge"}, VALUE),
    ({"InstanceType": "g4dn.xlarge"} | zone("e"), "Unsupported"),
    (zone("z"), VALUE),
    ({"KeyName": "absent"}, "InvalidKeyPair.NotFound"),
    ({"SubnetId": "subnet-12345678"}, "InvalidSubnetID.NotFound"),
    ({"UserData": "x" * 16385}, VALUE),
    ({"MinCount": 2}, VALUE),
    ({"IamInstanceProfile": {"Name": "absent"}}, VALUE),
    ({"image": GPU} | root(VolumeSize=74), "InvalidBlockDeviceMapping"),
    (root(KmsKeyId="alias/mine"), "InvalidParameterDependency"),
    (root(VolumeType="gp2", Throughput=200), COMBINATION),
    (root(Iops=3000, Throughput=1000), VALUE),
    ({"NetworkInterfaces": [FIRST], "SecurityGroupIds": ["sg-12345678"]}, COMBINATION),
    ({"NetworkInterfaces": [FIRST | {"Groups": ["sg-12345678"]}]}, "InvalidGroup.NotFound"),
    ({"NetworkInterfaces": [FIRST | {"InterfaceType": "efa"}]}, "Unsupported"),
    (
        {"NetworkInterfaces": [FIRST | {"AssociatePublicIpAddress": True}, {"DeviceIndex": 1}]},
        COMBINATION,
    ),
    (spot(SpotInstanceType="persistent"), COMBINATION),
    (spot(InstanceInterruptionBehavior="stop"), COMBINATION),
    ({"InstanceMarketOptions": SPOT, "InstanceInitiatedShutdownBehavior": "stop"}, COMBINATION),
    (spot(MaxPrice="0.001"), "SpotMaxPriceTooLow"),
    ({"Placement": {"GroupName": "absent"}}, "InvalidPlacementGroup.Unknown"),
    ({"TagSpecifications": [tagged("instance", name="x" * 257)]}, VALUE),
    ({"TagSpecifications": [tagged("instance", **{"aws:mine": "x"})]}, VALUE),
    ({"DryRun": True}, "DryRunOperation"),
]


@pytest.mark.parametrize(("params", "code"), BAD_LAUNCHES)
def test_a_bad_launch_is_refused_and_makes_nothing(bed, ec2, params, code):
    with refused(code):
        launch(ec2, **params)
    assert bed.inventory() == {}


def test_a_token_launches_once_in_each_zone(ec2):
    first = launch(ec2, ClientToken="t", **zone("a"))
    assert launch(ec2, ClientToken="t", **zone("a")) == first
    with refused("IdempotentParameterMismatch"):
        launch(ec2, 2, ClientToken="t", **zone("a"))
    second = launch(ec2, ClientToken="t", **zone("b"))
    assert listed(ec2, client_token="t") == {*first, *second} != set(first)


def test_filters_and_wildcards(ec2):
    (a,) = launch(ec2, TagSpecifications=[tagged("instance", name="a*")], **zone("a"))
    (b,) = launch(ec2, TagSpecifications=[tagged("instance", name="ab")], **zone("b"))
    (c,) = launch(ec2, InstanceMarketOptions=SPOT, **zone("b"))
    assert listed(ec2, **{"tag:name": "a*"}) == listed(ec2, tag_key="name") == {a, b}
    assert listed(ec2, **{"tag:name": r"a\*"}) == {a}
    assert listed(ec2, availability_zone="us-east-1b") == {b, c}
    assert listed(ec2, availability_zone_id="use1-az6") == {a}
    assert listed(ec2, instance_lifecycle="spot") == {c}
    assert listed(ec2, instance_state_name="stopped") == set()


def test_what_was_asked_for_shows_and_then_goes(bed, ec2):
    group, subnet = make_group(ec2), ec2.describe_subnets()["Subnets"][1]["SubnetId"]
    before = bed.inventory()
    (key,) = launch(
        ec2,
        NetworkInterfaces=[FIRST | {"SubnetId": subnet, "Groups": [group]}],
        MetadataOptions={"HttpTokens": "required"},
        TagSpecifications=[tagged("volume", owner="me")],
        **root(VolumeSize=50, Encrypted=True),
    )
    instance = bed.wait_for_state(key, "running")
    assert (instance["SubnetId"], instance["SecurityGroups"][0]["GroupId"]) == (subnet, group)
    assert instance["MetadataOptions"]["HttpTokens"] == "required"
    (volume,) = bed.client("ec2").describe_volumes()["Volumes"]
    assert (volume["Size"], volume["Encrypted"], volume["VolumeType"]) == (50, True, "gp3")
    assert volume["Tags"] == [{"Key": "owner", "Value": "me"}]
    made = {entry["kind"] for name, entry in bed.inventory().items() if name not in before}
    assert made == {"instance", "volume", "network-interface"}
    ec2.terminate_instances(InstanceIds=[key])
    bed.wait_for_state(key, "terminated")
    assert bed.inventory() == before


def test_a_wrong_device_name_adds_a_disk_and_an_image_may_keep_one(bed, ec2):
    kept = {"DeviceName": "/dev/sdf", "Ebs": {"VolumeSize": 9, "DeleteOnTermination": False}}
    image = bed.add_image("mine", root_device="/dev/xvda", volumes=(kept,))
    (key,) = launch(ec2, ImageId=image, **root(VolumeSize=200))
    volumes = bed.client("ec2").describe_volumes
    assert sorted(volume["Size"] for volume in volumes()["Volumes"]) == [8, 9, 200]
    ec2.terminate_instances(InstanceIds=[key])
    bed.wait_for_state(key, "terminated")
    assert [volume["Size"] for volume in volumes()["Volumes"]] == [9]


def test_states_last_and_forbid_what_they_should(bed, ec2):
    bed.configure(pending=60)
    (slow,) = run(ec2)["Instances"]
    assert (slow["State"]["Name"], slow.get("PublicIpAddress")) == ("pending", None)
    with refused("IncorrectInstanceState"):
        ec2.stop_instances(InstanceIds=[slow["InstanceId"]])
    bed.configure(pending=0, stopping=60, shutting_down=60)
    (key,) = launch(ec2)
    with refused("IncorrectInstanceState"):
        ec2.modify_instance_attribute(InstanceId=key, UserData={"Value": b"x"})
    ec2.stop_instances(InstanceIds=[key])
    with refused("IncorrectInstanceState"):
        ec2.start_instances(InstanceIds=[key])
    with refused("InvalidInstanceID.NotFound"):
        ec2.terminate_instances(InstanceIds=[key, "i-0123456789abcdef0"])
    assert listed(ec2, instance_state_name="stopping") == {key}
    ec2.terminate_instances(InstanceIds=[key])
    assert listed(ec2, instance_state_name="shutting-down") == {key}


def test_one_time_spot_cannot_stop_and_persistent_spot_comes_back(bed, ec2):
    (once,) = launch(ec2, InstanceMarketOptions=SPOT)
    (lasting,) = launch(ec2, InstanceMarketOptions=PERSISTENT)
    request = bed.wait_for_state(lasting, "running")["SpotInstanceRequestId"]
    with refused("UnsupportedOperation"):
        ec2.stop_instances(InstanceIds=[once])
    ec2.terminate_instances(InstanceIds=[once, lasting])
    bed.wait_for_state(lasting, "terminated")
    (successor,) = (each["InstanceId"] for each in bed.instances())
    described = ec2.describe_spot_instance_requests(SpotInstanceRequestIds=[request])
    assert described["SpotInstanceRequests"][0]["InstanceId"] == successor != lasting
    ec2.cancel_spot_instance_requests(SpotInstanceRequestIds=[request])
    ec2.terminate_instances(InstanceIds=[successor])
    wait_until(lambda: bed.inventory() == {}, "everything to go", 5)


def test_spot_prices_differ_by_zone_and_end_with_an_empty_token(bed, ec2):
    bed.configure(paging=False, spot_prices={("g4dn.xlarge", "us-east-1b"): 0.01})
    reply = ec2.describe_spot_price_history(
        InstanceTypes=["g4dn.xlarge"], ProductDescriptions=["Linux/UNIX"]
    )
    prices = {each["AvailabilityZone"][-1]: each["SpotPrice"] for each in reply["SpotPriceHistory"]}
    assert (sorted(prices), prices["b"], reply["NextToken"]) == (list("abcdf"), "0.010000", "")


def test_efa_cards_placement_groups_and_reservations(bed, ec2):
    ec2.create_placement_group(GroupName="near", Strategy="cluster")
    reservation = ec2.create_capacity_reservation(
        InstanceType="p4d.24xlarge",
        InstancePlatform="Linux/UNIX",
        AvailabilityZone="us-east-1a",
        InstanceCount=1,
    )["CapacityReservation"]["CapacityReservationId"]
    params = {
        "InstanceType": "p4d.24xlarge",
        "Placement": {"GroupName": "near", "AvailabilityZone": "us-east-1a"},
        "NetworkInterfaces": [
            {"NetworkCardIndex": card, "DeviceIndex": min(card, 1), "InterfaceType": "efa"}
            for card in range(4)
        ],
        "CapacityReservationSpecification": {
            "CapacityReservationTarget": {"CapacityReservationId": reservation}
        },
    }
    instance = bed.wait_for_state(launch(ec2, **params)[0], "running")
    cards = [each["Attachment"]["NetworkCardIndex"] for each in instance["NetworkInterfaces"]]
    assert (cards, instance["PublicIpAddress"]) == ([0, 1, 2, 3], None)
    with refused("ReservationCapacityExceeded"):
        launch(ec2, **params)
    with refused(COMBINATION):
        launch(ec2, InstanceType="t3.micro", Placement={"GroupName": "near"})
    with refused("InvalidPlacementGroup.InUse"):
        ec2.delete_placement_group(GroupName="near")


def test_profiles_and_templates_reach_the_instance(bed, ec2):
    iam = bed.client("iam")
    iam.create_instance_profile(InstanceProfileName="worker")
    with refused("InvalidParameterValue"):
        launch(ec2, IamInstanceProfile={"Name": "worker"})
    iam.create_role(RoleName="worker", AssumeRolePolicyDocument="{}")
    iam.add_role_to_instance_profile(InstanceProfileName="worker", RoleName="worker")
    data = {"IamInstanceProfile": {"Name": "worker"}, "SecurityGroupIds": [make_group(ec2)]}
    ec2.create_launch_template(LaunchTemplateName="mine", LaunchTemplateData=data)
    launch(ec2, LaunchTemplate={"LaunchTemplateName": "mine"})
    (instance,) = bed.instances()
    assert instance["IamInstanceProfile"]["Arn"].endswith("instance-profile/worker")
    assert [group["GroupName"] for group in instance["SecurityGroups"]] == ["group"]


def test_an_account_may_lack_a_default_vpc(bed, ec2):
    bed.remove_default_vpc()
    assert ec2.describe_vpcs()["Vpcs"] == []
    with refused("VPCIdNotSpecified"):
        launch(ec2)
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/28", AvailabilityZone="us-east-1a")
    with refused("InsufficientFreeAddressesInSubnet"):
        launch(ec2, 12, SubnetId=subnet["Subnet"]["SubnetId"])
    keys = launch(ec2, 11, SubnetId=subnet["Subnet"]["SubnetId"])
    assert bed.wait_for_state(keys[0], "running")["PublicIpAddress"] is None
