"""Route 53's rules."""

import pytest

from bed.selftest.helpers import launch, refused


@pytest.fixture
def dns(bed):
    return bed.client("route53", key=bed.add_key())


@pytest.fixture
def zone(dns):
    return dns.create_hosted_zone(Name="Example.com", CallerReference="1")["HostedZone"]["Id"]


def change(dns, zone, action, *labels, ttl=60):
    values = {"Type": "A", "TTL": ttl, "ResourceRecords": [{"Value": "10.0.0.1"}]}
    records = [{"Name": f"{label}.example.com"} | values for label in labels]
    changes = [{"Action": action, "ResourceRecordSet": record} for record in records]
    dns.change_resource_record_sets(HostedZoneId=zone, ChangeBatch={"Changes": changes})


def names(dns, zone, **start):
    pages = dns.get_paginator("list_resource_record_sets").paginate(HostedZoneId=zone, **start)
    return list(pages.search("ResourceRecordSets[?Type=='A'].Name"))


def test_records_are_listed_in_pages_by_their_labels_reversed(dns, zone):
    change(dns, zone, "CREATE", "a.z", "Z.b", "*.b", "c")
    expected = ["\\052.b", "z.b", "c", "a.z"]
    assert names(dns, zone) == [f"{label}.example.com." for label in expected]


def test_a_batch_is_all_or_nothing_and_a_deletion_must_match(bed, dns, zone):
    change(dns, zone, "CREATE", "a")
    with refused("InvalidChangeBatch", saying="not found"):
        change(dns, zone, "DELETE", "a", "b")
    with refused("InvalidChangeBatch", saying="do not match"):
        change(dns, zone, "DELETE", "a", ttl=1)
    with refused("InvalidChangeBatch", saying="limit of 1000"):
        change(dns, zone, "UPSERT", *range(501))
    assert len(bed.take_violations()) == 1
    assert names(dns, zone) == ["a.example.com."]


def test_only_an_empty_zone_is_deleted_and_only_by_its_account(bed, dns, zone):
    change(dns, zone, "CREATE", "a")
    assert sorted(each["kind"] for each in bed.inventory().values()) == [
        "dns-record",
        "hosted-zone",
    ]
    with refused("HostedZoneNotEmpty"):
        dns.delete_hosted_zone(Id=zone)
    change(dns, zone, "DELETE", "a")
    with refused("AccessDenied"):
        bed.client("route53", account="222222222222").delete_hosted_zone(Id=zone)
    dns.delete_hosted_zone(Id=zone)
    assert bed.inventory() == {}


def test_a_node_resolves_the_private_zones_of_its_vpc(nodes, ec2):
    (key,) = launch(ec2)
    vpc = {"VPCId": nodes.wait_for_boot(key)["VpcId"], "VPCRegion": "us-east-1"}
    dns = nodes.client("route53")
    zone = dns.create_hosted_zone(Name="example.com", CallerReference="1", VPC=vpc)["HostedZone"]
    change(dns, zone["Id"], "CREATE", "a")
    found = nodes.run_on_node(key, "getent hosts a.example.com b.example.com a.org", check=False)
    assert found.stdout.split() == ["10.0.0.1", "a.example.com"]
