"""Describes instances as AWS does, and changes their attributes."""

import base64
from datetime import datetime

from moto.core.types import Base64EncodedString

from bed.gate.errors import AwsError, NotInBed
from bed.services.ec2 import lifecycle, plan, spot, types
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region

# The attributes that are a plain value: moto's name, and whether the instance must be stopped.
ATTRIBUTES = {
    "InstanceType": ("instance_type", True),
    "UserData": ("user_data", True),
    "EbsOptimized": ("ebs_optimized", True),
    "InstanceInitiatedShutdownBehavior": ("instance_initiated_shutdown_behavior", False),
    "DisableApiTermination": ("disable_api_termination", False),
    "DisableApiStop": ("disable_api_stop", False),
    "SourceDestCheck": ("source_dest_check", False),
}


def _groups(nic):
    return [{"GroupId": group.id, "GroupName": group.name} for group in nic.group_set]


def _interface(region, nic):
    card, device = getattr(nic, "slot", (0, nic.device_index))
    address = None if nic.interface_type == "efa-only" else nic.private_ip_address
    association = nic.public_ip and {"PublicIp": nic.public_ip, "IpOwnerId": "amazon"}
    primary = {"Primary": True, "PrivateIpAddress": address, "Association": association}
    return {
        "NetworkInterfaceId": nic.id,
        "InterfaceType": nic.interface_type,
        "SubnetId": nic.subnet.id,
        "VpcId": nic.subnet.vpc_id,
        "OwnerId": region.account,
        "Description": nic.description,
        "Status": "in-use",
        "MacAddress": nic.mac_address,
        "PrivateIpAddress": address,
        "PrivateIpAddresses": [primary] if address else [],
        "Association": association,
        "Groups": _groups(nic),
        "Attachment": {
            "AttachmentId": nic.attachment_id,
            "NetworkCardIndex": card,
            "DeviceIndex": device,
            "Status": "attached",
            "DeleteOnTermination": nic.delete_on_termination,
        },
    }


def _mapping(name, device):
    ebs = {
        "VolumeId": device.volume_id,
        "Status": "attached",
        "AttachTime": datetime.fromisoformat(device.attach_time.rstrip("Z")),
        "DeleteOnTermination": device.delete_on_termination,
    }
    return {"DeviceName": name, "Ebs": ebs}


def _network(region, instance):
    if instance.state == "terminated":
        return {"PrivateDnsName": "", "PublicDnsName": "", "SecurityGroups": []}
    return {
        "VpcId": instance.vpc_id,
        "SubnetId": instance.subnet_id,
        "PrivateIpAddress": instance.private_ip,
        "PrivateDnsName": instance.private_dns_name,
        "PublicIpAddress": instance.public_ip,
        "PublicDnsName": instance.public_dns_name or "",
        "SourceDestCheck": instance.source_dest_check,
        "SecurityGroups": _groups(instance.nics[0]),
        "NetworkInterfaces": [_interface(region, nic) for nic in instance.nics.values()],
    }


def describe(region, instance):
    extra, zone = region.extras[instance.id], instance._placement.zone
    reason, options = instance.state_reason, instance.metadata_options
    return _network(region, instance) | {
        "InstanceId": instance.id,
        "ImageId": instance.image_id,
        "InstanceType": instance.instance_type,
        "CpuOptions": types.cpu_options(instance.instance_type),
        "Architecture": instance.architecture,
        "State": lifecycle.state_of(instance),
        "StateReason": {"Code": reason.code, "Message": reason.message} if reason.code else None,
        "StateTransitionReason": instance._reason,
        "LaunchTime": instance.launch_time,
        "AmiLaunchIndex": instance.ami_launch_index,
        "ClientToken": instance.client_token,
        "KeyName": instance.key_name,
        "InstanceLifecycle": instance.lifecycle,
        "SpotInstanceRequestId": extra.spot_request,
        "CapacityReservationId": extra.reservation,
        "CapacityReservationSpecification": extra.request.get("CapacityReservationSpecification"),
        "IamInstanceProfile": instance.iam_instance_profile,
        "Placement": {
            "AvailabilityZone": zone,
            "AvailabilityZoneId": region.zones.get(zone),
            "GroupName": extra.request.get("Placement", {}).get("GroupName", ""),
            "Tenancy": extra.request.get("Placement", {}).get("Tenancy", "default"),
        },
        "MetadataOptions": {
            "State": options.state,
            "HttpTokens": options.http_tokens,
            "HttpPutResponseHopLimit": options.http_put_response_hop_limit,
            "HttpEndpoint": options.http_endpoint,
            "InstanceMetadataTags": options.instance_metadata_tags,
        },
        "RootDeviceName": instance.root_device_name,
        "RootDeviceType": "ebs",
        "BlockDeviceMappings": [_mapping(*each) for each in instance.block_device_mapping.items()],
        "EbsOptimized": instance.ebs_optimized,
        "Monitoring": instance.monitoring,
        "VirtualizationType": "hvm",
        "PlatformDetails": "Linux/UNIX",
        "Tags": region.tags(instance.id),
    }


