"""Service Quotas: EC2's vCPU limits, generous unless a `vcpu_quota` fault says otherwise."""

from bed.gate import regions
from bed.gate.errors import AwsError, NotInBed
from bed.gate.faults import fits
from bed.gate.service import Service
from bed.services.ec2 import types

SERVICE = Service("service-quotas")
GENEROUS = 100_000
# For each of `types.quota_class`: the code for on-demand, and for spot.
CODES = {
    "standard": ("L-1216C47A", "L-34B43A08"),
    "g": ("L-DB2E81BA", "L-3819A6DF"),
    "p": ("L-417A185B", "L-7212CCBC"),
    "inf": ("L-1945791B", "L-B5D1601B"),
    "trn": ("L-2C3B7624", "L-6B0D517C"),
    "dl": ("L-6E869C2A", "L-85EED4F7"),
    "f": ("L-74FC7D96", "L-88CF9481"),
    "x": ("L-7295265B", "L-E3A00192"),
    "hpc": ("L-F7808C92",),
    "u": ("L-43DA4232",),
}
QUOTAS = {
    code: (kind, market)
    for kind, codes in CODES.items()
    for code, market in zip(codes, ("on-demand", "spot"), strict=False)
}


def _asked(call):
    if call.params["ServiceCode"] != "ec2":
        raise NotInBed(f"the quotas of {call.params['ServiceCode']}")
    if call.params["QuotaCode"] not in QUOTAS:
        raise AwsError("NoSuchResourceException", "The request failed: no such quota.")
    return QUOTAS[call.params["QuotaCode"]]


def _limits(order, region, kind, market):
    """Whether an order would limit some launch of this class and market."""
    names = (name for name in types.offered(region) if types.quota_class(name) == kind)
    return (
        order.vcpu_quota is not None
        and fits(order.action or "*", "RunInstances")
        and fits(order.region or "*", region)
        and order.market in (None, market)
        and (order.instance_type is None or any(fits(order.instance_type, n) for n in names))
    )


def _quota(call, value):
    code, partition = call.params["QuotaCode"], regions.partition_of(call.region)
    arn = f"arn:{partition}:servicequotas:{call.region}:{call.key.account}:ec2/{code}"
    described = {"ServiceCode": "ec2", "QuotaCode": code, "QuotaArn": arn, "Unit": "None"}
    return {"Quota": described | {"Value": float(value), "Adjustable": True, "GlobalQuota": False}}


@SERVICE.action("GetServiceQuota")
def get_service_quota(call):
    kind, market = _asked(call)
    orders = (fault.order for fault in call.cloud.faults if not fault._ended)
    limits = (order.vcpu_quota for order in orders if _limits(order, call.region, kind, market))
    return _quota(call, next(limits, GENEROUS))


@SERVICE.action("GetAWSDefaultServiceQuota")
def get_default_service_quota(call):
    return _quota(call, 5 if _asked(call)[0] == "standard" else 0)
