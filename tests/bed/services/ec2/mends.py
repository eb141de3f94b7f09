"""Actions that moto serves well but for one mistake."""

from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region


@SERVICE.action("CreateTags", "DeleteTags")
def change_tags(call):
    region = Region.of(call)
    for resource in call.params["Resources"]:
        if resource.startswith("i-"):  # moto tags instances that do not exist
            region.instance(resource)
    return call.moto()


@SERVICE.action("CreateVpc")
def create_vpc(call):
    """moto's default group lacks the rule that lets its members in."""
    result = call.moto()
    Region.of(call).furnish_default_group(result["Vpc"]["VpcId"])
    return result


@SERVICE.action("CreateSubnet")
def create_subnet(call):
    """moto takes a zone's first subnet for its default one, in any VPC."""
    described = call.moto()["Subnet"]
    subnet = Region.of(call).subnets[described["SubnetId"]]
    subnet.default_for_az = subnet.map_public_ip_on_launch = False
    return {"Subnet": described | {"DefaultForAz": False, "MapPublicIpOnLaunch": False}}


@SERVICE.action("ReplaceIamInstanceProfileAssociation")
def replace_profile(call):
    """moto changes the association, but goes on listing the instance with its old profile."""
    result = call.moto()
    link = result["IamInstanceProfileAssociation"]
    Region.of(call).instance(link["InstanceId"]).iam_instance_profile = link["IamInstanceProfile"]
    return result


@SERVICE.action("DescribeAddresses")
def describe_addresses(call):
    """moto sends empty members, where AWS leaves them out."""
    addresses = call.moto()["Addresses"]
    return {"Addresses": [{name: it for name, it in each.items() if it} for each in addresses]}


@SERVICE.action("DescribeVolumes")
def describe_volumes(call):
    """moto says of every volume that it outlives its instance."""
    result = call.moto()
    for volume in result["Volumes"]:
        for link in volume.get("Attachments", []):
            devices = Region.of(call).instance(link["InstanceId"]).block_device_mapping
            link["DeleteOnTermination"] = devices[link["Device"]].delete_on_termination
    return result
