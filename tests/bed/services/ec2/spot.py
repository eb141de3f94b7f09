"""Spot: made-up prices, and the request that stands behind each spot instance."""

import zlib
from datetime import timedelta

from moto.core.utils import utcnow

from bed.gate.errors import AwsError
from bed.services.ec2 import plan, types
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region, look_up, new_id

DOLLARS_A_VCPU, DOLLARS_A_GPU_GIB = 0.015, 0.009
PRODUCTS = {"Linux/UNIX": 1, "Windows": 2}


def price(region, name, zone):
    """A test's own price, or else one that grows with the hardware and differs by zone."""
    chosen = region.cloud.settings.spot_prices
    for key in ((name, zone), name):
        if key in chosen:
            return chosen[key]
    gpu_gib = types.info(name).get("GpuInfo", {}).get("TotalGpuMemoryInMiB", 0) / 1024
    base = types.vcpus(name) * DOLLARS_A_VCPU + gpu_gib * DOLLARS_A_GPU_GIB
    return round(base * (0.9 + zlib.crc32(f"{name} {zone}".encode()) % 200 / 1000), 4)


def check_price(region, launch):
    if (text := plan.spot_options(launch.params).get("MaxPrice")) is None:
        return
    try:
        offered = float(text)
    except ValueError:
        raise plan.invalid(f"Value ({text}) for parameter MaxPrice is invalid.") from None
    if offered < (current := price(region, launch.instance_type, launch.zone)):
        raise AwsError(
            "SpotMaxPriceTooLow",
            f"Your Spot request price of {text} is lower than the minimum required Spot request "
            f"fulfillment price of {current}.",
        )


@SERVICE.action("DescribeSpotPriceHistory")
def describe_spot_price_history(call):
    region, params, since = Region.of(call), call.params, utcnow() - timedelta(hours=1)
    history = [
        {
            "AvailabilityZone": zone,
            "AvailabilityZoneId": zone_id,
            "InstanceType": name,
            "ProductDescription": product,
            "SpotPrice": f"{price(region, name, zone) * factor:.6f}",
            "Timestamp": since,
        }
        for zone, zone_id in region.zones.items()
        if params.get("AvailabilityZone", zone) == zone
        and params.get("AvailabilityZoneId", zone_id) == zone_id
        for name in sorted(types.offered(region.name, zone))
        if name in params.get("InstanceTypes", [name])
        for product, factor in PRODUCTS.items()
        if product in params.get("ProductDescriptions", PRODUCTS)
    ]
    return {"SpotPriceHistory": history}


def _set(request, state, code):
    request.update(State=state, Status={"Code": code, "Message": code, "UpdateTime": utcnow()})


def open_request(region, instance, relaunch):
    """`relaunch` makes another instance like this one."""
    extra = region.extras[instance.id]
    options, extra.spot_request = plan.spot_options(extra.request), new_id("sir")
    request = region.spot_requests[extra.spot_request] = {
        "SpotInstanceRequestId": extra.spot_request,
        "InstanceId": instance.id,
        "Type": options["SpotInstanceType"],
        "InstanceInterruptionBehavior": options["InstanceInterruptionBehavior"],
        "SpotPrice": options.get("MaxPrice"),
        "LaunchedAvailabilityZone": instance._placement.zone,
        "ProductDescription": "Linux/UNIX",
        "CreateTime": utcnow(),
        "relaunch": relaunch,
    }
    _set(request, "active", "fulfilled")
    region.tag(extra.spot_request, extra.request, "spot-instances-request")


def _request_of(region, instance):
    return region.spot_requests.get(region.extras[instance.id].spot_request, {})


def is_persistent(region, instance):
    request = _request_of(region, instance)
    return request.get("Type") == "persistent" and request["State"] != "cancelled"


def may_start(region, instance):
    """Only EC2 itself restarts an instance that it has interrupted."""
    return is_persistent(region, instance) and not instance.state_reason.code.startswith("Server")


def follow(region, instance):
    """Updates an instance's request. Returns the successor that a persistent one launches."""
    request = _request_of(region, instance)
    if request.get("State", "cancelled") == "cancelled":
        return None
    cause = "no-capacity" if instance.state_reason.code.startswith("Server") else "by-user"
    if instance.state == "running":
        _set(request, "active", "fulfilled")
    elif instance.state == "stopped":
        _set(request, "disabled", f"instance-stopped-{cause}")
    elif request["Type"] == "one-time":
        _set(request, "closed", f"instance-terminated-{cause}")
    else:
        successor = request["relaunch"]()
        extra = region.extras[successor.id]
        del region.spot_requests[extra.spot_request]
        extra.spot_request, request["InstanceId"] = request["SpotInstanceRequestId"], successor.id
        return successor
    return None


def _named(region, params):
    ids = params.get("SpotInstanceRequestIds", region.spot_requests)
    return [look_up("sir", region.spot_requests, key) for key in ids]


@SERVICE.action("DescribeSpotInstanceRequests")
def describe_spot_instance_requests(call):
    region = Region.of(call)
    found = _named(region, call.params)
    tagged = [each | {"Tags": region.tags(each["SpotInstanceRequestId"])} for each in found]
    return {"SpotInstanceRequests": tagged}


@SERVICE.action("CancelSpotInstanceRequests")
def cancel_spot_instance_requests(call):
    found = _named(Region.of(call), call.params)
    for request in found:
        if request["State"] != "closed":
            _set(request, "cancelled", "request-canceled-and-instance-running")
    return {"CancelledSpotInstanceRequests": found}
