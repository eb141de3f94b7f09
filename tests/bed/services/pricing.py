"""Pricing: EC2's products, of which only one for each type and region is the on-demand price."""

import functools
import itertools
import json
import re
import zlib
from pathlib import Path

from bed.gate import regions
from bed.gate.errors import AwsError, NotInBed, Violation
from bed.gate.service import Service
from bed.services.ec2 import types

LIST_PRICES = Path(__file__).parents[3] / "modules/aws-common/catalog/list-prices.txt"
# Where the service is, and the partitions whose regions it lists there.
HOSTS = dict.fromkeys(("us-east-1", "eu-central-1", "ap-south-1"), ("aws", "aws-us-gov")) | {
    "cn-northwest-1": ("aws-cn",)
}
# Dearer than any listed type of its size.
DOLLARS_A_VCPU, DOLLARS_A_GIB, DOLLARS_AN_ACCELERATOR_GIB = 0.08, 0.008, 0.08
YUAN_A_DOLLAR = 7
# Each attribute that multiplies the products, and what its values do to the price.
VARIANTS = {
    "capacitystatus": {
        "AllocatedCapacityReservation": 0,
        "Used": 1,
        "UnusedCapacityReservation": 1,
    },
    "marketoption": {"CapacityBlock": 0, "OnDemand": 1},
    "operatingSystem": {"Linux": 1, "Windows": 1.8, "RHEL": 1.3},
    "preInstalledSw": {"NA": 1, "SQL Web": 1.4},
    "tenancy": {"Host": 0, "Shared": 1, "Dedicated": 1.1},
}
METAL_VARIANTS = VARIANTS | {"tenancy": {"Host": 0, "Dedicated": 1}}
FIELDS = {name.lower() for name in (*VARIANTS, "regionCode", "instanceType", "productFamily")}
MOST_PRODUCTS = 20_000


class Pricing(Service):
    def page_limit(self, call):
        return 100

    def handle(self, call):
        if call.region not in HOSTS:
            raise Violation("unknown action", f"There is no Pricing endpoint in {call.region}")
        if call.action not in self.handlers:
            raise NotInBed(f"Pricing's {call.action}")
        return super().handle(call)


SERVICE = Pricing("pricing")
# The gate pages only by paginators that have no lists in them.
SERVICE.paginators = {"GetProducts": dict(SERVICE.paginators["GetProducts"])}
del SERVICE.paginators["GetProducts"]["non_aggregate_keys"]


@functools.cache
def _list_prices():
    lines = [line.split() for line in LIST_PRICES.read_text().splitlines()]
    return {words[0]: float(words[1]) for words in lines if words and "." in words[0]}


@functools.cache
def _default_price(name):
    listed, (family, size) = _list_prices(), name.split(".")
    if name in listed:
        return listed[name]
    if f"{family}.*" in listed and (multiple := re.fullmatch(r"large|(\d*)xlarge", size)):
        xlarges = 0.5 if size == "large" else int(multiple[1] or 1)
        return round(listed[f"{family}.*"] * xlarges, 7)
    info = types.info(name)
    accelerator_mib = info.get("GpuInfo", {}).get("TotalGpuMemoryInMiB", 0)
    accelerator_mib += info.get("NeuronInfo", {}).get("TotalNeuronDeviceMemoryInMiB", 0)
    by_mib = info["MemoryInfo"]["SizeInMiB"] * DOLLARS_A_GIB
    by_mib += accelerator_mib * DOLLARS_AN_ACCELERATOR_GIB
    return round(types.vcpus(name) * DOLLARS_A_VCPU + by_mib / 1024, 5)


def price(settings, name, region):
    """A test's own price (None for no product at all), else the list price, else a made-up one."""
    for key in ((name, region), name):
        if key in settings.prices:
            return settings.prices[key]
    return _default_price(name)


def _family(name):
    return "Compute Instance (bare metal)" if ".metal" in name else "Compute Instance"


def _product(name, region, variant, dollars):
    sku = f"{zlib.crc32(repr((name, region, variant)).encode()):016X}"
    in_china = regions.partition_of(region) == "aws-cn"
    currency, amount = ("CNY", dollars * YUAN_A_DOLLAR) if in_china else ("USD", dollars)

    def term(code, hourly):
        rate = {"unit": "Hrs", "pricePerUnit": {currency: f"{hourly:.10f}"}}
        return {
            f"{sku}.{code}": {"priceDimensions": {f"{sku}.{code}.6YS6EN2CT7": rate}, "sku": sku}
        }

    attributes = {"instanceType": name, "regionCode": region, "servicecode": "AmazonEC2"} | variant
    product = {"productFamily": _family(name), "attributes": attributes, "sku": sku}
    terms = {"Reserved": term("4NA7Y494T4", amount * 0.6), "OnDemand": term("JRTCKXETXF", amount)}
    return json.dumps({"product": product, "serviceCode": "AmazonEC2", "terms": terms})


def _chooser(filters):
    """Returns a function that keeps the values of a field that pass. Letter case is ignored."""
    wanted = {}
    for each in filters:
        if each["Type"] != "TERM_MATCH" or each["Field"].lower() not in FIELDS:
            raise NotInBed(f"the price filter {each['Type']} on {each['Field']}")
        wanted.setdefault(each["Field"].lower(), set()).add(each["Value"].lower())

    def choose(field, values):
        terms = wanted.get(field.lower(), set())
        return [value for value in values if terms <= {value.lower()}]

    return choose


def _variants(choose, table):
    for values in itertools.product(*(choose(field, table[field]) for field in table)):
        variant, factor = dict(zip(table, values, strict=True)), 1
        for field, value in variant.items():
            factor *= table[field][value]
        yield variant, factor


def _products(call):
    choose = _chooser(call.params.get("Filters", []))
    variants = list(_variants(choose, VARIANTS)), list(_variants(choose, METAL_VARIANTS))
    names = choose("instanceType", sorted(types.INSTANCE_TYPES))
    names = [name for name in names if choose("productFamily", [_family(name)])]
    known = [region for partition in HOSTS[call.region] for region in regions.names(partition)]
    for region, name in itertools.product(choose("regionCode", known), names):
        dollars = price(call.cloud.settings, name, region)
        if name in types.offered(region) and dollars is not None:
            for variant, factor in variants[".metal" in name]:
                yield _product(name, region, variant, dollars * factor)


@SERVICE.action("GetProducts")
def get_products(call):
    if call.params["ServiceCode"] != "AmazonEC2":
        raise NotInBed(f"the prices of {call.params['ServiceCode']}")
    if call.params.get("FormatVersion", "aws_v1") != "aws_v1":
        raise AwsError("InvalidParameterException", "Input parameters are invalid.")
    products = list(itertools.islice(_products(call), MOST_PRODUCTS + 1))
    if len(products) > MOST_PRODUCTS:
        raise NotInBed(f"a list of more than {MOST_PRODUCTS} products")
    return {"FormatVersion": "aws_v1", "PriceList": products}