def describe_reservation(region, reservation, only=()):
    owner = {"ReservationId": reservation.id, "OwnerId": region.account}
    members = [each for each in reservation.instances if not only or each.id in only]
    # The instances carry the owner's members for the filters; the encoder leaves them out.
    return owner | {"Groups": [], "Instances": [describe(region, e) | owner for e in members]}


@SERVICE.action("DescribeInstances")
def describe_instances(call):
    region = Region.of(call)
    only = {region.instance(key).id for key in call.params.get("InstanceIds", [])}
    reservations = region.backend.reservations.values()
    described = [describe_reservation(region, each, only) for each in reservations]
    newest = [each for reservation in described for each in reservation["Instances"]][::-1]
    for instance in newest[: call.ordered("omit_addresses") or 0]:
        for member in ("PrivateIpAddress", "PrivateDnsName", "NetworkInterfaces"):
            instance.pop(member, None)
    return {"Reservations": described}


@SERVICE.action("DescribeInstanceAttribute")
def describe_instance_attribute(call):
    instance = Region.of(call).instance(call.params["InstanceId"])
    if call.params["Attribute"] == "groupSet":
        return {"InstanceId": instance.id, "Groups": _groups(instance.nics[0])}
    return call.moto()


def _set_groups(region, instance, ids):
    if len(instance.nics) > 1:
        message = f"There are multiple interfaces attached to instance '{instance.id}'."
        raise AwsError("InvalidInstanceID", message)
    groups = [region.group(key) for key in dict.fromkeys(ids)]
    plan.check_groups(groups, instance.nics[0].subnet)
    instance.security_groups, instance.nics[0]._group_set = [], groups


def _set_value(region, instance, name, value):
    attribute, needs_stop = ATTRIBUTES[name]
    if needs_stop and instance.state != "stopped":
        message = f"The instance '{instance.id}' is not in the 'stopped' state."
        raise AwsError("IncorrectInstanceState", message)
    if name == "InstanceType":
        types.info(value)
    elif name == "UserData":
        plan.check_user_data(value)
        value = Base64EncodedString(base64.b64encode(value).decode())
    elif name == "InstanceInitiatedShutdownBehavior":
        if value not in ("stop", "terminate"):
            raise plan.invalid(f"Value ({value}) for {name} is invalid.")
        if instance.lifecycle == "spot" and not spot.is_persistent(region, instance):
            message = f"Modifying '{name}' is not supported for spot instances."
            raise AwsError("UnsupportedOperation", message)
    setattr(instance, attribute, value)


def _changes(call):
    """The attributes to change, in whichever of the two forms they came."""
    params = call.params
    changes = {n: params[n] for n in params.keys() - {"InstanceId", "DryRun", "Attribute", "Value"}}
    if attribute := params.get("Attribute"):
        name, text = attribute[0].upper() + attribute[1:], params.get("Value")
        if name in ("InstanceType", "InstanceInitiatedShutdownBehavior"):
            changes[name] = {"Value": text}
        elif name in ATTRIBUTES and text in ("true", "false"):
            changes[name] = {"Value": text == "true"}
        else:
            raise NotInBed(f"Attribute={attribute} with Value={text}")
    return changes


@SERVICE.action("ModifyInstanceAttribute")
def modify_instance_attribute(call):
    region, changes = Region.of(call), _changes(call)
    instance = region.instance(call.params["InstanceId"])
    if len(changes) != 1:
        raise plan.conflict(f"Exactly one attribute must be specified, not {sorted(changes)}")
    if instance.state in ("shutting-down", "terminated"):
        message = f"The instance '{instance.id}' is not in a valid state for this operation."
        raise AwsError("IncorrectInstanceState", message)
    ((name, value),) = changes.items()
    if name == "Groups":
        _set_groups(region, instance, value)
    elif name in ATTRIBUTES:
        _set_value(region, instance, name, value["Value"])
    else:
        return call.moto()
    return {}
