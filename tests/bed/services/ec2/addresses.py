"""Elastic IPs: their quota, and when they can be attached and released."""

from bed.gate.errors import AwsError, NotInBed
from bed.services.ec2 import plan
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region, look_up

MAXIMUM_ADDRESSES = 5


def _address(region, params):
    if "AllocationId" not in params:
        raise NotInBed("naming an Elastic IP other than by its allocation id")
    table = {each.allocation_id: each for each in region.backend.addresses}
    return look_up("eipalloc", table, params["AllocationId"])


@SERVICE.action("AllocateAddress")
def allocate_address(call):
    if len(Region.of(call).backend.addresses) >= MAXIMUM_ADDRESSES:
        raise AwsError("AddressLimitExceeded", "The maximum number of addresses has been reached.")
    call.params.setdefault("Domain", "vpc")
    return call.moto()


@SERVICE.action("AssociateAddress")
def associate_address(call):
    region, params = Region.of(call), call.params
    _address(region, params)
    if "InstanceId" in params:
        instance = region.instance(params["InstanceId"])
        if len(instance.nics) > 1:
            message = f"There are multiple interfaces attached to instance '{instance.id}'."
            raise AwsError("InvalidInstanceID", message)
    else:
        nic = look_up("eni", region.backend.enis, params.get("NetworkInterfaceId", ""))
        if nic.interface_type == "efa-only":
            raise plan.invalid(f"The interface '{nic.id}' has no IP address.")
        instance = nic.instance
    if instance and instance.state not in ("running", "stopped"):
        message = f"The instance '{instance.id}' is not in a valid state for this operation."
        raise AwsError("IncorrectInstanceState", message)
    return call.moto()


def _is_gateways(region, address):
    return any(each._eni is address.eni for each in region.backend.nat_gateways.values())


@SERVICE.action("ReleaseAddress")
def release_address(call):
    address = _address(Region.of(call), call.params)
    if address.eni and _is_gateways(Region.of(call), address):
        raise AwsError(
            "AuthFailure", "You do not have permission to access the specified resource.", 400
        )
    if address.eni:
        raise AwsError("InvalidIPAddress.InUse", f"Address {address.public_ip} is in use.")
    return call.moto()
