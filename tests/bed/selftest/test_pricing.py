"""Pricing's products, and what a careless query gets."""

import json

from bed.selftest.helpers import refused

ON_DEMAND = {
    "operatingSystem": "Linux",
    "tenancy": "Shared",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
}


def rates(pricing, **terms):
    """(type, region, {currency: amount}) of each product; a term of None is left out."""
    given = {field: value for field, value in (ON_DEMAND | terms).items() if value}
    filters = [{"Type": "TERM_MATCH", "Field": f, "Value": v} for f, v in given.items()]
    pages = pricing.get_paginator("get_products").paginate(ServiceCode="AmazonEC2", Filters=filters)
    found = []
    for product in map(json.loads, pages.search("PriceList[]")):
        (term,) = product["terms"]["OnDemand"].values()
        (rate,) = term["priceDimensions"].values()
        facts = product["product"]["attributes"]
        found.append((facts["instanceType"], facts["regionCode"], rate["pricePerUnit"]))
    return found


def test_a_full_query_gives_the_list_price_once_for_each_region(bed, user):
    found = rates(user("pricing"), instanceType="g4dn.xlarge")
    assert ("g4dn.xlarge", "us-east-1", {"USD": "0.5260000000"}) in found
    assert len({region for _, region, _ in found}) == len(found) > 20
    assert min(float(price["USD"]) for _, _, price in found) == 0.526
    assert len(bed.requests("GetProducts")) > 2


def test_missing_filters_let_zero_prices_in(user):
    place = {"instanceType": "m6a.large", "regionCode": "us-east-1"}
    for field in ("capacitystatus", "marketoption", "tenancy"):
        found = rates(user("pricing"), **place, **{field: None})
        assert {0, 0.0864} <= {float(price["USD"]) for _, _, price in found}


def test_bare_metal_is_a_family_of_its_own(user):
    pricing, place = user("pricing"), {"instanceType": "g4dn.metal", "regionCode": "us-east-1"}
    metal = {"productFamily": "Compute Instance (bare metal)", "tenancy": "Dedicated"}
    assert rates(pricing, **place) == []
    assert rates(pricing, **place, **metal | {"productFamily": "Compute Instance"}) == []
    assert len(rates(pricing, **place, **metal)) == 1


def test_a_test_sets_its_own_prices(bed, user):
    bed.configure(prices={"p5.48xlarge": None, ("p5.48xlarge", "us-west-2"): 9})
    found = rates(user("pricing"), instanceType="p5.48xlarge")
    assert found == [("p5.48xlarge", "us-west-2", {"USD": "9.0000000000"})]


def test_china_prices_in_yuan(bed):
    pricing = bed.client("pricing", "cn-northwest-1")
    ((_, _, price),) = rates(pricing, instanceType="m5.large", regionCode="cn-north-1")
    assert list(price) == ["CNY"]


def test_only_some_regions_have_the_service(bed, user):
    with refused("UnknownOperationException", saying="no Pricing endpoint in us-west-2"):
        rates(user("pricing", "us-west-2"), instanceType="m5.large")
    assert len(bed.take_violations()) == 1
