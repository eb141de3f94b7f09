"""RunInstances: client tokens, and making the instances of a plan."""

import copy
import ipaddress

from moto.core.types import Base64EncodedString
from moto.ec2.models.instances import Instance
from moto.packages.boto.ec2.instance import Reservation

from bed.gate.errors import AwsError, Violation
from bed.services.ec2 import disks, instances, keys, lifecycle, placement, plan, spot
from bed.services.ec2.dispatch import SERVICE, dry_run
from bed.services.ec2.region import Extra, Region, new_id


def _intent(params):
    """The parameters that a repeated token must repeat: all but those that name the zone."""
    intent = copy.deepcopy(params)
    for holder in (intent, intent.get("Placement", {}), *intent.get("NetworkInterfaces", [])):
        for name in ("SubnetId", "AvailabilityZone", "AvailabilityZoneId"):
            holder.pop(name, None)
    return intent


def _earlier_launch(region, params):
    """Returns the token's scope, and the reservation that it has already made there, if any."""
    token = params.get("ClientToken")
    if not token:
        return None, None
    if len(token) > 64 or not token.isascii():
        raise Violation("InvalidParameterValue", "ClientToken takes up to 64 ASCII characters")
    scope = token, plan.named_zone(region, params)
    intent, reservation = region.tokens.get(scope, (None, None))
    if reservation and intent != _intent(params):
        message = "Arguments on this idempotent request are inconsistent with the earlier request."
        raise AwsError("IdempotentParameterMismatch", message)
    return scope, reservation


@SERVICE.action("RunInstances")
def run_instances(call):
    region = Region.of(call)
    params = plan.with_template(region, call.params)
    scope, reservation = _earlier_launch(region, params)
    if reservation:
        dry_run(call)
        return instances.describe_reservation(region, reservation)
    launch = plan.make(region, params)
    if call.cloud.settings.free_plan:
        plan.check_free_plan(launch)
    count = placement.room(region, launch)
    spot.check_price(region, launch)
    dry_run(call)
    market, least = plan.market_of(params), params["MinCount"]
    count = lifecycle.within_quota(region, call, launch.instance_type, market, least, count)
    reservation = create(region, launch, count)
    for instance in reservation.instances:
        lifecycle.begin(region, instance, call)
    if scope:
        region.tokens[scope] = _intent(params), reservation
    result = instances.describe_reservation(region, reservation)
    for described in result["Instances"]:
        described["BlockDeviceMappings"] = []  # AWS attaches them after it has answered
        described["StateReason"] = {"Code": "pending", "Message": "pending"}
    return result


def _addresses(region, launch, count):
    """Returns, for each interface of the plan, an address for each instance."""
    subnets = [interface.subnet for interface in launch.interfaces]
    free = {each: region.free_addresses(each, count * subnets.count(each)) for each in set(subnets)}
    chosen = []
    for interface in launch.interfaces:
        fixed = interface.request.get("PrivateIpAddress")
        if fixed and (count > 1 or ipaddress.ip_address(fixed) not in interface.subnet.cidr):
            raise plan.invalid(f"Address {fixed} cannot be given to this launch")
        if any(nic.private_ip_address == fixed for nic in region.backend.enis.values()):
            raise AwsError("InvalidIPAddress.InUse", f"Address {fixed} is in use.")
        chosen.append([fixed or free[interface.subnet].pop() for _ in range(count)])
    return chosen


def _create_interface(region, launch, interface, address):
    request = interface.request
    nic = region.backend.create_network_interface(
        interface.subnet,
        address,
        group_ids=[group.id for group in interface.groups],
        description=request.get("Description"),
        delete_on_termination=request.get("DeleteOnTermination", True),
    )
    nic.interface_type = request.get("InterfaceType", "interface")
    nic.slot = request.get("NetworkCardIndex", 0), request["DeviceIndex"]
    region.tag(nic.id, launch.params, "network-interface")
    return nic


def _create_instance(region, launch, index, nics):
    params, market = launch.params, plan.market_of(launch.params)
    one_time = market == "spot" and plan.spot_options(params)["SpotInstanceType"] == "one-time"
    behaviour = params.get("InstanceInitiatedShutdownBehavior", "terminate" if one_time else "stop")
    nics[0].subnet.del_subnet_ip(nics[0].private_ip_address)  # moto never frees an address
    return Instance(
        region.backend,
        launch.image.id,
        Base64EncodedString(params["UserData"]) if params.get("UserData") else None,
        [],  # the interfaces hold the groups
        instance_type=launch.instance_type,
        region_name=region.name,
        subnet_id=nics[0].subnet.id,
        private_ip=nics[0].private_ip_address,
        # moto tells interfaces apart by this index alone; `slot` has the real place.
        nics=[{"DeviceIndex": n, "NetworkInterfaceId": nic.id} for n, nic in enumerate(nics)],
        key_name=params.get("KeyName"),
        client_token=params.get("ClientToken", ""),
        lifecycle=None if market == "on-demand" else market,
        ami_launch_index=index,
        ebs_optimized=params.get("EbsOptimized", False),
        disable_api_stop=params.get("DisableApiStop", False),
        disable_api_termination=params.get("DisableApiTermination", False),
        instance_initiated_shutdown_behavior=behaviour,
        metadata_options=params.get("MetadataOptions"),
    )


def create(region, launch, count):
    """Makes a reservation of instances, which the caller must then `lifecycle.begin`."""
    backend, params, addresses = region.backend, launch.params, _addresses(region, launch, count)
    pair = backend.key_pairs.get(params.get("KeyName"))
    reservation = Reservation(new_id("r"), region.account)
    backend.reservations[reservation.id] = reservation
    for index in range(count):
        nics = [
            _create_interface(region, launch, interface, choices[index])
            for interface, choices in zip(launch.interfaces, addresses, strict=True)
        ]
        instance = _create_instance(region, launch, index, nics)
        reservation.instances.append(instance)
        extra = Extra(params, pair and keys.public_key(pair), launch.auto_public)
        region.extras[instance.id] = extra
        extra.reservation = placement.reservation_for(region, launch)
        region.tag(instance.id, params, "instance")
        disks.create(region, instance, launch)
        if launch.profile:
            backend.associate_iam_instance_profile(instance.id, launch.profile.name)
        if instance.lifecycle == "spot":
            spot.open_request(region, instance, lambda: create(region, launch, 1).instances[0])
    return reservation
